// RUN: smalti-opt %s --simt-fast-math --simt-contract --simt-expand | FileCheck %s

// CHECK-LABEL: @exact
// CHECK: math.fma
// CHECK: arith.divf %{{[^ ]*}}, %{{[^ ]*}} : f32
// CHECK: math.sin
func.func @exact(%a: f32, %b: f32) -> f32 {
  %0 = arith.mulf %a, %b : f32
  %1 = arith.addf %0, %a : f32
  %2 = arith.divf %1, %b : f32
  %3 = math.sin %2 : f32
  return %3 : f32
}

// CHECK-LABEL: @fast
// CHECK: simt.float_op div {{.*}} rounding approx flush
// CHECK: simt.extern_call "__nv_fast_sinf"
// CHECK: math.sin {{.*}} : f64
func.func @fast(%a: f32, %b: f64) -> (f32, f64) attributes {simt.fastmath} {
  %0 = arith.divf %a, %a : f32
  %1 = math.sin %0 : f32
  %2 = math.sin %b : f64
  return %1, %2 : f32, f64
}

// CHECK-LABEL: @by_constants
// CHECK: arith.shrsi
// CHECK-NOT: arith.div
// CHECK: arith.divui
// CHECK-NOT: arith.select
func.func @by_constants(%a: i64) -> (i64, i64) {
  %c8 = arith.constant 8 : i64
  %c7 = arith.constant 7 : i64
  %0 = simt.floor_div %a, %c8 : i64
  %1 = simt.floor_mod %a, %c7 : i64
  return %0, %1 : i64, i64
}
