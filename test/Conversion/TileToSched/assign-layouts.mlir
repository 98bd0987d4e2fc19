// Which layouts are chosen, and where a conversion is left.

// RUN: smalti-opt %s --sched-assign-layouts --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=sched.convert_layout

// Each thread moves 16 bytes, next to those of its neighbours.
// CHECK: #[[RUNS:.*]] = #sched.layout<512, register = {{\[}}[1], [2]], lane = {{\[}}[4], [8],
// CHECK: tile.gather {{.*}} -> tensor<512xf32, #[[RUNS]]>
// CHECK: tile.scatter {{.*}} : tensor<512xf32, #[[RUNS]]>
func.func @elementwise(%p: !llvm.ptr<1> {tile.divisor = 16 : i32}, %n: i32 {tile.divisor = 16 : i32})
    attributes {sched.plan = #sched.plan<warps = 4>} {
  %one = arith.constant 1 : i32
  %a = tile.array %p shape [%n] strides [%one] : !tile.array<1, f32>, i32
  %t = tile.load %a[%n] alias 0 : !tile.array<1, f32>, i32 -> tensor<512xf32>
  %e = math.exp %t : tensor<512xf32>
  tile.store %e, %a[%n] alias 1 : tensor<512xf32>, !tile.array<1, f32>, i32
  return
}

// -----

// The data is converted once, while it is narrow, and the indices never.
// CHECK-LABEL: @transpose
// CHECK: sched.convert_layout {{.*}} : tensor<64x64xf16,
func.func @transpose(%p: !llvm.ptr<1> {tile.divisor = 16 : i32}, %n: i32 {tile.divisor = 16 : i32})
    attributes {sched.plan = #sched.plan<warps = 4>} {
  %one = arith.constant 1 : i32
  %a = tile.array %p shape [%n, %n] strides [%n, %one] : !tile.array<2, f16>, i32
  %b = tile.array %p shape [%n, %n] strides [%n, %one] : !tile.array<2, f32>, i32
  %t = tile.load %a[%n, %n] alias 0 : !tile.array<2, f16>, i32, i32 -> tensor<64x64xf16>
  %w = arith.extf %t : tensor<64x64xf16> to tensor<64x64xf32>
  %u = tile.permute %w [1, 0] : tensor<64x64xf32> to tensor<64x64xf32>
  tile.store %u, %b[%n, %n] alias 1 : tensor<64x64xf32>, !tile.array<2, f32>, i32, i32
  return
}

// -----

// CHECK-LABEL: @reduction_across_warps
// CHECK: %[[PARTS:.*]] = sched.reduce {{.*}} to tensor<4xi32,
// CHECK: %[[ALL:.*]] = sched.convert_layout %[[PARTS]]
// CHECK: sched.reduce %[[ALL]] {{.*}} to tensor<1xi32,
func.func @reduction_across_warps() -> i32 attributes {sched.plan = #sched.plan<warps = 4>} {
  %t = tile.iota : tensor<1024xi32>
  %r = tile.reduce %t axis 0 : tensor<1024xi32> to tensor<1xi32> {
  ^bb0(%a: i32, %b: i32):
    %sum = arith.addi %a, %b : i32
    tile.yield %sum : i32
  }
  %x = tile.item %r : tensor<1xi32>
  return %x : i32
}

// -----

// CHECK-LABEL: @atomic_result
// CHECK: %[[OLD:.*]] = tile.atomic add
// CHECK-NEXT: sched.convert_layout %[[OLD]] {from_owners}
func.func @atomic_result(%p: !llvm.ptr<1>) -> i32 attributes {sched.plan = #sched.plan<warps = 4>} {
  %one = arith.constant dense<1> : tensor<1xi32>
  %m = arith.constant dense<true> : tensor<1xi1>
  %old = tile.atomic add %one, %p[%one] if %m alias 0 : tensor<1xi32> -> tensor<1xi32>
  %x = tile.item %old : tensor<1xi32>
  return %x : i32
}

