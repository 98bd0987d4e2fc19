// Where products are waited for, and slots released.

// RUN: smalti-opt %s --sched-schedule-waits | FileCheck %s

#acc = #sched.layout<64x16, register = [[0, 1], [0, 8], [8, 0]],
    lane = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warp = [[16, 0], [32, 0]]>
!a = !sched.buffer<f16, #sched.layout<64x16, offset = [[0, 1], [0, 2], [0, 4],
    [0, 8], [1, 0], [2, 0], [4, 8], [8, 0], [16, 0], [32, 0]]>>
!b = !sched.buffer<f16, #sched.layout<16x16, offset = [[0, 1], [0, 2], [0, 4],
    [0, 8], [1, 0], [2, 0], [4, 8], [8, 0]]>>
!left = tensor<64x16xf16, #acc>
!acc = tensor<64x16xf32, #acc>
!channel = !sched.channel<!b>
#plan = #sched.plan<warps = 4, double_buffered = true>

// CHECK-LABEL: @wait_at_first_use
// CHECK: %[[START:.*]] = sched.mma_start %arg2
// CHECK-NEXT: %[[FIRST:.*]] = sched.mma_async %arg0, %arg1, %[[START]]
// CHECK-NEXT: %[[SECOND:.*]] = sched.mma_async %arg0, %arg1, %[[FIRST]]
// CHECK-NEXT: math.exp %arg2
// CHECK-NEXT: %[[DONE:.*]] = sched.mma_wait 0 (%[[SECOND]])
// CHECK-NEXT: math.exp %[[DONE]]
func.func @wait_at_first_use(%a: !a, %b: !b, %c: !acc) attributes {sched.plan = #plan} {
  %d = sched.mma warpgroup %a, %b, %c : !a, !b, !acc
  %e = sched.mma warpgroup %a, %b, %d : !a, !b, !acc
  %unrelated = math.exp %c : !acc
  %use = math.exp %e : !acc
  return
}

// CHECK-LABEL: @independent_products_overlap
// CHECK: %[[FIRST:.*]] = sched.mma_async
// CHECK: %[[SECOND:.*]] = sched.mma_async
// CHECK: sched.mma_wait 1 (%[[FIRST]])
// CHECK-NEXT: math.exp
// CHECK-NEXT: sched.mma_wait 0 (%[[SECOND]])
func.func @independent_products_overlap(%a: !a, %b: !b) attributes {sched.plan = #plan} {
  %zero = arith.constant dense<0.0> : !acc
  %d = sched.mma warpgroup %a, %b, %zero : !a, !b, !acc
  %p = math.exp %d : !acc
  %e = sched.mma warpgroup %a, %b, %zero : !a, !b, !acc
  %q = arith.mulf %p, %e : !acc
  return
}

// CHECK-LABEL: @release_after_last_reader
// CHECK: sched.mma_wait 0
// CHECK-NEXT: sched.release
// CHECK-NEXT: math.exp
func.func @release_after_last_reader(%a: !a, %c: !acc) attributes {sched.plan = #plan} {
  %ring = sched.channel stages 1 : !channel
  %b = sched.wait %ring : !channel
  %d = sched.mma warpgroup %a, %b, %c : !a, !b, !acc
  %use = math.exp %d : !acc
  sched.release %ring : !channel (%b : !b)
  return
}

// Each step releases the slot of the step before, so it holds two.
// CHECK-LABEL: @accumulation_stays_in_flight
// CHECK: sched.channel stages 2 {min_stages = 2 : i32}
// CHECK: %[[SUM:.*]] = scf.for %[[K:[a-z0-9]+]] = %arg2 {{.*}} -> (!sched.pending<
// CHECK: sched.mma_async
// CHECK-NEXT: sched.mma_wait 1 ()
// CHECK-NEXT: %[[LATER:.*]] = arith.cmpi ne, %[[K]], %arg2
// CHECK-NEXT: scf.if %[[LATER]]
// CHECK-NEXT: sched.release
// CHECK: sched.mma_wait 0 (%[[SUM]])
// CHECK-NEXT: %[[RAN:.*]] = arith.cmpi slt, %arg2, %arg3
// CHECK-NEXT: scf.if %[[RAN]]
// CHECK-NEXT: sched.release
func.func @accumulation_stays_in_flight(%a: !a, %c: !acc, %first: i32, %n: i32)
    attributes {sched.plan = #plan} {
  %ring = sched.channel stages 1 : !channel
  %sum = scf.for %k = %first to %n step %n iter_args(%acc = %c) -> !acc : i32 {
    %b = sched.wait %ring : !channel
    %d = sched.mma warpgroup %a, %b, %acc : !a, !b, !acc
    sched.release %ring : !channel (%b : !b)
    scf.yield %d : !acc
  }
  return
}

// CHECK-LABEL: @room_for_one_slot
// CHECK: sched.channel stages 1 :
// CHECK: sched.mma_wait 0
// CHECK-NEXT: sched.release
// CHECK-NEXT: scf.yield
func.func @room_for_one_slot(%a: !a, %c: !acc, %first: i32, %n: i32)
    attributes {sched.plan = #sched.plan<warps = 4>} {
  %ring = sched.channel stages 1 : !channel
  %sum = scf.for %k = %first to %n step %n iter_args(%acc = %c) -> !acc : i32 {
    %b = sched.wait %ring : !channel
    %d = sched.mma warpgroup %a, %b, %acc : !a, !b, !acc
    sched.release %ring : !channel (%b : !b)
    scf.yield %d : !acc
  }
  return
}

// CHECK-LABEL: @staged_factor_is_held
// CHECK: %[[STAGED:.*]] = sched.stage
// CHECK: sched.mma_wait 0 (%{{.*}}) holds %[[STAGED]]
func.func @staged_factor_is_held(%t: !left, %b: !b, %c: !acc) attributes {sched.plan = #plan} {
  %a = sched.stage %t : !left to !a
  %d = sched.mma warpgroup %a, %b, %c : !a, !b, !acc
  return
}

// CHECK-LABEL: @warp_products_are_synchronous
// CHECK-NEXT: sched.mma warp
// CHECK-NEXT: return
func.func @warp_products_are_synchronous(%a: !a, %b: !b, %c: !acc) attributes {sched.plan = #plan} {
  %d = sched.mma warp %a, %b, %c : !a, !b, !acc
  return
}
