// What an architecture, or every one, cannot do.

// RUN: smalti-opt %s --convert-simt-to-nvvm --split-input-file --verify-diagnostics

// expected-error @+1 {{the module has no 'smalti.arch' attribute}}
module {
}

// -----

// expected-error @+1 {{unsupported architecture "sm_75"; choose one of sm_80}}
module attributes {smalti.arch = "sm_75"} {
}

// -----

module attributes {smalti.arch = "sm_100"} {
  func.func @f() {
    // expected-error @+1 {{needs sm_90, but the target is sm_100}}
    simt.wgmma_fence
    return
  }
}

// -----

module attributes {smalti.arch = "sm_89"} {
  func.func @f(%a: i32) {
    // expected-error @+1 {{needs sm_90 or later, but the target is sm_89}}
    simt.mbarrier_arrive %a expect %a
    return
  }
}

// -----

module attributes {smalti.arch = "sm_86"} {
  func.func @f(%i: i32, %f: f32) {
    // expected-error @+1 {{needs sm_89 or later, but the target is sm_86}}
    %d:4 = simt.mma_sync e4m3(%i, %i, %i, %i) e5m2(%i, %i) (%f, %f, %f, %f)
        : (i32, i32, i32, i32), (i32, i32), (f32, f32, f32, f32)
    return
  }
}

// -----

module attributes {smalti.arch = "sm_80"} {
  // expected-error @+1 {{clusters need sm_90 or later}}
  func.func @f()
      attributes {simt.kernel = #simt.launch<threads = 32, cluster = 2>} {
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @f(%x: f32) {
    // expected-error @+1 {{is not supported on the GPU}}
    %s, %c = math.sincos %x : f32
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @f(%x: i64) {
    // expected-error @+1 {{uses the type 'i128', which a thread cannot hold}}
    %y = arith.extui %x : i64 to i128
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @f(%x: f32) {
    // expected-error @+1 {{with a rounding mode is not supported}}
    %y = arith.truncf %x upward : f32 to f16
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  // expected-error @+1 {{a function needs a body}}
  func.func private @f()
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @kernel() attributes {simt.kernel = #simt.launch<threads = 32>} {
    return
  }
  func.func @f() {
    // expected-error @+1 {{a kernel cannot be called}}
    call @kernel() : () -> ()
    return
  }
}
