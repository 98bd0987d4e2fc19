// RUN: smalti-opt %s --simt-simplify --simt-narrow --simt-simplify | FileCheck %s --check-prefixes=CHECK,PROVED
// RUN: smalti-opt %s --simt-simplify --simt-narrow=trust-bounds --simt-simplify | FileCheck %s --check-prefixes=CHECK,TRUSTED

// CHECK-LABEL: @small_grid
// CHECK: arith.muli {{.*}} overflow<nsw, nuw> : i32
// CHECK: arith.addi {{.*}} overflow<nsw, nuw> : i32
func.func @small_grid() -> i64 attributes {simt.small_grid} {
  %0 = simt.special_register thread_x
  %1 = simt.special_register block_x
  %2 = simt.special_register block_dim_x
  %thread = arith.extsi %0 : i32 to i64
  %block = arith.extsi %1 : i32 to i64
  %width = arith.extsi %2 : i32 to i64
  %before = arith.muli %block, %width : i64
  %i = arith.addi %thread, %before : i64
  return %i : i64
}

// A grid may have 2^41 threads along x.
// CHECK-LABEL: @any_grid
// CHECK: arith.muli {{.*}} : i64
// CHECK: arith.addi {{.*}} : i64
func.func @any_grid() -> i64 {
  %0 = simt.special_register thread_x
  %1 = simt.special_register block_x
  %2 = simt.special_register block_dim_x
  %thread = arith.extsi %0 : i32 to i64
  %block = arith.extsi %1 : i32 to i64
  %width = arith.extsi %2 : i32 to i64
  %before = arith.muli %block, %width : i64
  %i = arith.addi %thread, %before : i64
  return %i : i64
}

// CHECK-LABEL: @products
// CHECK: %[[LOW:.*]] = arith.muli {{.*}} overflow<nuw> : i32
// CHECK: arith.extui %[[LOW]]
// CHECK: arith.muli {{.*}} : i64
func.func @products(%a: i64 {simt.range = array<i64: 0, 65535>},
                    %b: i64 {simt.range = array<i64: 0, 65538>}) -> (i64, i64) {
  %fits = arith.muli %a, %a : i64
  %large = arith.muli %a, %b : i64
  return %fits, %large : i64, i64
}

// CHECK-LABEL: @conditions
// CHECK: scf.if
// CHECK: arith.subi {{.*}} overflow<nsw, nuw> : i32
// CHECK: simt.index {{.*}} no_wrap
// CHECK: else
// CHECK: arith.subi {{.*}} : i64
// CHECK-NOT: no_wrap
// CHECK: return
func.func @conditions(%p: !llvm.ptr, %i: i64,
                      %n: i64 {simt.range = array<i64: 0, 2147483647>}) -> !llvm.ptr {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %false = arith.constant false
  %positive = arith.cmpi sgt, %i, %c0 : i64
  %inside = scf.if %positive -> i1 {
    %below = arith.cmpi slt, %i, %n : i64
    scf.yield %below : i1
  } else {
    scf.yield %false : i1
  }
  %q = scf.if %inside -> !llvm.ptr {
    %left = arith.subi %i, %c1 : i64
    %at = simt.index %p[%left] extent %n stride %c1
    scf.yield %at : !llvm.ptr
  } else {
    %left = arith.subi %i, %c1 : i64
    %at = simt.index %p[%left] extent %n stride %c1
    scf.yield %at : !llvm.ptr
  }
  return %q : !llvm.ptr
}

// The counter may pass 2^31 on its last step. The sum has no bound.
// CHECK-LABEL: @loop
// CHECK: scf.while {{.*}} : (i32, i64) -> (i32, i64)
// CHECK: arith.cmpi ult, {{.*}} : i32
// CHECK: arith.addi {{.*}} : i64
// CHECK: arith.addi {{.*}} overflow<nuw> : i32
func.func @loop(%n: i64 {simt.range = array<i64: 0, 2147483647>}) -> i64 {
  %c0 = arith.constant 0 : i64
  %c16 = arith.constant 16 : i64
  %sum = scf.for %i = %c0 to %n step %c16 iter_args(%s = %c0) -> i64 : i64 {
    %more = arith.addi %s, %i : i64
    scf.yield %more : i64
  }
  return %sum : i64
}

// CHECK-LABEL: @divisions
// CHECK: arith.divui {{.*}} : i32
// CHECK: simt.floor_mod unsigned {{.*}} : i32
// CHECK: simt.floor_div %{{.*}} : i64
func.func @divisions(%a: i64 {simt.range = array<i64: 0, 2147483647>}, %b: i32)
    -> (i64, i64, i64) {
  %c7 = arith.constant 7 : i64
  %wide = arith.extsi %b : i32 to i64
  %0 = simt.floor_div %a, %c7 : i64
  %1 = simt.floor_mod %c7, %a : i64
  %minus = arith.constant -1 : i64
  %2 = simt.floor_div %wide, %minus : i64
  return %0, %1, %2 : i64, i64, i64
}

// CHECK-LABEL: @bounds
// PROVED-NOT: arith.trunci
// TRUSTED: arith.minui {{.*}} : i32
// TRUSTED: simt.index {{.*}} no_wrap
// CHECK: simt.index %{{.*}}[%arg2] extent %arg3 stride %arg4{{$}}
func.func @bounds(%small: !llvm.ptr<1> {simt.small_span}, %large: !llvm.ptr<1>,
                  %i: i64, %n: i64, %stride: i64) -> (!llvm.ptr, !llvm.ptr) {
  %0 = llvm.addrspacecast %small : !llvm.ptr<1> to !llvm.ptr
  %1 = llvm.addrspacecast %large : !llvm.ptr<1> to !llvm.ptr
  %2 = simt.index %0[%i] extent %n stride %stride
  %3 = simt.index %1[%i] extent %n stride %stride
  return %2, %3 : !llvm.ptr, !llvm.ptr
}
