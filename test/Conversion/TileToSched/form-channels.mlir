// What goes to the consumer, and what to the producer.

// RUN: smalti-opt %s --sched-form-channels | FileCheck %s
// RUN: sed s/sm_90/sm_80/ %s | smalti-opt --sched-form-channels | FileCheck %s --check-prefix=SM80

// Only Hopper can move registers between roles.
// SM80: sched.roles warps [4, 4] {

!array = !tile.array<1, f32>
!tile = tensor<32xf32>
!buffer = !sched.buffer<f32, #sched.layout<32, offset = [[1], [2], [4], [8], [16]]>>
#plan = #sched.plan<warps = 4>

module attributes {smalti.arch = "sm_90"} {
  // Each role has the loop, but only the arithmetic that it needs.
  // CHECK-LABEL: @split
  // CHECK: %[[C:.*]] = sched.channel
  // CHECK-NEXT: sched.roles warps [4, 4]
  // CHECK: scf.for
  // CHECK-NEXT: %[[SLOT:.*]]:2 = sched.wait %[[C]]
  // CHECK-DAG: sched.read %[[SLOT]]#0
  // CHECK-DAG: sched.read %[[SLOT]]#1
  // CHECK: arith.addf
  // CHECK-NEXT: tile.store
  // CHECK-NEXT: sched.release %[[C]]
  // CHECK: }, {
  // CHECK: scf.for %[[K:[a-z0-9]+]] =
  // CHECK-NEXT: %[[SQUARE:.*]] = arith.muli
  // CHECK-NEXT: %[[FREE:.*]]:2 = sched.acquire %[[C]]
  // CHECK-NEXT: sched.tma_load %{{.*}}[%[[K]]] into %[[FREE]]#0 :
  // CHECK-NEXT: sched.tma_load %{{.*}}[%[[SQUARE]]] into %[[FREE]]#1 :
  // CHECK-NEXT: sched.commit %[[C]]
  // CHECK-NEXT: }
  func.func @split(%p: !llvm.ptr<1> {tile.divisor = 16 : i32}, %n: i32 {tile.positive})
      attributes {sched.plan = #plan} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %a = tile.array %p shape [%n] strides [%one] : !array, i32
    scf.for %k = %zero to %n step %one : i32 {
      %square = arith.muli %k, %k : i32
      %t = tile.load %a[%k] alias 0 {sched.fill = !buffer} : !array, i32 -> !tile
      %u = tile.load %a[%square] alias 0 {sched.fill = !buffer} : !array, i32 -> !tile
      %sum = arith.addf %t, %u : !tile
      tile.store %sum, %a[%k] alias 1 : !tile, !array, i32
    }
    return
  }

  // CHECK-LABEL: @conditional_load
  // CHECK: %[[ALWAYS:.*]] = sched.channel
  // CHECK: %[[AT_TIMES:.*]] = sched.channel
  // CHECK: sched.wait %[[ALWAYS]]
  // CHECK-NEXT: scf.if %arg2
  // CHECK-NEXT: sched.wait %[[AT_TIMES]]
  // CHECK: }, {
  // CHECK: sched.commit %[[ALWAYS]]
  // CHECK-NEXT: scf.if %arg2
  // CHECK-NEXT: sched.acquire %[[AT_TIMES]]
  func.func @conditional_load(%p: !llvm.ptr<1> {tile.divisor = 16 : i32}, %n: i32 {tile.positive},
      %yes: i1) attributes {sched.plan = #plan} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %a = tile.array %p shape [%n] strides [%one] : !array, i32
    %t = tile.load %a[%zero] alias 0 {sched.fill = !buffer} : !array, i32 -> !tile
    scf.if %yes {
      %u = tile.load %a[%n] alias 0 {sched.fill = !buffer} : !array, i32 -> !tile
    }
    return
  }

  // CHECK-LABEL: @gathered_and_reshaped
  // CHECK: sched.wait
  // CHECK-NEXT: %[[VIEW:.*]] = sched.view
  // CHECK-NEXT: sched.read %[[VIEW]] {{.*}} to tensor<4x8xf32>
  // CHECK: }, {
  // CHECK: %[[OFFSETS:.*]] = tile.iota
  // CHECK: sched.copy %arg0[%[[OFFSETS]]]
  func.func @gathered_and_reshaped(%p: !llvm.ptr<1>, %n: i32) attributes {sched.plan = #plan} {
    %a = tile.array %p shape [%n, %n] strides [%n, %n] : !tile.array<2, f32>, i32
    %offsets = tile.iota : tensor<32xi32>
    %all = arith.constant dense<true> : tensor<32xi1>
    %zeros = arith.constant dense<0.0> : !tile
    %t = tile.gather %p[%offsets] if %all else %zeros alias 0 {sched.fill = !buffer}
        : tensor<32xi32> -> !tile
    %r = tile.reshape %t : !tile to tensor<4x8xf32>
    tile.store %r, %a[%n, %n] alias 1 : tensor<4x8xf32>, !tile.array<2, f32>, i32, i32
    return
  }
}
