// RUN: smalti-opt %s --simt-place-arrays --simt-inline --simt-record-exceptions | FileCheck %s

// CHECK-NOT: @scratch
func.func private @scratch() -> !llvm.ptr {
  %p = simt.shared_array 64 align 4
  return %p : !llvm.ptr
}

// CHECK-LABEL: func.func private @recursive(
// CHECK-SAME: %[[RECORD:[^ ]*]]: !llvm.ptr<1> {simt.exception_record}
// CHECK: call @recursive(%{{.*}}, %[[RECORD]])
// CHECK: simt.atomic cas %[[RECORD]]
// CHECK-COUNT-6: simt.store
// CHECK: simt.exit
func.func private @recursive(%again: i1) {
  scf.if %again {
    func.call @recursive(%again) : (i1) -> ()
  }
  simt.raise 1
  return
}

// Both calls give the same array.
// CHECK-LABEL: func.func @kernel(
// CHECK-COUNT-2: llvm.mlir.addressof @__shared_array0
// CHECK: call @recursive(%{{.*}}, %arg0)
func.func @kernel(%record: !llvm.ptr<1> {simt.exception_record})
    attributes {simt.kernel = #simt.launch<threads = 0>} {
  %p = call @scratch() : () -> !llvm.ptr
  %q = call @scratch() : () -> !llvm.ptr
  %same = llvm.icmp "eq" %p, %q : !llvm.ptr
  call @recursive(%same) : (i1) -> ()
  return
}