// -----

// CHECK-LABEL: @reshape_that_moves_repeats
// CHECK: sched.stage
// CHECK-NEXT: sched.view
// CHECK-NEXT: sched.read {{.*}} to tensor<32x3xi32,
func.func @reshape_that_moves_repeats(%p: !llvm.ptr<1>) attributes {sched.plan = #sched.plan<warps = 1>} {
  %t = tile.iota : tensor<96xi32>
  %r = tile.reshape %t : tensor<96xi32> to tensor<32x3xi32>
  %m = arith.constant dense<true> : tensor<32x3xi1>
  tile.scatter %r, %p[%r] if %m alias 0 : tensor<32x3xi32>, tensor<32x3xi32>
  return
}

// -----

!half = tensor<64x64xf16>
!acc = tensor<64x64xf32>

// One product's result is the next one's left factor where it lies.
// CHECK-LABEL: @chained_products
// CHECK: %[[S:.*]] = sched.mma warpgroup %{{[^,]*}}, %[[T:[^,]*]],
// CHECK: %[[P:.*]] = arith.truncf %[[S]]
// CHECK: sched.mma warpgroup %[[P]], %[[T]],
// Only the store wants another layout.
// CHECK: sched.convert_layout
func.func @chained_products(%p: !llvm.ptr<1>, %x: f16) attributes {sched.plan = #sched.plan<warps = 4>} {
  %t = tile.splat %x : !half
  %zero = arith.constant dense<0.0> : !acc
  %s = tile.mma %t, %t, %zero {sched.kind = 2 : i32} : !half, !half, !acc
  %h = arith.truncf %s : !acc to !half
  %d = tile.mma %h, %t, %zero {sched.kind = 2 : i32} : !half, !half, !acc
  %offsets = tile.iota : tensor<64x64xi32>
  %m = arith.constant dense<true> : tensor<64x64xi1>
  tile.scatter %d, %p[%offsets] if %m alias 0 : !acc, tensor<64x64xi32>
  return
}

// -----

// Each warp scans one stretch, and loads and stores it too.
// CHECK: #[[STRETCHES:.*]] = #sched.layout<2048, {{.*}} warp = {{\[}}[512], [1024]]>
// CHECK: tile.gather {{.*}} -> tensor<2048xi32, #[[STRETCHES]]>
// CHECK: sched.scan {{.*}} to tensor<2048xi32, #[[STRETCHES]]>
func.func @scan(%p: !llvm.ptr<1> {tile.divisor = 16 : i32}, %n: i32 {tile.divisor = 16 : i32})
    attributes {sched.plan = #sched.plan<warps = 4>} {
  %one = arith.constant 1 : i32
  %a = tile.array %p shape [%n] strides [%one] : !tile.array<1, i32>, i32
  %t = tile.load %a[%n] alias 0 : !tile.array<1, i32>, i32 -> tensor<2048xi32>
  %s = tile.scan %t axis 0 : tensor<2048xi32> to tensor<2048xi32> {
  ^bb0(%x: i32, %y: i32):
    %z = arith.addi %x, %y : i32
    tile.yield %z : i32
  }
  tile.store %s, %a[%n] alias 1 : tensor<2048xi32>, !tile.array<1, i32>, i32
  return
}

// -----

// CHECK-LABEL: @staged_once
// CHECK: %[[BUFFER:.*]] = sched.stage
// CHECK-NEXT: sched.take %[[BUFFER]][%arg0]
// CHECK-NEXT: sched.take %[[BUFFER]][%arg1]
func.func @staged_once(%i: i32, %j: i32) -> (i32, i32)
    attributes {sched.plan = #sched.plan<warps = 4>} {
  %t = tile.iota : tensor<1024xi32>
  %x = tile.take %t[%i] : tensor<1024xi32>, i32 -> i32
  %y = tile.take %t[%j] : tensor<1024xi32>, i32 -> i32
  return %x, %y : i32, i32
}
