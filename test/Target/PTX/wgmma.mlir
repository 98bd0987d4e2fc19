// Warp-specialized GEMMs assemble with their products in flight together, their
// registers reassigned and no spill. Each type of wgmma is spelled as PTX asks.

// RUN: %python %S/Inputs/gemm.py > %t.shared.mlir
// RUN: %python %S/Inputs/gemm.py registers > %t.registers.mlir
// RUN: %assemble %t.shared.mlir sm_90
// RUN: %assemble %t.registers.mlir sm_90
// RUN: smalti-compile %t.shared.mlir --arch sm_90 | FileCheck %s --check-prefix=GEMM
// RUN: smalti-compile %s --arch sm_90 | FileCheck %s
// RUN: %assemble %s sm_90

// GEMM: wgmma.fence.sync.aligned;
// GEMM-COUNT-4: wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16
// GEMM: wgmma.wait_group.sync.aligned 1;
// GEMM: wgmma.wait_group.sync.aligned 0;
// GEMM-COUNT-64: cvt.rn.bf16x2.f32

!floats = !simt.accumulator<4 x f32>
!integers = !simt.accumulator<4 x i32>

// CHECK: m64n8k16.f32.f16.f16 {{[{][%r0-9, ]+[}] ?}}, %rd{{[0-9]+}}, %rd{{[0-9]+}}, 0, 1, 1, 1, 0;
// CHECK: m64n8k16.f32.bf16.bf16 {{[{][%r0-9, ]+[}] ?}}, {{[{][%r0-9, ]+[}] ?}}, %rd{{[0-9]+}}, 1, 1, 1, 1;
// CHECK: m64n8k8.f32.tf32.tf32 {{[{][%r0-9, ]+[}] ?}}, %rd{{[0-9]+}}, %rd{{[0-9]+}}, 1, 1, 1;
// CHECK: m64n8k32.f32.e4m3.e5m2 {{[{][%r0-9, ]+[}] ?}}, {{[{][%r0-9, ]+[}] ?}}, %rd{{[0-9]+}}, 1, 1, 1;
// CHECK: m64n8k32.s32.u8.s8 {{[{][%r0-9, ]+[}] ?}}, %rd{{[0-9]+}}, %rd{{[0-9]+}}, 0;
func.func @types(%p: !llvm.ptr<1>, %d: i64, %word: i32)
    attributes {simt.kernel = #simt.launch<threads = 128>} {
  %a:4 = simt.pin %word, %word, %word, %word : i32, i32, i32, i32
  simt.wgmma_fence
  %0 = simt.wgmma f16(%d : i64) f16(%d) transpose_a : !floats
  %1 = simt.wgmma bf16(%a#0, %a#1, %a#2, %a#3 : i32, i32, i32, i32) bf16(%d)
      into %0 transpose_b : !floats
  simt.wgmma_fence
  %2 = simt.wgmma tf32(%d : i64) tf32(%d) into %1 : !floats
  simt.wgmma_fence
  %3 = simt.wgmma e4m3(%a#0, %a#1, %a#2, %a#3 : i32, i32, i32, i32) e5m2(%d)
      into %2 : !floats
  %4 = simt.wgmma u8(%d : i64) s8(%d) : !integers
  simt.wgmma_commit
  simt.wgmma_wait 0
  %f:4 = simt.wgmma_end %3 : !floats
  %i:4 = simt.wgmma_end %4 : !integers
  simt.store %f#0, %p order relaxed : f32
  simt.store %i#0, %p order relaxed : i32
  return
}
