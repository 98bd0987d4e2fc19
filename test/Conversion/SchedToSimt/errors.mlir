// Scheduled kernels that verify, but that no thread could run.

// RUN: smalti-opt %s --sched-distribute --split-input-file --verify-diagnostics

module attributes {smalti.arch = "sm_90"} {
  // expected-error @+1 {{shared memory is not allocated yet}}
  func.func @f() attributes {sched.plan = #sched.plan<warps = 1>} {
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @f() attributes {
      sched.plan = #sched.plan<warps = 1>, sched.shared_bytes = 1024 : i32} {
    // expected-error @+1 {{has a tile with no layout}}
    %t = tile.iota : tensor<32xi32>
    return
  }
}

// -----

!tile = tensor<32xi32, #sched.layout<32, lane = [[1], [2], [4], [8], [16]]>>

module attributes {smalti.arch = "sm_90"} {
  func.func @f() attributes {
      sched.plan = #sched.plan<warps = 4>, sched.shared_bytes = 1024 : i32} {
    // expected-error @+1 {{has a layout that is not for its 4 warps}}
    %t = tile.iota : !tile
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @f() attributes {
      sched.plan = #sched.plan<warps = 1>, sched.shared_bytes = 1024 : i32} {
    // expected-error @+1 {{each thread would hold 2049 elements of this tile, and the limit is 2048}}
    %t = tile.iota : tensor<2049xi32, #sched.layout<2049, lane = [[0], [0], [0], [0], [0]]>>
    return
  }
}

// -----

!tile = tensor<32xi32, #sched.layout<32, lane = [[1], [2], [4], [8], [16]]>>
!buffer = !sched.buffer<i32, #sched.layout<32, offset = [[1], [2], [4], [8], [16]]>>

module attributes {smalti.arch = "sm_90"} {
  func.func @f() attributes {
      sched.plan = #sched.plan<warps = 1>, sched.shared_bytes = 1024 : i32} {
    %t = tile.iota : !tile
    // expected-error @+1 {{has not been allocated its shared memory}}
    %b = sched.stage %t : !tile to !buffer
    return
  }
}

// -----

!buffer = !sched.buffer<i32, #sched.layout<32, offset = [[1], [2], [4], [8], [16]]>>

module attributes {smalti.arch = "sm_90"} {
  func.func @f() attributes {
      sched.plan = #sched.plan<warps = 1>, sched.shared_bytes = 1024 : i32} {
    %c = sched.channel stages 1 {barriers = 128 : i32, offset = 0 : i32} : !sched.channel<!buffer>
    // expected-error @+1 {{must be in a role, and name its channel directly}}
    %b = sched.wait %c : !sched.channel<!buffer>
    return
  }
}

// -----

!wide = tensor<32xi32, #sched.layout<32, lane = [[1], [2], [4], [8], [16]], warp = [[0], [0]]>>

module attributes {smalti.arch = "sm_90"} {
  func.func @f() attributes {
      sched.plan = #sched.plan<warps = 4>, sched.shared_bytes = 1024 : i32} {
    // expected-error @+1 {{makes a tile outside the roles}}
    %t = tile.iota : !wide
    sched.roles warps [4] {}
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @f() attributes {
      sched.plan = #sched.plan<warps = 1>, sched.shared_bytes = 1024 : i32} {
    // expected-error @+1 {{is not supported in a scheduled kernel}}
    func.call @f() : () -> ()
    return
  }
}

// -----

module attributes {smalti.arch = "sm_90"} {
  func.func @f(%p: !llvm.ptr<1>, %n: i32) attributes {
      sched.plan = #sched.plan<warps = 1>, sched.shared_bytes = 1024 : i32} {
    %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, f32>, i32
    // expected-error @+1 {{cannot carry an array or a channel}}
    %r = scf.for %i = %n to %n step %n iter_args(%x = %a) -> !tile.array<1, f32> : i32 {
      scf.yield %x : !tile.array<1, f32>
    }
    return
  }
}
