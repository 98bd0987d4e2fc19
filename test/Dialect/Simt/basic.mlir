// Every op parses and prints, in its own form and in the generic one.

// RUN: smalti-opt %s | smalti-opt | FileCheck %s
// RUN: smalti-opt %s --mlir-print-op-generic | smalti-opt | FileCheck %s

// CHECK-LABEL: @kernel(
// CHECK-SAME: {simt.grid_extent = 1 : i32}
// CHECK-SAME: #simt.tensor_map_spec<base = 0, element_bytes = 2, extents = [1], strides = [], box = [64], swizzle = 128>
// CHECK-SAME: #simt.launch<threads = 384, shared_bytes = 1024, cluster = 2, min_blocks = 1, persistent = true>
func.func @kernel(%p: !llvm.ptr<1>, %n: i32,
    %rows: i32 {simt.grid_extent = 1 : i32},
    %map: !simt.tensor_map {simt.tensor_map = #simt.tensor_map_spec<
        base = 0, element_bytes = 2, extents = [1], strides = [], box = [64],
        swizzle = 128>})
    attributes {simt.kernel = #simt.launch<threads = 384, shared_bytes = 1024,
                cluster = 2, min_blocks = 1, persistent = true>} {
  return
}

// CHECK-LABEL: @threads(
func.func @threads(%arg0: i32) {
  // CHECK-NEXT: simt.special_register grid_dim_z
  %0 = simt.special_register grid_dim_z
  // CHECK-NEXT: simt.set_registers 240 increase
  simt.set_registers 240 increase
  // CHECK-NEXT: simt.barrier %arg0, 256
  simt.barrier %arg0, 256
  // CHECK-NEXT: simt.barrier_arrive %arg0, 64
  simt.barrier_arrive %arg0, 64
  // CHECK-NEXT: simt.warp_sync
  simt.warp_sync
  // CHECK-NEXT: simt.cluster_barrier
  simt.cluster_barrier
  // CHECK-NEXT: simt.fence mbarrier_init
  simt.fence mbarrier_init
  // CHECK-NEXT: simt.memory_fence system
  simt.memory_fence system
  // CHECK-NEXT: simt.shuffle down %0, %arg0
  %1 = simt.shuffle down %0, %arg0
  // CHECK-NEXT: simt.elect
  %2 = simt.elect
  return
}

// CHECK-LABEL: @floats(
func.func @floats(%arg0: f32, %arg1: tensor<8xf16>, %arg2: vector<2xf32>) {
  // CHECK-NEXT: simt.float_op add %arg0, %arg0 rounding down flush : f32
  %0 = simt.float_op add %arg0, %arg0 flush rounding down : f32
  // CHECK-NEXT: simt.float_op exp2 %arg1 : tensor<8xf16>
  %1 = simt.float_op exp2 %arg1 : tensor<8xf16>
  // CHECK-NEXT: simt.encode_float e4m3 %arg2 : vector<2xf32> -> vector<2xi8>
  %2 = simt.encode_float e4m3 %arg2 : vector<2xf32> -> vector<2xi8>
  // CHECK-NEXT: simt.decode_float e5m2 %2 : vector<2xi8> -> vector<2xf16>
  %3 = simt.decode_float e5m2 %2 : vector<2xi8> -> vector<2xf16>
  return
}

// CHECK-LABEL: @memory(
func.func @memory(%arg0: !llvm.ptr<1>, %arg1: i32, %arg2: i1) {
  // CHECK-NEXT: simt.load %arg0 if %arg2 else %arg1 read_only : i32
  %0 = simt.load %arg0 if %arg2 else %arg1 read_only : i32
  // CHECK-NEXT: simt.store %0, %arg0 if %arg2 order release scope block : i32
  simt.store %0, %arg0 if %arg2 order release scope block : i32
  // CHECK-NEXT: simt.atomic cas %arg0, %0, %arg1 if %arg2 order relaxed : i32
  %1 = simt.atomic cas %arg0, %0, %arg1 if %arg2 order relaxed : i32
  // CHECK-NEXT: simt.shared_base
  %2 = simt.shared_base
  // CHECK-NEXT: simt.load_shared %2 : vector<8xbf16>
  %3 = simt.load_shared %2 : vector<8xbf16>
  // CHECK-NEXT: simt.store_shared %3, %2 if %arg2 : vector<8xbf16>
  simt.store_shared %3, %2 if %arg2 : vector<8xbf16>
  // CHECK-NEXT: simt.load_matrix %2 transpose : i32, i32
  %4:2 = simt.load_matrix %2 transpose : i32, i32
  // CHECK-NEXT: simt.store_matrix %2, %4#0, %4#1
  simt.store_matrix %2, %4#0, %4#1
  return
}

