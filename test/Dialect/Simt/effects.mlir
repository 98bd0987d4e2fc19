// Plain loads may merge or vanish. Polls and collectives may not.

// RUN: smalti-opt %s --cse | FileCheck %s

// CHECK-LABEL: @plain(
// CHECK-NEXT: %[[V:.*]] = simt.load %arg0 : i32
// CHECK-NEXT: return %[[V]], %[[V]]
func.func @plain(%p: !llvm.ptr<1>) -> (i32, i32) {
  %0 = simt.load %p : i32
  %1 = simt.load %p : i32
  %unused = simt.load %p : f32
  return %0, %1 : i32, i32
}

// CHECK-LABEL: @ordered(
// CHECK-COUNT-2: simt.load %arg0 order acquire
// CHECK-COUNT-2: simt.elect
func.func @ordered(%p: !llvm.ptr<1>) {
  %0 = simt.load %p order acquire : i32
  %1 = simt.load %p order acquire : i32
  %2 = simt.elect
  %3 = simt.elect
  return
}

// CHECK-LABEL: @across_a_wait(
// CHECK-COUNT-2: simt.load_shared
func.func @across_a_wait(%address: i32) -> (i32, i32) {
  %0 = simt.load_shared %address : i32
  simt.mbarrier_wait %address, %address
  %1 = simt.load_shared %address : i32
  return %0, %1 : i32, i32
}
