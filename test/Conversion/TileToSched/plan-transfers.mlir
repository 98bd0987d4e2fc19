// How each factor is loaded and each result stored, and the reasons given.

// RUN: smalti-opt %s --sched-plan --verify-diagnostics | FileCheck %s

!array = !tile.array<2, f16>
!tile = tensor<64x64xf16>
!acc = tensor<64x64xf32>

module attributes {smalti.arch = "sm_90"} {
  // CHECK-LABEL: @loads
  func.func @loads(%p: !llvm.ptr<1> {tile.divisor = 16 : i32}, %unaligned: !llvm.ptr<1>,
      %n: i32 {tile.positive, tile.divisor = 64 : i32}, %c: !acc) attributes {tile.kernel} {
    %one = arith.constant 1 : i32
    %a = tile.array %p shape [%n, %n] strides [%n, %one] : !array, i32
    %b = tile.array %unaligned shape [%n, %n] strides [%n, %one] : !array, i32
    scf.for %k = %n to %n step %n : i32 {
      // CHECK: tile.load {{.*}} alias 0 {sched.fill = !sched.buffer<f16,
      %t0 = tile.load %a[%n, %k] alias 0 : !array, i32, i32 -> !tile

      // CHECK: tile.gather {{.*}} alias 1 {sched.fill = !sched.buffer<f16,
      // expected-remark @+1 {{no TMA, because allow_tma is False}}
      %t1 = tile.load %a[%n, %k] alias 1 {no_tma} : !array, i32, i32 -> !tile

      // CHECK: tile.gather {{.*}} alias 2 :
      // expected-remark @+2 {{no TMA, because the array is not aligned to 16 bytes}}
      // expected-remark @+1 {{not prefetched, because it is not known to be in aligned runs}}
      %t2 = tile.load %b[%n, %k] alias 2 : !array, i32, i32 -> !tile

      // CHECK: tile.gather {{.*}} alias 3 :
      // expected-remark @+2 {{no TMA, because it pads with zero only}}
      // expected-remark @+1 {{not prefetched}}
      %t3 = tile.load %a[%n, %k] alias 3 {padding = 1.0 : f16} : !array, i32, i32 -> !tile

      // CHECK: tile.gather {{.*}} alias 4 :
      // expected-remark @+2 {{no TMA, because the tile may not start at a multiple of 16 bytes}}
      // expected-remark @+1 {{not prefetched}}
      %t4 = tile.load %a[%k, %one] alias 4 : !array, i32, i32 -> !tile

      // CHECK: tile.load {{.*}} alias 5 :
      // expected-remark @+1 {{not prefetched, because the kernel writes this memory}}
      %t5 = tile.load %a[%n, %k] alias 5 : !array, i32, i32 -> !tile
      // expected-remark @+1 {{store: no TMA, because other accesses must be ordered with it}}
      tile.store %t5, %a[%k, %n] alias 5 : !tile, !array, i32, i32

      %d = tile.mma %t0, %t1, %c : !tile, !tile, !acc
      %e = tile.mma %t2, %t3, %d : !tile, !tile, !acc
      %f = tile.mma %t4, %t5, %e : !tile, !tile, !acc
    }
    return
  }

  // CHECK-LABEL: @stores
  func.func @stores(%p: !llvm.ptr<1> {tile.divisor = 16 : i32},
      %n: i32 {tile.positive, tile.divisor = 64 : i32},
      %odd: i32 {tile.positive}, %c: !acc) attributes {tile.kernel} {
    %one = arith.constant 1 : i32
    %a = tile.array %p shape [%n, %n] strides [%n, %one] : !array, i32
    %ragged = tile.array %p shape [%n, %odd] strides [%n, %one] : !array, i32
    %sum = scf.for %k = %n to %n step %n iter_args(%acc = %c) -> !acc : i32 {
      %t = tile.load %a[%n, %k] alias 0 : !array, i32, i32 -> !tile
      %d = tile.mma %t, %t, %acc : !tile, !tile, !acc
      scf.yield %d : !acc
    }
    %r = arith.truncf %sum : !acc to !tile
    // CHECK: alias 1 {sched.tma}
    tile.store %r, %a[%n, %n] alias 1 : !tile, !array, i32, i32
    // CHECK: alias 2 :
    // expected-remark @+1 {{no TMA, because its tile may start at any element}}
    tile.store %r, %a[%odd, %n] alias 2 : !tile, !array, i32, i32
    // CHECK: alias 3 :
    // expected-remark @+1 {{no TMA, because the array's rows are not a multiple of 16 bytes}}
    tile.store %r, %ragged[%n, %n] alias 3 : !tile, !array, i32, i32
    return
  }
}
