// Conversions of fp8 and tf32 are instructions where those exist, and give the
// same bits in software elsewhere.

// RUN: smalti-compile %s --arch sm_90 | FileCheck %s
// RUN: %assemble %s sm_80 sm_86 sm_89 sm_90 sm_100 sm_120
// RUN: %python %S/Inputs/software_formats.py smalti-compile

// CHECK-LABEL: .entry pairs(
// CHECK-DAG: ld.param.b32 [[X:%r[0-9]+]], [pairs_param_1];
// CHECK-DAG: ld.param.b32 [[Y:%r[0-9]+]], [pairs_param_2];
// CHECK: cvt.rn.satfinite.e4m3x2.f32 {{.*}}, [[Y]], [[X]];
// CHECK: cvt.rn.f16x2.e5m2x2
func.func @pairs(%p: !llvm.ptr<1>, %x: f32, %y: f32)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %pair = vector.from_elements %x, %y : vector<2xf32>
  %0 = simt.encode_float e4m3 %pair : vector<2xf32> -> vector<2xi8>
  %1 = simt.decode_float e5m2 %0 : vector<2xi8> -> vector<2xf16>
  simt.store %1, %p : vector<2xf16>
  return
}

// CHECK-LABEL: .entry scalars(
// CHECK: cvt.rn.tf32.f32
// CHECK: cvt.rn.satfinite.e5m2x2.f32
// CHECK: cvt.rn.f16x2.e4m3x2
func.func @scalars(%p: !llvm.ptr<1>, %x: f32)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %0 = simt.encode_float tf32 %x : f32 -> f32
  %1 = simt.encode_float e5m2 %0 : f32 -> i8
  %2 = simt.decode_float e4m3 %1 : i8 -> f16
  simt.store %2, %p : f16
  return
}
