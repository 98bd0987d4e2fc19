// Which masks get a guard, and what the guard proves.

// RUN: smalti-opt %s --tile-guard-masks --verify-diagnostics | FileCheck %s

!scores = tensor<64x64xf32>
!indices = tensor<64x64xi32>

// All columns are below the length if the last one is, and none has wrapped.
// CHECK-LABEL: @length
// CHECK: scf.for %[[FIRST:[a-z0-9]+]] =
// CHECK: %[[SCORES:.*]] = tile.mma
// CHECK: %[[LAST:.*]] = arith.addi %[[FIRST]], %c63
// CHECK: %[[WHOLE:.*]] = arith.cmpi sle, %[[FIRST]], %[[LAST]] : i32
// CHECK: %[[BELOW:.*]] = arith.cmpi slt, %[[LAST]], %arg1 : i32
// CHECK: %[[PROOF:.*]] = arith.andi %[[BELOW]], %[[WHOLE]]
// CHECK: scf.if %[[PROOF]]
// CHECK-NEXT: scf.yield %[[SCORES]]
// CHECK-NEXT: else
// CHECK: arith.cmpi slt, {{.*}} : tensor<64x64xi32>
// CHECK-NEXT: arith.select
func.func @length(%t: !scores, %n: i32) -> !scores attributes {tile.kernel} {
  %zero = arith.constant dense<0.0> : !scores
  %iota = tile.iota : tensor<1x64xi32>
  %within = tile.broadcast %iota : tensor<1x64xi32> to !indices
  %length = tile.splat %n : !indices
  %r = scf.for %j = %n to %n step %n iter_args(%acc = %t) -> !scores : i32 {
    %s = tile.mma %t, %t, %acc : !scores, !scores, !scores
    %first = tile.splat %j : !indices
    %columns = arith.addi %first, %within : !indices
    %mask = arith.cmpi slt, %columns, %length : !indices
    // expected-remark @+1 {{mask: skipped in steps that it does not cut}}
    %kept = arith.select %mask, %s, %zero : tensor<64x64xi1>, !scores
    scf.yield %kept : !scores
  }
  return %r : !scores
}

// A choice between constants is guarded together with its addition.
// CHECK-LABEL: @bias
// CHECK: arith.cmpi {{.*}} : i32
// CHECK: scf.if
// CHECK-NEXT: arith.addf
// CHECK: else
// CHECK: arith.select
// CHECK-NEXT: arith.addf
func.func @bias(%t: !scores, %n: i32) -> !scores attributes {tile.kernel} {
  %zero = arith.constant dense<0.0> : !scores
  %low = arith.constant dense<-1.0e30> : !scores
  %iota = tile.iota : !indices
  %r = scf.for %j = %n to %n step %n iter_args(%acc = %t) -> !scores : i32 {
    %s = tile.mma %t, %t, %acc : !scores, !scores, !scores
    %limit = tile.splat %j : !indices
    %mask = arith.cmpi slt, %iota, %limit : !indices
    // expected-remark @+1 {{mask: skipped}}
    %bias = arith.select %mask, %zero, %low : tensor<64x64xi1>, !scores
    %kept = arith.addf %s, %bias : !scores
    scf.yield %kept : !scores
  }
  return %r : !scores
}

// CHECK-LABEL: @unknown_indices
// CHECK-NOT: scf.if
func.func @unknown_indices(%t: !scores, %n: i32, %columns: !indices) -> !scores
    attributes {tile.kernel} {
  %r = scf.for %j = %n to %n step %n iter_args(%acc = %t) -> !scores : i32 {
    %s = tile.mma %t, %t, %acc : !scores, !scores, !scores
    %limit = tile.splat %j : !indices
    %mask = arith.cmpi slt, %columns, %limit : !indices
    %kept = arith.select %mask, %s, %t : tensor<64x64xi1>, !scores
    scf.yield %kept : !scores
  }
  return %r : !scores
}

// CHECK-LABEL: @no_product
// CHECK-NOT: scf.if
func.func @no_product(%t: !scores, %n: i32) -> !scores attributes {tile.kernel} {
  %iota = tile.iota : !indices
  %r = scf.for %j = %n to %n step %n iter_args(%acc = %t) -> !scores : i32 {
    %limit = tile.splat %j : !indices
    %mask = arith.cmpi slt, %iota, %limit : !indices
    %kept = arith.select %mask, %acc, %t : tensor<64x64xi1>, !scores
    scf.yield %kept : !scores
  }
  return %r : !scores
}