// CHECK-LABEL: @copies(
func.func @copies(%arg0: !simt.tensor_map, %arg1: i32, %arg2: i1, %arg3: i16,
                  %arg4: !llvm.ptr<1>) {
  // CHECK-NEXT: simt.mbarrier_init %arg1, 8 if %arg2
  simt.mbarrier_init %arg1, 8 if %arg2
  // CHECK-NEXT: simt.mbarrier_arrive %arg1 expect %arg1 rank %arg1 if %arg2
  simt.mbarrier_arrive %arg1 expect %arg1 rank %arg1 if %arg2
  // CHECK-NEXT: simt.mbarrier_wait %arg1, %arg1
  simt.mbarrier_wait %arg1, %arg1
  // CHECK-NEXT: simt.tma_load %arg0[%arg1, %arg1], %arg1, %arg1 multicast %arg3 if %arg2
  simt.tma_load %arg0[%arg1, %arg1], %arg1, %arg1 multicast %arg3 if %arg2
  // CHECK-NEXT: simt.tma_store %arg0[%arg1], %arg1
  simt.tma_store %arg0[%arg1], %arg1
  // CHECK-NEXT: simt.tma_commit
  simt.tma_commit
  // CHECK-NEXT: simt.tma_wait 1 read_only
  simt.tma_wait 1 read_only
  // CHECK-NEXT: simt.tma_prefetch_map %arg0
  simt.tma_prefetch_map %arg0
  // CHECK-NEXT: simt.copy_async %arg1, %arg4, %arg1
  simt.copy_async %arg1, %arg4, %arg1
  // CHECK-NEXT: simt.copy_async_arrive %arg1
  simt.copy_async_arrive %arg1
  return
}

// CHECK-LABEL: @products(
func.func @products(%arg0: f64, %arg1: f32, %arg2: i32, %arg3: i64) {
  // CHECK-NEXT: %0:2 = simt.mma_sync f64(%arg0) f64(%arg0) (%arg0, %arg0) : (f64), (f64), (f64, f64)
  %0:2 = simt.mma_sync f64(%arg0) f64(%arg0) (%arg0, %arg0)
      : (f64), (f64), (f64, f64)
  // CHECK-NEXT: simt.wgmma_begin %arg1, %arg1, %arg1, %arg1 : !simt.accumulator<4 x f32>
  %1 = simt.wgmma_begin %arg1, %arg1, %arg1, %arg1 : !simt.accumulator<4 x f32>
  // CHECK-NEXT: %2:2 = simt.pin %arg2, %arg1 : i32, f32
  %2:2 = simt.pin %arg2, %arg1 : i32, f32
  // CHECK-NEXT: simt.wgmma_fence
  simt.wgmma_fence
  // CHECK-NEXT: simt.wgmma f16(%arg3 : i64) f16(%arg3) into %1 transpose_a transpose_b : !simt.accumulator<4 x f32>
  %3 = simt.wgmma f16(%arg3 : i64) f16(%arg3) into %1 transpose_a transpose_b
      : !simt.accumulator<4 x f32>
  // CHECK-NEXT: simt.wgmma_commit
  simt.wgmma_commit
  // CHECK-NEXT: simt.wgmma_wait 0
  simt.wgmma_wait 0
  // CHECK-NEXT: %4:4 = simt.wgmma_end %3 : !simt.accumulator<4 x f32>
  %4:4 = simt.wgmma_end %3 : !simt.accumulator<4 x f32>
  return
}
