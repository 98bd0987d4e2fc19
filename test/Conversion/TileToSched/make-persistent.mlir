// Which kernels loop over their logical blocks, and in what order.

// RUN: smalti-opt %s --sched-make-persistent --verify-diagnostics | FileCheck %s

!array = !tile.array<1, f32>
!tile = tensor<32xf32>
!buffer = !sched.buffer<f32, #sched.layout<32, offset = [[1], [2], [4], [8], [16]]>>
#plan = #sched.plan<warps = 4>

module attributes {smalti.arch = "sm_90"} {
  // CHECK-LABEL: @two_operands
  // CHECK-SAME: persistent = true
  // CHECK: %[[FIRST:.*]] = simt.special_register {{.*}}block_x
  // CHECK: %[[RESIDENT:.*]] = simt.special_register {{.*}}grid_dim_x
  // CHECK: scf.for unsigned %{{.*}} = %[[FIRST]] to %{{.*}} step %[[RESIDENT]]
  // CHECK-NOT: tile.block_id
  // CHECK: } {sched.block_loop}
  // expected-remark @+1 {{blocks: persistent, in bands that share L2}}
  func.func @two_operands(%p: !llvm.ptr<1>, %n: i32)
      attributes {sched.plan = #plan, tile.hints = {num_ctas = 1 : i32}} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %a = tile.array %p shape [%n] strides [%one] : !array, i32
    %x = tile.block_id 0
    %y = tile.block_id 1
    scf.for %k = %zero to %n step %one : i32 {
      %t = tile.load %a[%x] alias 0 {sched.fill = !buffer} : !array, i32 -> !tile
      %u = tile.load %a[%y] alias 0 {sched.fill = !buffer} : !array, i32 -> !tile
    }
    return
  }

  // A block with no step left keeps pace with the other, and must not store.
  // CHECK-LABEL: @paired
  // CHECK-SAME: cluster = 2
  // CHECK: cluster_rank
  // CHECK: %[[ACTIVE:.*]] = arith.cmpi ult
  // CHECK: scf.if %[[ACTIVE]]
  // CHECK-NEXT: tile.store
  // expected-remark @+1 {{in clusters of two}}
  func.func @paired(%p: !llvm.ptr<1>, %n: i32)
      attributes {sched.plan = #plan, tile.hints = {num_ctas = 2 : i32}} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %a = tile.array %p shape [%n] strides [%one] : !array, i32
    %x = tile.block_id 0
    scf.for %k = %zero to %n step %one : i32 {
      %t = tile.load %a[%k] alias 0 {sched.fill = !buffer} : !array, i32 -> !tile
      tile.store %t, %a[%x] alias 1 : !tile, !array, i32
    }
    return
  }

  // CHECK-LABEL: @length_by_index
  // CHECK-SAME: #sched.plan<warps = 4, persistent = true>
  // expected-remark @+1 {{a long one and a short one in turn}}
  func.func @length_by_index(%p: !llvm.ptr<1>, %n: i32) attributes {sched.plan = #plan} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %a = tile.array %p shape [%n] strides [%one] : !array, i32
    %x = tile.block_id 0
    scf.for %k = %zero to %x step %one : i32 {
      %t = tile.load %a[%k] alias 0 {sched.fill = !buffer} : !array, i32 -> !tile
    }
    return
  }

  // CHECK-LABEL: @length_from_memory
  // CHECK-SAME: #sched.plan<warps = 4>
  func.func @length_from_memory(%p: !llvm.ptr<1>, %n: i32, %m: i1) attributes {sched.plan = #plan} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %a = tile.array %p shape [%n] strides [%one] : !array, i32
    %length = tile.gather %p[%n] if %m else %n alias 1 : i32 -> i32
    scf.for %k = %zero to %length step %one : i32 {
      %t = tile.load %a[%k] alias 0 {sched.fill = !buffer} : !array, i32 -> !tile
    }
    return
  }

  // CHECK-LABEL: @may_wait_for_another
  // CHECK-SAME: #sched.plan<warps = 4>
  func.func @may_wait_for_another(%p: !llvm.ptr<1>, %n: i32, %m: i1) attributes {sched.plan = #plan} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %a = tile.array %p shape [%n] strides [%one] : !array, i32
    scf.for %k = %zero to %n step %one : i32 {
      %t = tile.load %a[%k] alias 0 {sched.fill = !buffer} : !array, i32 -> !tile
    }
    %flag = tile.gather %p[%n] if %m else %n alias 1 {order = 2 : i32} : i32 -> i32
    tile.scatter %flag, %p[%n] if %m alias 2 : i32, i32
    return
  }

  // CHECK-LABEL: @nothing_prefetched
  // CHECK-SAME: #sched.plan<warps = 4>
  // CHECK-NEXT: tile.block_id
  func.func @nothing_prefetched() attributes {sched.plan = #plan} {
    %x = tile.block_id 0
    return
  }
}
