// A channel becomes a ring with two mbarriers for each slot.

// RUN: smalti-opt %s --sched-allocate-shared --sched-distribute | FileCheck %s

!buffer = !sched.buffer<f32, #sched.layout<32, offset = [[1], [2], [4], [8], [16]]>>
!channel = !sched.channel<!buffer>

// CHECK-LABEL: @ring
// CHECK-SAME: %[[MAP:[a-z0-9]+]]: !simt.tensor_map
// CHECK-SAME: base = 0, element_bytes = 4, extents = [1], strides = [], box = [32]
// CHECK-SAME: threads = 256
// CHECK-COUNT-4: simt.mbarrier_init
// CHECK: simt.fence {{.*}}mbarrier_init
// CHECK: simt.barrier
// CHECK: scf.if
// CHECK: simt.set_registers {{.*}}256
// CHECK: simt.mbarrier_wait
// CHECK: simt.mbarrier_arrive
// CHECK: } else {
// CHECK: simt.set_registers {{.*}}40
// CHECK: simt.mbarrier_wait
// CHECK: simt.mbarrier_arrive {{.*}} expect %c128
// CHECK: simt.tma_load %[[MAP]]
module attributes {smalti.arch = "sm_90"} {
  func.func @ring(%p: !llvm.ptr<1> {tile.divisor = 16 : i32}, %n: i32 {tile.positive})
      attributes {sched.plan = #sched.plan<warps = 4, blocks = 1>} {
    %c = sched.channel stages 2 : !channel
    sched.roles warps [4, 4] registers [256, 40] {
      %b = sched.wait %c : !channel
      sched.release %c : !channel
    }, {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %a = tile.array %p shape [%n] strides [%one] : !tile.array<1, f32>, i32
      %b = sched.acquire %c : !channel
      sched.tma_load %a[%zero] into %b : !tile.array<1, f32>, !buffer
      sched.commit %c : !channel
    }
    return
  }
}
