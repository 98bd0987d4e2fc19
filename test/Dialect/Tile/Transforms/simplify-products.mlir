// Products get types that the architecture has.

// RUN: smalti-opt %s --tile-simplify | FileCheck %s --check-prefixes=CHECK,SM90
// RUN: sed s/sm_90/sm_80/ %s | smalti-opt --tile-simplify | FileCheck %s --check-prefixes=CHECK,SM80

!f8 = tensor<64x64xf8E4M3FN>
!f16 = tensor<64x64xf16>
!f32 = tensor<64x64xf32>

module attributes {smalti.arch = "sm_90"} {
  func.func private @make() -> (!f8, !f16, !f32)
  func.func private @keep_half(!f16)
  func.func private @keep(!f32)

  // CHECK-LABEL: @half_accumulator
  // CHECK: %[[WIDE:.*]] = arith.extf %0#1 {{.*}} to tensor<64x64xf32>
  // CHECK-NEXT: %[[SUM:.*]] = tile.mma %0#1, %0#1, %[[WIDE]]
  // CHECK-NEXT: arith.truncf %[[SUM]]
  func.func @half_accumulator() attributes {tile.kernel} {
    %t:3 = func.call @make() : () -> (!f8, !f16, !f32)
    %d = tile.mma %t#1, %t#1, %t#1 : !f16, !f16, !f16
    func.call @keep_half(%d) : (!f16) -> ()
    return
  }

  // CHECK-LABEL: @float8
  // SM90: %[[ZERO:.*]] = arith.constant dense<0.0
  // SM90: %[[PRODUCT:.*]] = tile.mma %0#0, %0#0, %[[ZERO]]
  // SM90-NEXT: arith.addf %0#2, %[[PRODUCT]]
  // SM80: %[[HALF:.*]] = arith.extf %0#0 {{.*}} to tensor<64x64xf16>
  // SM80-NEXT: tile.mma %[[HALF]], %[[HALF]], %0#2
  func.func @float8() attributes {tile.kernel} {
    %t:3 = func.call @make() : () -> (!f8, !f16, !f32)
    %d = tile.mma %t#0, %t#0, %t#2 : !f8, !f8, !f32
    func.call @keep(%d) : (!f32) -> ()
    return
  }

  // CHECK-LABEL: @fast_float8
  // SM90: tile.mma %0#0, %0#0, %0#2
  // CHECK-NOT: arith.addf
  func.func @fast_float8() attributes {tile.kernel} {
    %t:3 = func.call @make() : () -> (!f8, !f16, !f32)
    %d = tile.mma %t#0, %t#0, %t#2 {fast_accumulation} : !f8, !f8, !f32
    func.call @keep(%d) : (!f32) -> ()
    return
  }
}
