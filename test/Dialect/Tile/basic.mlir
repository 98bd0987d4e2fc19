// Every op and type prints as it was written, also by way of the generic form.

// RUN: smalti-opt %s | smalti-opt | FileCheck %s
// RUN: smalti-opt %s --mlir-print-op-generic | smalti-opt | FileCheck %s

// CHECK-LABEL: @grid
// CHECK-SAME: {tile.divisor = 16 : i32, tile.positive}
// CHECK-SAME: attributes {tile.hints = {occupancy = 2 : i32}, tile.kernel}
func.func @grid(%n: i64 {tile.divisor = 16 : i32, tile.positive})
    attributes {tile.kernel, tile.hints = {occupancy = 2 : i32}} {
  // CHECK: tile.block_id 0
  %x = tile.block_id 0
  // CHECK: tile.num_blocks 2
  %z = tile.num_blocks 2
  // CHECK: tile.assume %arg0 divisor 48 : i64
  %m = tile.assume %n divisor 48 : i64
  return
}

// CHECK-LABEL: @shapes
func.func @shapes(%x: f16) {
  // CHECK: %0 = tile.iota : tensor<2x48xi32>
  %i = tile.iota : tensor<2x48xi32>
  // CHECK: %1 = tile.splat %arg0 : tensor<1x1xf16>
  %s = tile.splat %x : tensor<1x1xf16>
  // CHECK: tile.item %1 : tensor<1x1xf16>
  %y = tile.item %s : tensor<1x1xf16>
  // CHECK: tile.broadcast %1 : tensor<1x1xf16> to tensor<4x8xf16>
  %b = tile.broadcast %s : tensor<1x1xf16> to tensor<4x8xf16>
  // CHECK: tile.reshape %0 : tensor<2x48xi32> to tensor<96xi32>
  %r = tile.reshape %i : tensor<2x48xi32> to tensor<96xi32>
  // CHECK: tile.permute %0 [1, 0] : tensor<2x48xi32> to tensor<48x2xi32>
  %p = tile.permute %i [1, 0] : tensor<2x48xi32> to tensor<48x2xi32>
  return
}

// CHECK-LABEL: @reduce
func.func @reduce(%values: tensor<8xf32>, %places: tensor<8xi32>) {
  // CHECK: tile.reduce %arg0, %arg1 axis 0 : tensor<8xf32>, tensor<8xi32> to tensor<1xf32>, tensor<1xi32> {
  // CHECK-NEXT: ^bb0(%arg2: f32, %arg3: i32, %arg4: f32, %arg5: i32):
  // CHECK: tile.yield %1, %2 : f32, i32
  %r:2 = tile.reduce %values, %places axis 0
      : tensor<8xf32>, tensor<8xi32> to tensor<1xf32>, tensor<1xi32> {
  ^bb0(%a: f32, %i: i32, %b: f32, %j: i32):
    %sum = arith.addf %a, %b : f32
    %first = arith.minsi %i, %j : i32
    tile.yield %sum, %first : f32, i32
  }
  return
}

// CHECK-LABEL: @batched_product
func.func @batched_product(%a: tensor<2x4x8xi8>, %b: tensor<2x8x6xi8>, %c: tensor<2x4x6xi32>) {
  // CHECK: tile.mma %arg0, %arg1, %arg2 {unsigned_lhs} : tensor<2x4x8xi8>, tensor<2x8x6xi8>, tensor<2x4x6xi32>
  %d = tile.mma %a, %b, %c {unsigned_lhs}
      : tensor<2x4x8xi8>, tensor<2x8x6xi8>, tensor<2x4x6xi32>
  return
}

// CHECK-LABEL: @mixed_product
func.func @mixed_product(%a: tensor<4x4xf8E4M3FN>, %b: tensor<4x4xf8E5M2>, %c: tensor<4x4xf32>) {
  // CHECK: tile.mma %arg0, %arg1, %arg2 {fast_accumulation} : tensor<4x4xf8E4M3FN>, tensor<4x4xf8E5M2>, tensor<4x4xf32>
  %d = tile.mma %a, %b, %c {fast_accumulation}
      : tensor<4x4xf8E4M3FN>, tensor<4x4xf8E5M2>, tensor<4x4xf32>
  return
}

// CHECK-LABEL: @boxes
func.func @boxes(%p: !llvm.ptr<1>, %m: i64, %n: i64) {
  // CHECK: %0 = tile.array %arg0 shape [%arg1, %arg2] strides [%arg2, %arg1] : !tile.array<2, bf16>, i64
  %a = tile.array %p shape [%m, %n] strides [%n, %m] : !tile.array<2, bf16>, i64
  // CHECK: %1 = tile.load %0[%arg1, %arg2] alias 1 {latency = 4 : i32, no_tma, padding = 1.000000e+00 : bf16}
  // CHECK-SAME: : !tile.array<2, bf16>, i64, i64 -> tensor<8x16xbf16>
  %t = tile.load %a[%m, %n] alias 1 {latency = 4 : i32, no_tma, padding = 1.0 : bf16}
      : !tile.array<2, bf16>, i64, i64 -> tensor<8x16xbf16>
  // CHECK: tile.store %1, %0[%arg2, %arg1] alias 1 {in_bounds, order = 3 : i32}
  // CHECK-SAME: : tensor<8x16xbf16>, !tile.array<2, bf16>, i64, i64
  tile.store %t, %a[%n, %m] alias 1 {in_bounds, order = 3 : i32}
      : tensor<8x16xbf16>, !tile.array<2, bf16>, i64, i64
  return
}

