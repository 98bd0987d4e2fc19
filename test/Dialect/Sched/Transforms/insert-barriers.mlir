// Which pairs of accesses get a barrier between them.

// RUN: smalti-opt %s --sched-insert-barriers | FileCheck %s --implicit-check-not=sched.barrier

#row = #sched.layout<256, register = [[1]], lane = [[2], [4], [8], [16], [32]], warp = [[64], [128]]>
#flat = #sched.layout<256, offset = [[1], [2], [4], [8], [16], [32], [64], [128]]>
#plan = #sched.plan<warps = 4>
!tile = tensor<256xf32, #row>
!buffer = !sched.buffer<f32, #flat>

// CHECK-LABEL: @shared
func.func @shared(%t: !tile) attributes {sched.plan = #plan} {
  // CHECK-COUNT-2: sched.stage
  %a = sched.stage %t {offset = 0 : i32} : !tile to !buffer
  %b = sched.stage %t {offset = 1024 : i32} : !tile to !buffer
  // CHECK-NEXT: sched.barrier
  // CHECK-COUNT-2: sched.read
  %x = sched.read %a : !buffer to !tile
  %y = sched.read %b : !buffer to !tile
  // These bytes have just been read.
  // CHECK-NEXT: sched.barrier
  // CHECK-NEXT: sched.stage
  %c = sched.stage %t {offset = 1536 : i32} : !tile to !buffer
  return
}

// CHECK-LABEL: @next_step
// CHECK: scf.for
// CHECK-NEXT: sched.barrier
// CHECK-NEXT: sched.stage
// CHECK-NEXT: sched.barrier
// CHECK-NEXT: sched.read
func.func @next_step(%t: !tile, %n: i32) attributes {sched.plan = #plan} {
  scf.for %i = %n to %n step %n : i32 {
    %a = sched.stage %t {offset = 0 : i32} : !tile to !buffer
    %x = sched.read %a : !buffer to !tile
  }
  return
}

// CHECK-LABEL: @barrier_on_one_path
// CHECK: scf.if
// CHECK-NEXT: sched.barrier
// CHECK-NEXT: }
// CHECK-NEXT: sched.barrier
// CHECK-NEXT: sched.read
func.func @barrier_on_one_path(%t: !tile, %yes: i1) attributes {sched.plan = #plan} {
  %a = sched.stage %t {offset = 0 : i32} : !tile to !buffer
  scf.if %yes {
    sched.barrier
  }
  %x = sched.read %a : !buffer to !tile
  return
}

// CHECK-LABEL: @a_channel_orders_itself
func.func @a_channel_orders_itself() attributes {sched.plan = #plan} {
  %c = sched.channel stages 1 {offset = 0 : i32} : !sched.channel<!buffer>
  %a = sched.wait %c : !sched.channel<!buffer>
  %x = sched.read %a : !buffer to !tile
  return
}

// CHECK-LABEL: @alias_groups
// CHECK: tile.gather {{.*}} alias 1
// CHECK-NEXT: sched.barrier
// CHECK-NEXT: tile.gather {{.*}} alias 0
func.func @alias_groups(%p: !llvm.ptr<1>, %n: i32, %m: i1) attributes {sched.plan = #plan} {
  tile.scatter %n, %p[%n] if %m alias 0 : i32, i32
  %other = tile.gather %p[%n] if %m else %n alias 1 : i32 -> i32
  %same = tile.gather %p[%n] if %m else %n alias 0 : i32 -> i32
  return
}

// CHECK-LABEL: @release_and_acquire
// CHECK: sched.barrier
// CHECK-NEXT: tile.atomic add
// CHECK-NEXT: sched.barrier
// CHECK-NEXT: tile.gather
func.func @release_and_acquire(%p: !llvm.ptr<1>, %n: i32, %m: i1) attributes {sched.plan = #plan} {
  tile.scatter %n, %p[%n] if %m alias 0 : i32, i32
  %old = tile.atomic add %n, %p[%n] if %m alias 1 {order = 4 : i32} : i32 -> i32
  %x = tile.gather %p[%n] if %m else %n alias 2 : i32 -> i32
  return
}
