// The synchronization, copies and products that every architecture has.

// RUN: smalti-compile %s --arch sm_90 | FileCheck %s --check-prefixes=CHECK,SM90
// RUN: smalti-compile %s --arch sm_80 | FileCheck %s --check-prefixes=CHECK,SM80
// RUN: smalti-compile %s --arch sm_90 --debug-waits | FileCheck %s --check-prefix=DEBUG
// RUN: %assemble %s sm_80 sm_86 sm_89 sm_90 sm_100 sm_120
// RUN: %assemble %s --debug-waits sm_80 sm_90

// CHECK-LABEL: .entry registers(
// CHECK: %tid.y
// CHECK: %ctaid.z
// CHECK: %ntid.x
// CHECK: %nctaid.y
// SM90: %cluster_ctarank
// SM80-NOT: %cluster_ctarank
func.func @registers(%out: !llvm.ptr<1>)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %0 = simt.special_register thread_y
  %1 = simt.special_register block_z
  %2 = simt.special_register block_dim_x
  %3 = simt.special_register grid_dim_y
  %4 = simt.special_register cluster_rank
  %v = vector.from_elements %0, %1, %2, %3 : vector<4xi32>
  simt.store %v, %out order relaxed : vector<4xi32>
  simt.store %4, %out order relaxed : i32
  return
}

// CHECK-LABEL: .entry collectives(
// CHECK: bar.sync 1, 64;
// CHECK: bar.arrive %r{{[0-9]+}}, 128;
// CHECK: bar.warp.sync -1;
// CHECK: shfl.sync.idx.b32 {{.*}}, 1, 31, -1;
// CHECK: shfl.sync.bfly.b32 {{.*}}, 1, 31, -1;
// CHECK: shfl.sync.up.b32 {{.*}}, 1, 0, -1;
// CHECK: shfl.sync.down.b32 {{.*}}, 1, 31, -1;
// SM90: elect.sync
// SM90: fence.proxy.async.shared::cta;
// SM90: fence.proxy.async;
// SM90: fence.mbarrier_init.release.cluster;
// SM80: bar.warp.sync -1;
// SM80: %laneid
// SM80-NOT: fence
func.func @collectives(%out: !llvm.ptr<1>, %id: i32)
    attributes {simt.kernel = #simt.launch<threads = 128>} {
  %c1 = arith.constant 1 : i32
  simt.barrier %c1, 64
  simt.barrier_arrive %id, 128
  simt.warp_sync
  %0 = simt.shuffle idx %id, %c1
  %1 = simt.shuffle xor %0, %c1
  %2 = simt.shuffle up %1, %c1
  %3 = simt.shuffle down %2, %c1
  %leader = simt.elect
  simt.store %3, %out if %leader : i32
  simt.fence async_shared
  simt.fence async_all
  simt.fence mbarrier_init
  return
}

// CHECK-LABEL: .entry ring(
// CHECK: mbarrier.init.shared.b64 [%r{{[0-9]+}}+1024], 33;
// CHECK: cp.async.cg.shared.global [%r{{[0-9]+}}], [%rd{{[0-9]+}}], 16, %r{{[0-9]+}};
// CHECK: cp.async.mbarrier.arrive.noinc.shared.b64
// CHECK: mbarrier.arrive.shared.b64 _,
// CHECK: [[FIRST:WAIT_[0-9]+]]:
// SM90-NEXT: mbarrier.try_wait.parity.shared.b64 %done,
// SM80-NEXT: mbarrier.test_wait.parity.shared.b64 %done,
// CHECK-NEXT: @!%done bra [[FIRST]];
// CHECK-NOT: [[FIRST]]:
// CHECK: ret;
// DEBUG: %globaltimer
// DEBUG: @%late trap;
func.func @ring(%in: !llvm.ptr<1>, %bytes: i32, %parity: i32)
    attributes {simt.kernel = #simt.launch<threads = 32, shared_bytes = 1032>} {
  %c1024 = arith.constant 1024 : i32
  %base = simt.shared_base
  %full = arith.addi %base, %c1024 : i32
  %leader = simt.elect
  simt.mbarrier_init %full, 33 if %leader
  simt.copy_async %base, %in, %bytes
  simt.copy_async_arrive %full
  simt.mbarrier_arrive %full if %leader
  simt.mbarrier_wait %full, %parity
  simt.mbarrier_wait %full, %parity
  return
}

// CHECK-LABEL: .entry products(
// CHECK: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
// CHECK: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
// CHECK: mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32
// CHECK: mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32
// CHECK: mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64
func.func @products(%out: !llvm.ptr<1>, %i: i32, %f: f32, %d: f64)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %0:4 = simt.mma_sync f16(%i, %i, %i, %i) f16(%i, %i) (%f, %f, %f, %f)
      : (i32, i32, i32, i32), (i32, i32), (f32, f32, f32, f32)
  %1:4 = simt.mma_sync bf16(%i, %i, %i, %i) bf16(%i, %i) (%0#0, %0#1, %0#2, %0#3)
      : (i32, i32, i32, i32), (i32, i32), (f32, f32, f32, f32)
  %2:4 = simt.mma_sync tf32(%i, %i, %i, %i) tf32(%i, %i) (%1#0, %1#1, %1#2, %1#3)
      : (i32, i32, i32, i32), (i32, i32), (f32, f32, f32, f32)
  %3:4 = simt.mma_sync s8(%i, %i, %i, %i) u8(%i, %i) (%i, %i, %i, %i)
      : (i32, i32, i32, i32), (i32, i32), (i32, i32, i32, i32)
  %4:2 = simt.mma_sync f64(%d) f64(%d) (%d, %d) : (f64), (f64), (f64, f64)
  simt.store %2#0, %out order relaxed : f32
  simt.store %3#0, %out order relaxed : i32
  simt.store %4#0, %out order relaxed : f64
  return
}
