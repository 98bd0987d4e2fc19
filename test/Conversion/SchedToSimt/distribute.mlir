// What one thread does for each kind of op.

// RUN: smalti-opt %s --sched-allocate-shared --sched-distribute | FileCheck %s

#runs = #sched.layout<256, register = [[1], [2]], lane = [[4], [8], [16], [32], [64]], warp = [[128]]>
#swapped = #sched.layout<256, register = [[2], [1]], lane = [[4], [8], [16], [32], [64]], warp = [[128]]>
#lanes = #sched.layout<256, register = [[1], [2]], lane = [[8], [4], [16], [32], [64]], warp = [[128]]>
#warps = #sched.layout<256, register = [[1], [2]], lane = [[128], [8], [16], [32], [64]], warp = [[4]]>
#copies = #sched.layout<1, lane = [[0], [0], [0], [0], [0]], warp = [[0]]>
#parts = #sched.layout<2, lane = [[0], [0], [0], [0], [0]], warp = [[1]]>
#plan = #sched.plan<warps = 2>
!runs = tensor<256xi32, #runs>

module attributes {smalti.arch = "sm_90"} {
  // CHECK-LABEL: @aligned
  // CHECK-SAME: {simt.kernel = #simt.launch<threads = 64>}
  // CHECK: simt.load {{.*}} vector<4xi32>
  // CHECK-NOT: simt.load
  // CHECK: simt.store {{.*}} vector<4xi32>
  // CHECK-NOT: simt.store
  func.func @aligned(%p: !llvm.ptr<1> {tile.divisor = 16 : i32}) attributes {sched.plan = #plan} {
    %i = tile.iota : !runs
    %m = arith.constant dense<true> : tensor<256xi1, #runs>
    %t = tile.gather %p[%i] if %m else %i alias 0 : !runs -> !runs
    tile.scatter %t, %p[%i] if %m alias 1 : !runs, !runs
    return
  }

  // CHECK-LABEL: @mask_within_a_vector
  // CHECK-COUNT-4: simt.store {{.*}} if {{.*}} : i32
  func.func @mask_within_a_vector(%p: !llvm.ptr<1> {tile.divisor = 16 : i32}, %n: i32)
      attributes {sched.plan = #plan} {
    %i = tile.iota : !runs
    %length = tile.splat %n : !runs
    %m = arith.cmpi slt, %i, %length : !runs
    tile.scatter %i, %p[%i] if %m alias 0 : !runs, !runs
    return
  }

  // CHECK-LABEL: @renaming
  // CHECK-NOT: {{simt.shuffle|_shared}}
  // CHECK: simt.store
  func.func @renaming(%p: !llvm.ptr<1>) attributes {sched.plan = #plan} {
    %i = tile.iota : !runs
    %t = sched.convert_layout %i : !runs to tensor<256xi32, #swapped>
    %m = arith.constant dense<true> : tensor<256xi1, #swapped>
    tile.scatter %t, %p[%t] if %m alias 0 : tensor<256xi32, #swapped>, tensor<256xi32, #swapped>
    return
  }

  // CHECK-LABEL: @within_warps
  // CHECK-NOT: _shared
  // CHECK-COUNT-4: simt.shuffle
  func.func @within_warps() attributes {sched.plan = #plan} {
    %i = tile.iota : !runs
    %t = sched.convert_layout %i : !runs to tensor<256xi32, #lanes>
    return
  }

  // CHECK-LABEL: @between_warps
  // CHECK-SAME: shared_bytes = 1024
  // CHECK: simt.store_shared {{.*}} vector<4xi32>
  // CHECK: simt.barrier
  // CHECK: simt.load_shared {{.*}} vector<4xi32>
  func.func @between_warps(%p: !llvm.ptr<1>) attributes {sched.plan = #plan} {
    %i = tile.iota : !runs
    %t = sched.convert_layout %i : !runs to tensor<256xi32, #warps>
    %m = arith.constant dense<true> : tensor<256xi1, #warps>
    tile.scatter %t, %p[%t] if %m alias 0 : tensor<256xi32, #warps>, tensor<256xi32, #warps>
    return
  }

  // CHECK-LABEL: @reduction
  // CHECK-COUNT-3: arith.maxsi
  // CHECK-COUNT-5: simt.shuffle {{.*}}xor
  // CHECK-NOT: simt.shuffle
  func.func @reduction() attributes {sched.plan = #plan} {
    %i = tile.iota : !runs
    %r = sched.reduce %i axis 0 : !runs to tensor<2xi32, #parts> {
    ^bb0(%a: i32, %b: i32):
      %c = arith.maxsi %a, %b : i32
      tile.yield %c : i32
    }
    return
  }

  // CHECK-LABEL: @atomic_of_one_thread
  // CHECK: arith.cmpi eq
  // CHECK: simt.atomic {{.*}} if %
  func.func @atomic_of_one_thread(%p: !llvm.ptr<1>) attributes {sched.plan = #plan} {
    %i = tile.iota : tensor<1xi32, #copies>
    %m = arith.constant dense<true> : tensor<1xi1, #copies>
    %old = tile.atomic add %i, %p[%i] if %m alias 0 : tensor<1xi32, #copies> -> tensor<1xi32, #copies>
    return
  }

  // CHECK-LABEL: @persistent_grid
  // CHECK-SAME: (%arg0: i32 {simt.grid_extent = 1 : i32})
  // CHECK-SAME: persistent = true
  func.func @persistent_grid() attributes {sched.plan = #sched.plan<warps = 1, persistent = true>} {
    %n = tile.num_blocks 1
    return
  }
}
