// Which loops put their last product off by one step.

// RUN: smalti-opt %s --sched-rotate-loops --verify-diagnostics | FileCheck %s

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

// CHECK-LABEL: @chained
// CHECK: %[[RUNS:.*]] = arith.cmpi slt, %arg3, %arg4
// CHECK: scf.if %[[RUNS]]
// CHECK: scf.for
// CHECK: sched.mma warpgroup %{{.*}}, %arg1
// CHECK-NEXT: scf.if
// CHECK-NOT: math.exp
// CHECK: sched.mma warpgroup
// CHECK: sched.overlaps
// CHECK: math.exp
// CHECK: sched.release
// CHECK: scf.yield
// CHECK: sched.mma warpgroup
// CHECK: sched.release
// CHECK: else
// CHECK-NEXT: scf.yield %arg2
func.func @chained(%q: !a, %k: !b, %c: !acc, %first: i32, %n: i32) -> !acc
    attributes {sched.plan = #plan} {
  %zero = arith.constant dense<0.0> : !acc
  %ring = sched.channel stages 1 : !channel
  // expected-remark @+1 {{runs beside the previous step's last product}}
  %sum = scf.for %j = %first to %n step %n iter_args(%acc = %c) -> !acc : i32 {
    %s = sched.mma warpgroup %q, %k, %zero : !a, !b, !acc
    %e = math.exp %s : !acc
    %p = arith.truncf %e : !acc to !left
    %v = sched.wait %ring : !channel
    %d = sched.mma warpgroup %p, %v, %acc : !left, !b, !acc
    sched.release %ring : !channel (%v : !b)
    scf.yield %d : !acc
  }
  return %sum : !acc
}

// The next step's first product cannot go before this step's second.
// CHECK-LABEL: @feedback
// CHECK-NOT: scf.if
func.func @feedback(%q: !a, %k: !b, %c: !acc, %first: i32, %n: i32) -> !acc
    attributes {sched.plan = #plan} {
  %sum = scf.for %j = %first to %n step %n iter_args(%acc = %c) -> !acc : i32 {
    %s = sched.mma warpgroup %q, %k, %acc : !a, !b, !acc
    %p = arith.truncf %s : !acc to !left
    %d = sched.mma warpgroup %p, %k, %acc : !left, !b, !acc
    scf.yield %d : !acc
  }
  return %sum : !acc
}

// CHECK-LABEL: @synchronous_products
// CHECK-NOT: scf.if
func.func @synchronous_products(%q: !a, %k: !b, %c: !acc, %first: i32, %n: i32) -> !acc
    attributes {sched.plan = #plan} {
  %sum = scf.for %j = %first to %n step %n iter_args(%acc = %c) -> !acc : i32 {
    %s = sched.mma warp %q, %k, %c : !a, !b, !acc
    %p = arith.truncf %s : !acc to !left
    %d = sched.mma warp %p, %k, %acc : !left, !b, !acc
    scf.yield %d : !acc
  }
  return %sum : !acc
}
