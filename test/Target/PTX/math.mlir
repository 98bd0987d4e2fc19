// Math is IEEE unless the kernel asks for less, and every op assembles.

// RUN: %compile %s --arch sm_90 | FileCheck %s
// RUN: %python %S/Inputs/every_math_op.py > %t.mlir
// RUN: %assemble %t.mlir sm_80 sm_90 sm_120

// With ".rn", ptxas does not contract either.
// CHECK-LABEL: .entry exact(
// CHECK: mul.rn.f32
// CHECK: add.rn.f32
// CHECK: fma.rn.f32
// CHECK: div.rn.f32
// CHECK: sqrt.rn.f32
func.func @exact(%p: !llvm.ptr<1>, %x: f32, %y: f32)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %0 = arith.mulf %x, %y : f32
  %1 = arith.addf %0, %y : f32
  %2 = math.fma %1, %x, %y : f32
  %3 = arith.divf %2, %y : f32
  %4 = math.sqrt %3 : f32
  simt.store %4, %p : f32
  return
}

// CHECK-LABEL: .entry as_asked(
// CHECK: ex2.approx.ftz.f32 [[POWER:%r[0-9]+]],
// CHECK: div.approx.f32 [[QUOTIENT:%r[0-9]+]], [[POWER]],
// CHECK: tanh.approx.f32 {{.*}}, [[QUOTIENT]];
// CHECK: div.full.ftz.f32
// CHECK: add.rm.f32
// CHECK: sqrt.rp.f64
func.func @as_asked(%p: !llvm.ptr<1>, %x: f32)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %0 = simt.float_op exp2 %x flush : f32
  %1 = simt.float_op div %0, %x rounding approx : f32
  %2 = simt.float_op tanh %1 rounding approx : f32
  %3 = simt.float_op div %2, %x rounding full flush : f32
  %4 = simt.float_op add %3, %x rounding down : f32
  %5 = arith.extf %4 : f32 to f64
  %6 = simt.float_op sqrt %5 rounding up flush : f64
  simt.store %6, %p : f64
  return
}

// CHECK-LABEL: .entry library(
// CHECK-NOT: call
// CHECK: ex2.approx
// CHECK-NOT: call
// CHECK: ret;
func.func @library(%p: !llvm.ptr<1>, %x: f32)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %0 = math.exp %x : f32
  simt.store %0, %p : f32
  return
}

// A packed bf16 widens with one instruction, and a pair narrows with one.
// CHECK-LABEL: .entry pairs(
// CHECK: ld.global.b32 [[WORD:%r[0-9]+]],
// CHECK-DAG: shl.b32 [[LOW:%r[0-9]+]], [[WORD]], 16;
// CHECK-DAG: and.b32 [[HIGH:%r[0-9]+]], [[WORD]], -65536;
// CHECK: cvt.rn.f16x2.f32 {{.*}}, [[HIGH]], [[LOW]];
func.func @pairs(%p: !llvm.ptr<1>)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %in = simt.load %p : vector<2xbf16>
  %0 = vector.extract %in[0] : bf16 from vector<2xbf16>
  %1 = vector.extract %in[1] : bf16 from vector<2xbf16>
  %2 = arith.extf %0 : bf16 to f32
  %3 = arith.extf %1 : bf16 to f32
  %4 = arith.truncf %2 : f32 to f16
  %5 = arith.truncf %3 : f32 to f16
  %out = vector.from_elements %4, %5 : vector<2xf16>
  simt.store %out, %p : vector<2xf16>
  return
}
