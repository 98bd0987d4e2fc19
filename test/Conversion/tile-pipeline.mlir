// A plain matrix product, through the whole pipeline.

// RUN: smalti-opt %s --tile-to-sched -o %t.sched
// RUN: FileCheck %s --check-prefix=SCHED --implicit-check-not=sched.convert_layout \
// RUN:   --implicit-check-not=sched.barrier < %t.sched
// RUN: smalti-opt %t.sched --sched-distribute \
// RUN:   | FileCheck %s --check-prefix=SIMT --implicit-check-not='tensor<' --implicit-check-not=sched.

// RUN: smalti-compile %s --verify-each | FileCheck %s --check-prefix=HOPPER
// RUN: smalti-compile %s --verify-each --arch sm_80 | FileCheck %s --check-prefix=AMPERE
// RUN: %compile %s --emit cubin -o %t.cubin -v 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PTXAS --implicit-check-not='(C75'

// The sched stage reads back as it was, and compiles to the same thread's code.
// RUN: smalti-compile %s --emit sched -o %t.stage
// RUN: smalti-compile %t.stage --emit sched | diff %t.stage -
// RUN: smalti-compile %s --emit simt -o %t.simt
// RUN: smalti-compile %t.stage --emit simt | diff %t.simt -
// RUN: smalti-compile %t.stage --verify-each | FileCheck %s --check-prefix=HOPPER

// SCHED: persistent = true
// SCHED: sched.channel
// SCHED: sched.roles warps [8, 4]
// SCHED: sched.wait
// SCHED: sched.mma_async
// SCHED-NEXT: sched.mma_wait 1
// SCHED: sched.release
// SCHED: sched.mma_wait 0
// SCHED: sched.tma_store
// SCHED: }, {
// SCHED: sched.acquire
// SCHED-COUNT-2: sched.tma_load
// SCHED: sched.commit

// SIMT: simt.kernel = #simt.launch<threads = 384
// SIMT-COUNT-4: = simt.wgmma{{ }}
// SIMT: simt.store_matrix
// SIMT: simt.tma_store
// SIMT: simt.tma_load

// HOPPER: .target sm_90a
// HOPPER-DAG: wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16
// HOPPER-DAG: cp.async.bulk.tensor.2d.shared::cluster.global
// HOPPER-DAG: cp.async.bulk.tensor.2d.global.shared::cta

// AMPERE: .target sm_80
// AMPERE-DAG: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
// AMPERE-DAG: ldmatrix
// AMPERE-DAG: cp.async.cg

// PTXAS: 0 bytes stack frame, 0 bytes spill stores

!array = !tile.array<2, bf16>
!left = tensor<128x64xbf16>
!right = tensor<64x128xbf16>
!acc = tensor<128x128xf32>

module attributes {smalti.arch = "sm_90"} {
  func.func @matmul(%pa: !llvm.ptr<1> {tile.divisor = 16 : i32},
                    %pb: !llvm.ptr<1> {tile.divisor = 16 : i32},
                    %pc: !llvm.ptr<1> {tile.divisor = 16 : i32},
                    %m: i32 {tile.positive},
                    %n: i32 {tile.positive, tile.divisor = 8 : i32},
                    %k: i32 {tile.positive, tile.divisor = 8 : i32}) attributes {tile.kernel} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c64 = arith.constant 64 : i32
    %c128 = arith.constant 128 : i32
    %a = tile.array %pa shape [%m, %k] strides [%k, %c1] : !array, i32
    %b = tile.array %pb shape [%k, %n] strides [%n, %c1] : !array, i32
    %c = tile.array %pc shape [%m, %n] strides [%n, %c1] : !array, i32
    %x = tile.block_id 0
    %y = tile.block_id 1
    %row = arith.muli %x, %c128 : i32
    %column = arith.muli %y, %c128 : i32
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %depth = %c0 to %k step %c64 iter_args(%acc = %zero) -> !acc : i32 {
      %left = tile.load %a[%row, %depth] alias 0 : !array, i32, i32 -> !left
      %right = tile.load %b[%depth, %column] alias 1 : !array, i32, i32 -> !right
      %next = tile.mma %left, %right, %acc : !left, !right, !acc
      scf.yield %next : !acc
    }
    %result = arith.truncf %sum : !acc to tensor<128x128xbf16>
    tile.store %result, %c[%row, %column] alias 2 : tensor<128x128xbf16>, !array, i32, i32
    return
  }
}