// CHECK-LABEL: @elements
func.func @elements(%p: !llvm.ptr<1>, %o: tensor<8xi32>, %m: tensor<8xi1>, %v: tensor<8xf32>) {
  // CHECK: tile.gather %arg0[%arg1] if %arg2 else %arg3 alias 0 : tensor<8xi32> -> tensor<8xf32>
  %t = tile.gather %p[%o] if %m else %v alias 0 : tensor<8xi32> -> tensor<8xf32>
  // CHECK: tile.scatter %arg3, %arg0[%arg1] if %arg2 alias 0 : tensor<8xf32>, tensor<8xi32>
  tile.scatter %v, %p[%o] if %m alias 0 : tensor<8xf32>, tensor<8xi32>
  // CHECK: tile.atomic fadd %arg3, %arg0[%arg1] if %arg2 alias 0 : tensor<8xi32> -> tensor<8xf32>
  %old = tile.atomic fadd %v, %p[%o] if %m alias 0 : tensor<8xi32> -> tensor<8xf32>
  return
}

// CHECK-LABEL: @scalars
func.func @scalars(%p: !llvm.ptr<1>, %o: i64, %m: i1, %v: i32) {
  // CHECK: %0 = tile.gather %arg0[%arg1] if %arg2 else %arg3 alias 0 {order = 2 : i32} : i64 -> i32
  %x = tile.gather %p[%o] if %m else %v alias 0 {order = 2 : i32} : i64 -> i32
  // CHECK: tile.atomic cas %arg3, %arg0[%arg1] if %arg2 expected %0 alias 0 {scope = 3 : i32} : i64 -> i32
  %old = tile.atomic cas %v, %p[%o] if %m expected %x alias 0 {scope = 3 : i32} : i64 -> i32
  return
}

// CHECK-LABEL: @rearranging
func.func @rearranging(%t: tensor<8x64xi32>, %i: i32, %row: tensor<64xi32>) {
  // CHECK: tile.extract %arg0[%arg1, %arg1] : tensor<8x64xi32> to tensor<8x32xi32>
  %half = tile.extract %t[%i, %i] : tensor<8x64xi32> to tensor<8x32xi32>
  // CHECK: tile.insert %0, %arg0[%arg1, %arg1] : tensor<8x32xi32> into tensor<8x64xi32>
  %u = tile.insert %half, %t[%i, %i] : tensor<8x32xi32> into tensor<8x64xi32>
  // CHECK: tile.cat %0, %0 axis 0 : tensor<8x32xi32> to tensor<16x32xi32>
  %c = tile.cat %half, %half axis 0 : tensor<8x32xi32> to tensor<16x32xi32>
  // CHECK: tile.repack %arg2 : tensor<64xi32> to tensor<256xi8>
  %b = tile.repack %row : tensor<64xi32> to tensor<256xi8>
  // CHECK: tile.take %arg0[%arg2] : tensor<8x64xi32>, tensor<64xi32> -> tensor<64xi32>
  %r = tile.take %t[%row] : tensor<8x64xi32>, tensor<64xi32> -> tensor<64xi32>
  // CHECK: tile.sort %arg0 axis 1 : tensor<8x64xi32> to tensor<8x4xi32>
  %s = tile.sort %t axis 1 : tensor<8x64xi32> to tensor<8x4xi32>
  // CHECK: tile.scan %arg2 axis 0 reverse : tensor<64xi32> to tensor<64xi32> {
  %last = tile.scan %row axis 0 reverse : tensor<64xi32> to tensor<64xi32> {
  ^bb0(%x: i32, %y: i32):
    tile.yield %x : i32
  }
  return
}

// CHECK-LABEL: @each_element
func.func @each_element(%t: tensor<8xf64>, %ok: tensor<8xi1>) {
  // CHECK: tile.encode e8m0 %arg0 upward : tensor<8xf64> to tensor<8xi8>
  %c = tile.encode e8m0 %t upward : tensor<8xf64> to tensor<8xi8>
  // CHECK: tile.decode e2m1 %0 : tensor<8xi8> to tensor<8xf32>
  %d = tile.decode e2m1 %c : tensor<8xi8> to tensor<8xf32>
  // CHECK: tile.map %arg0 : tensor<8xf64> to tensor<8xf64> {
  %m = tile.map %t : tensor<8xf64> to tensor<8xf64> {
  ^bb0(%x: f64):
    tile.yield %x : f64
  }
  // CHECK: tile.print "100%% %.2f\0A"(%arg0) : tensor<8xf64>
  tile.print "100%% %.2f\n" (%t) : tensor<8xf64>
  // CHECK: tile.assert %arg1, "no" : tensor<8xi1>
  tile.assert %ok, "no" : tensor<8xi1>
  return
}
