// The instruction for each product, and the user's hints.

// RUN: smalti-opt %s --sched-plan | FileCheck %s -DFMA=0 -DWARP=1 -DLARGE=2
// RUN: sed s/sm_90/sm_80/ %s | smalti-opt --sched-plan | FileCheck %s -DFMA=0 -DWARP=1 -DLARGE=1

module attributes {smalti.arch = "sm_90"} {
  // CHECK-LABEL: @large
  // CHECK: sched.kind = [[LARGE]]
  func.func @large(%t: tensor<64x64xbf16>, %c: tensor<64x64xf32>) attributes {tile.kernel} {
    %d = tile.mma %t, %t, %c : tensor<64x64xbf16>, tensor<64x64xbf16>, tensor<64x64xf32>
    return
  }

  // CHECK-LABEL: @few_rows
  // CHECK: sched.kind = [[WARP]]
  func.func @few_rows(%t: tensor<16x16xf16>, %c: tensor<16x16xf32>) attributes {tile.kernel} {
    %d = tile.mma %t, %t, %c : tensor<16x16xf16>, tensor<16x16xf16>, tensor<16x16xf32>
    return
  }

  // CHECK-LABEL: @doubles
  // CHECK: sched.kind = [[WARP]]
  func.func @doubles(%t: tensor<64x64xf64>) attributes {tile.kernel} {
    %d = tile.mma %t, %t, %t : tensor<64x64xf64>, tensor<64x64xf64>, tensor<64x64xf64>
    return
  }

  // Tensor cores would round the factors.
  // CHECK-LABEL: @singles
  // CHECK: sched.kind = [[FMA]]
  func.func @singles(%t: tensor<64x64xf32>) attributes {tile.kernel} {
    %d = tile.mma %t, %t, %t : tensor<64x64xf32>, tensor<64x64xf32>, tensor<64x64xf32>
    return
  }

  // CHECK-LABEL: @scalars_only
  // CHECK-SAME: #sched.plan<warps = 1>
  func.func @scalars_only() attributes {tile.kernel} {
    return
  }

  // CHECK-LABEL: @hints
  // CHECK-SAME: #sched.plan<warps = 8, blocks = 3>
  func.func @hints() attributes {
      tile.kernel, tile.hints = {num_worker_warps = 8 : i32, occupancy = 3 : i32}} {
    %t = tile.iota : tensor<1024xi32>
    return
  }
}
