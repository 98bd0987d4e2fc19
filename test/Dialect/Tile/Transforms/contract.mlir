// Which multiplications are fused into their additions.

// RUN: smalti-opt %s --tile-contract | FileCheck %s

// CHECK-LABEL: @sum
// CHECK-NEXT: %[[R:.*]] = math.fma %arg0, %arg1, %arg2 : tensor<8xf32>
// CHECK-NEXT: return %[[R]]
func.func @sum(%a: tensor<8xf32>, %b: tensor<8xf32>, %c: tensor<8xf32>) -> tensor<8xf32>
    attributes {tile.kernel} {
  %p = arith.mulf %a, %b : tensor<8xf32>
  %r = arith.addf %c, %p : tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: @differences
func.func @differences(%a: f32, %b: f32, %c: f32) attributes {tile.kernel} {
  // CHECK-NEXT: %[[C:.*]] = arith.negf %arg2
  // CHECK-NEXT: math.fma %arg0, %arg1, %[[C]]
  %p = arith.mulf %a, %b : f32
  %r = arith.subf %p, %c : f32
  // CHECK-NEXT: %[[A:.*]] = arith.negf %arg0
  // CHECK-NEXT: math.fma %[[A]], %arg1, %arg2
  %q = arith.mulf %a, %b : f32
  %s = arith.subf %c, %q : f32
  return
}

// CHECK-LABEL: @product_used_twice
// CHECK-NOT: math.fma
func.func @product_used_twice(%a: f32, %b: f32) attributes {tile.kernel} {
  %p = arith.mulf %a, %b : f32
  %r = arith.addf %p, %a : f32
  %s = arith.addf %p, %b : f32
  return
}

// CHECK-LABEL: @product_outside_a_loop
// CHECK-NOT: math.fma
func.func @product_outside_a_loop(%a: f32, %n: i32) attributes {tile.kernel} {
  %p = arith.mulf %a, %a : f32
  scf.for %i = %n to %n step %n : i32 {
    %r = arith.addf %p, %a : f32
  }
  return
}
