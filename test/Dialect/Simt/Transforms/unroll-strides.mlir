// RUN: smalti-opt %s --simt-simplify --simt-unroll-strides | FileCheck %s

// CHECK-LABEL: @strided
// CHECK: %[[AHEAD:.*]]:2 = scf.while
// CHECK-COUNT-4: llvm.load
// CHECK: scf.while (%{{.*}} = %[[AHEAD]]#0, %{{.*}} = %[[AHEAD]]#1)
// CHECK: llvm.load
// CHECK-NOT: llvm.load
func.func @strided(%p: !llvm.ptr, %start: i32, %n: i32, %step: i32, %x: f32) -> f32 {
  %sum = scf.for %i = %start to %n step %step iter_args(%s = %x) -> f32 : i32 {
    %at = llvm.getelementptr %p[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
    %v = llvm.load %at : !llvm.ptr -> f32
    %more = arith.addf %s, %v : f32
    scf.yield %more : f32
  }
  return %sum : f32
}

// Threads must meet at one barrier, not at its copies.
// CHECK-LABEL: @with_barrier
// CHECK: scf.while
// CHECK-NOT: scf.while
func.func @with_barrier(%p: !llvm.ptr, %start: i32, %n: i32, %step: i32) {
  scf.for %i = %start to %n step %step : i32 {
    %v = llvm.load %p : !llvm.ptr -> i32
    simt.sync_threads
    llvm.store %v, %p : i32, !llvm.ptr
  }
  return
}
