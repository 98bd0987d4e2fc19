// What folds, and what the accesses' effects keep from being removed.

// RUN: smalti-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @constants
// CHECK-NEXT: %[[C:.*]] = arith.constant dense<7> : tensor<2x8xi32>
// CHECK-NEXT: return %[[C]]
func.func @constants() -> tensor<2x8xi32> {
  %c = arith.constant 7 : i32
  %s = tile.splat %c : tensor<1x4xi32>
  %b = tile.broadcast %s : tensor<1x4xi32> to tensor<4x4xi32>
  %r = tile.reshape %b : tensor<4x4xi32> to tensor<8x2xi32>
  %p = tile.permute %r [1, 0] : tensor<8x2xi32> to tensor<2x8xi32>
  return %p : tensor<2x8xi32>
}

// CHECK-LABEL: @items
// CHECK-NEXT: %[[C:.*]] = arith.constant 3 : i32
// CHECK-NEXT: return %arg0, %[[C]]
func.func @items(%x: f32) -> (f32, i32) {
  %s = tile.splat %x : tensor<1x1xf32>
  %y = tile.item %s : tensor<1x1xf32>
  %c = arith.constant dense<3> : tensor<1xi32>
  %n = tile.item %c : tensor<1xi32>
  return %y, %n : f32, i32
}

// CHECK-LABEL: @there_and_back
// CHECK-NEXT: return %arg0
func.func @there_and_back(%t: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %flat = tile.reshape %t : tensor<2x4xf32> to tensor<8xf32>
  %back = tile.reshape %flat : tensor<8xf32> to tensor<2x4xf32>
  %once = tile.permute %back [1, 0] : tensor<2x4xf32> to tensor<4x2xf32>
  %twice = tile.permute %once [1, 0] : tensor<4x2xf32> to tensor<2x4xf32>
  return %twice : tensor<2x4xf32>
}

// CHECK-LABEL: @two_broadcasts
// CHECK-NEXT: tile.broadcast %arg0 : tensor<1x1xf32> to tensor<2x4xf32>
func.func @two_broadcasts(%t: tensor<1x1xf32>) -> tensor<2x4xf32> {
  %row = tile.broadcast %t : tensor<1x1xf32> to tensor<1x4xf32>
  %all = tile.broadcast %row : tensor<1x4xf32> to tensor<2x4xf32>
  return %all : tensor<2x4xf32>
}

// The orders do not commute, and no shape tells them apart.
// CHECK-LABEL: @two_permutations
// CHECK-NEXT: tile.permute %arg0 [1, 2, 0]
func.func @two_permutations(%t: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %a = tile.permute %t [1, 0, 2] : tensor<2x2x2xf32> to tensor<2x2x2xf32>
  %b = tile.permute %a [0, 2, 1] : tensor<2x2x2xf32> to tensor<2x2x2xf32>
  return %b : tensor<2x2x2xf32>
}

// CHECK-LABEL: @unused_results
// CHECK-NEXT: tile.gather {{.*}} alias 1
// CHECK-NEXT: tile.atomic add
// CHECK-NEXT: return
func.func @unused_results(%p: !llvm.ptr<1>, %n: i32, %m: i1) {
  %plain = tile.gather %p[%n] if %m else %n alias 0 : i32 -> i32
  %acquired = tile.gather %p[%n] if %m else %n alias 1 {order = 2 : i32} : i32 -> i32
  %old = tile.atomic add %n, %p[%n] if %m alias 2 : i32 -> i32
  return
}
