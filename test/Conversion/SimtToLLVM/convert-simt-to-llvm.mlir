// The upstream ops of a kernel become the LLVM dialect.

// RUN: smalti-opt %s --convert-simt-to-llvm --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: llvm.func @loop(
// CHECK: llvm.sdiv
// CHECK: llvm.cond_br
// CHECK: llvm.intr.fma
// CHECK: llvm.intr.is.fpclass
// CHECK: llvm.insertelement
// CHECK: llvm.return
func.func @loop(%n: i32, %step: i32, %x: f32) -> (vector<2xf32>, i1) {
  %c0 = arith.constant 0 : i32
  %end = arith.floordivsi %n, %step : i32
  %sum = scf.for %i = %c0 to %end step %step iter_args(%s = %x) -> f32 : i32 {
    %next = math.fma %s, %x, %x : f32
    scf.yield %next : f32
  }
  %overflowed = math.isinf %sum : f32
  %any = ub.poison : f32
  %pair = vector.from_elements %sum, %any : vector<2xf32>
  return %pair, %overflowed : vector<2xf32>, i1
}

// -----

func.func @hardware_ops_come_first() {
  // expected-error @+1 {{failed to legalize operation 'simt.warp_sync'}}
  simt.warp_sync
  return
}
