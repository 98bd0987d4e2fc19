// A part of a float's bits is stored from a copy of its register. Given the
// register itself, ptxas would convert the value.

// RUN: smalti-compile %s --arch sm_90 | FileCheck %s

// CHECK-LABEL: .entry truncated(
// CHECK: add.rn.f32 [[SUM:%r[0-9]+]],
// CHECK: mov.b32 [[BITS:%r[0-9]+]], [[SUM]];
// CHECK: st.global.b16 {{.*}}, [[BITS]];
func.func @truncated(%p: !llvm.ptr<1>, %x: f32, %y: f32)
    attributes {simt.kernel = #simt.launch<threads = 0>} {
  %sum = arith.addf %x, %y : f32
  %bits = arith.bitcast %sum : f32 to i32
  %low = arith.trunci %bits : i32 to i16
  llvm.store %low, %p : i16, !llvm.ptr<1>
  return
}

// CHECK-LABEL: .entry unaligned(
// CHECK: add.rn.f64 [[SUM:%rd[0-9]+]],
// CHECK: mov.b64 {{.*}}, [[SUM]];
// CHECK-NOT: [[SUM]];
// CHECK: ret;
func.func @unaligned(%p: !llvm.ptr<1>, %x: f64, %y: f64)
    attributes {simt.kernel = #simt.launch<threads = 0>} {
  %sum = arith.addf %x, %y : f64
  llvm.store %sum, %p {alignment = 1 : i64} : f64, !llvm.ptr<1>
  return
}
