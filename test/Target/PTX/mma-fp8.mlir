// fp8 products by warps, from sm_89 on.

// RUN: smalti-compile %s --arch sm_89 | FileCheck %s
// RUN: %assemble %s sm_89 sm_90 sm_100 sm_120

// CHECK: mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32
func.func @product(%p: !llvm.ptr<1>, %i: i32, %f: f32)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %d:4 = simt.mma_sync e4m3(%i, %i, %i, %i) e5m2(%i, %i) (%f, %f, %f, %f)
      : (i32, i32, i32, i32), (i32, i32), (f32, f32, f32, f32)
  simt.store %d#0, %p : f32
  return
}
