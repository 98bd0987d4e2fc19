// RUN: smalti-opt %s --split-input-file --convert-simt-to-host | FileCheck %s

// A kernel loads the parameters that it uses. A tensor map stays where it is.
// CHECK-LABEL: func.func @smalti.run.parameters
// CHECK-SAME: (%[[ARRAY:.*]]: !llvm.ptr) {
// CHECK: %[[SLOT:.*]] = llvm.getelementptr %[[ARRAY]][1]
// CHECK: %[[AT:.*]] = llvm.load %[[SLOT]]
// CHECK: %[[N:.*]] = llvm.load %[[AT]] : !llvm.ptr -> i32
// CHECK: %[[SLOT:.*]] = llvm.getelementptr %[[ARRAY]][2]
// CHECK: %[[MAP:.*]] = llvm.load %[[SLOT]]
// CHECK: llvm.call @smalti.emu.tmaStore(%{{[0-9]+}}, %[[MAP]], %[[N]],
func.func @parameters(%base: !llvm.ptr<1>, %n: i32,
    %map: !simt.tensor_map {simt.tensor_map = #simt.tensor_map_spec<base = 0,
        element_bytes = 4, extents = [1], strides = [], box = [8], swizzle = 0>})
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  simt.tma_store %map[%n], %n
  return
}

// -----

// Ops of one line share a site, which is the innermost of a call chain.
// CHECK-LABEL: @smalti.function.sites
// CHECK-DAG: %[[FIRST:.*]] = llvm.mlir.constant(1 : i32)
// CHECK-DAG: %[[SECOND:.*]] = llvm.mlir.constant(8 : i32)
// CHECK: @smalti.emu.warpSync(%[[FIRST]])
// CHECK: @smalti.emu.warpSync(%[[SECOND]])
// CHECK: @smalti.emu.clusterBarrier(%[[FIRST]])
// CHECK: @smalti.sites("\003:a.py\0012:b.py\00")
func.func @sites() {
  simt.warp_sync loc("a.py":3:1)
  simt.warp_sync loc(callsite("b.py":12:1 at "a.py":4:1))
  simt.cluster_barrier loc("a.py":3:9)
  return
}

// -----

// CHECK-LABEL: @smalti.function.accumulator
// CHECK: %[[START:.*]] = llvm.call @smalti.emu.wgmmaBegin
// CHECK: %[[SUM:.*]] = scf.for {{.*}} iter_args(%[[IN:.*]] = %[[START]]) -> (i32)
// CHECK:   %[[OUT:.*]] = llvm.call @smalti.emu.wgmma({{.*}}, %[[IN]],
// CHECK:   scf.yield %[[OUT]] : i32
// CHECK: llvm.call @smalti.emu.wgmmaEnd(%{{.*}}, %[[SUM]],
// CHECK-COUNT-4: llvm.load {{.*}} -> f32
func.func @accumulator(%x: f32, %n: i32, %bits: i64) {
  %start = simt.wgmma_begin %x, %x, %x, %x : !simt.accumulator<4 x f32>
  %sum = scf.for %i = %n to %n step %n iter_args(%in = %start)
      -> !simt.accumulator<4 x f32> : i32 {
    %out = simt.wgmma f16(%bits : i64) f16(%bits) into %in
        : !simt.accumulator<4 x f32>
    scf.yield %out : !simt.accumulator<4 x f32>
  }
  %d:4 = simt.wgmma_end %sum : !simt.accumulator<4 x f32>
  return
}
