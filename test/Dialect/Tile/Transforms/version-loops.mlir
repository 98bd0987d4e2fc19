// Which passes over a row get a version for a single step.

// RUN: smalti-opt %s --tile-version-loops | FileCheck %s

// CHECK-LABEL: @same_tiles
// CHECK: %[[SUM:.*]] = scf.if
// CHECK-NEXT: %[[X:.*]] = tile.load
// CHECK-NEXT: %[[TOTAL:.*]] = arith.addf %{{.*}}, %[[X]]
// CHECK-NEXT: arith.divf %[[X]], %[[TOTAL]]
// CHECK: else
// CHECK-COUNT-2: scf.for
// CHECK: tile.store %[[SUM]]
func.func @same_tiles(%p: !llvm.ptr<1>, %lo: i32, %hi: i32, %step: i32, %zero: tensor<8xf32>)
    attributes {tile.kernel} {
  %a = tile.array %p shape [%hi] strides [%step] : !tile.array<1, f32>, i32
  %sum = scf.for %i = %lo to %hi step %step iter_args(%s = %zero) -> tensor<8xf32> : i32 {
    %x = tile.load %a[%i] alias 0 : !tile.array<1, f32>, i32 -> tensor<8xf32>
    %t = arith.addf %s, %x : tensor<8xf32>
    scf.yield %t : tensor<8xf32>
  }
  scf.for %i = %lo to %hi step %step : i32 {
    %x = tile.load %a[%i] alias 0 : !tile.array<1, f32>, i32 -> tensor<8xf32>
    %y = arith.divf %x, %sum : tensor<8xf32>
    tile.store %y, %a[%i] alias 1 : tensor<8xf32>, !tile.array<1, f32>, i32
  }
  tile.store %sum, %a[%hi] alias 2 : tensor<8xf32>, !tile.array<1, f32>, i32
  return
}

// CHECK-LABEL: @written_in_between
// CHECK-NOT: scf.if
func.func @written_in_between(%p: !llvm.ptr<1>, %lo: i32, %hi: i32, %step: i32)
    attributes {tile.kernel} {
  %a = tile.array %p shape [%hi] strides [%step] : !tile.array<1, f32>, i32
  scf.for %i = %lo to %hi step %step : i32 {
    %x = tile.load %a[%i] alias 0 : !tile.array<1, f32>, i32 -> tensor<8xf32>
    %y = math.exp %x : tensor<8xf32>
    tile.store %y, %a[%i] alias 0 : tensor<8xf32>, !tile.array<1, f32>, i32
  }
  scf.for %i = %lo to %hi step %step : i32 {
    %x = tile.load %a[%i] alias 0 : !tile.array<1, f32>, i32 -> tensor<8xf32>
    tile.store %x, %a[%i] alias 1 : tensor<8xf32>, !tile.array<1, f32>, i32
  }
  return
}
