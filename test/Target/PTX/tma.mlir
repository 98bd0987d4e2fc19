// TMA, clusters and the other ops that sm_90 brought and later cards kept.

// RUN: smalti-compile %s --arch sm_90 | FileCheck %s
// RUN: %assemble %s sm_90 sm_100 sm_120

// CHECK: .target sm_90a
// CHECK-LABEL: .entry copy(
// CHECK: .param .align 64 .b8 copy_param_4[128]
// CHECK-DAG: .reqnctapercluster 2, 1, 1
// CHECK-DAG: .minnctapersm 1
// CHECK-NOT: .local
// CHECK: cvta.param.u64
// CHECK: setmaxnreg.dec.sync.aligned.u32 40;
// CHECK: prefetch.tensormap
// CHECK: barrier.cluster.arrive;
// CHECK: barrier.cluster.wait;
// CHECK: @%p{{[0-9]+}} mbarrier.arrive.expect_tx.shared.b64 _,
// CHECK: @%p{{[0-9]+}} cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [
// CHECK: cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster
// CHECK: mapa.shared::cluster.u32 [[REMOTE:%r[0-9]+]],
// CHECK: mbarrier.arrive.shared::cluster.b64 _, [[[REMOTE]]];
// CHECK: mbarrier.arrive.expect_tx.shared::cluster.b64 _, [[[REMOTE]]],
// CHECK: stmatrix.sync.aligned.m8n8.x1.shared.b16
// CHECK: stmatrix.sync.aligned.m8n8.x4.trans.shared.b16
// CHECK: cp.async.bulk.tensor.2d.global.shared::cta.bulk_group
// CHECK: cp.async.bulk.commit_group;
// CHECK: cp.async.bulk.wait_group.read 1;
// CHECK: cp.async.bulk.wait_group 0;
func.func @copy(%p: !llvm.ptr<1>, %rows: i32, %columns: i32, %stride: i32,
    %matrix: !simt.tensor_map {simt.tensor_map = #simt.tensor_map_spec<
        base = 0, element_bytes = 2, extents = [2, 1], strides = [3],
        box = [64, 8], swizzle = 128>},
    %row: !simt.tensor_map {simt.tensor_map = #simt.tensor_map_spec<
        base = 0, element_bytes = 2, extents = [2], strides = [],
        box = [64], swizzle = 0>})
    attributes {simt.kernel = #simt.launch<threads = 128, shared_bytes = 1032,
                                           cluster = 2>} {
  %c0 = arith.constant 0 : i32
  %c1024 = arith.constant 1024 : i32
  %both = arith.constant 3 : i16
  %base = simt.shared_base
  %full = arith.addi %base, %c1024 : i32
  simt.set_registers 40
  simt.tma_prefetch_map %matrix
  simt.cluster_barrier
  %leader = simt.elect
  simt.mbarrier_arrive %full expect %c1024 if %leader
  simt.tma_load %matrix[%c0, %rows], %base, %full if %leader
  simt.tma_load %row[%c0], %base, %full multicast %both if %leader
  simt.mbarrier_arrive %full rank %c0
  simt.mbarrier_arrive %full expect %c1024 rank %c0
  simt.store_matrix %base, %rows
  simt.store_matrix %base, %rows, %columns, %stride, %c0 transpose
  simt.tma_store %matrix[%c0, %rows], %base if %leader
  simt.tma_commit
  simt.tma_wait 1 read_only
  simt.tma_wait 0
  return
}
