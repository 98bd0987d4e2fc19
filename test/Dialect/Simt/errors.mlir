// What the verifiers refuse.

// RUN: smalti-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a block has 1 to 1024 threads, not 2048}}
#launch = #simt.launch<threads = 2048>

// -----

// expected-error @+1 {{at most 232448 bytes of shared memory}}
#launch = #simt.launch<threads = 32, shared_bytes = 300000>

// -----

// expected-error @+1 {{a multiple of 4 registers, up to 128, not 6}}
!sums = !simt.accumulator<6 x f32>

// -----

// expected-error @+1 {{holds f32 or i32}}
!sums = !simt.accumulator<8 x f16>

// -----

// expected-error @+1 {{no wider than the swizzle, not 128}}
#map = #simt.tensor_map_spec<base = 0, element_bytes = 2, extents = [1], strides = [], box = [64], swizzle = 64>

// -----

// expected-error @+1 {{as many extents and one stride less}}
#map = #simt.tensor_map_spec<base = 0, element_bytes = 2, extents = [1], strides = [1], box = [64], swizzle = 0>

// -----

// expected-error @+1 {{a kernel has a body and no results}}
func.func private @f() attributes {simt.kernel = #simt.launch<threads = 32>}

// -----

// expected-error @+1 {{parameter 0 has the type 'i1'}}
func.func @f(%flag: i1) attributes {simt.kernel = #simt.launch<threads = 32>} {
  return
}

// -----

// expected-error @+1 {{parameter 1 follows a hidden parameter}}
func.func @f(%x: i32 {simt.grid_extent = 0 : i32}, %n: i32)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  return
}

// -----

// expected-error @+1 {{is 0, 1 or 2 on an i32 parameter}}
func.func private @f(i32 {simt.grid_extent = 3 : i32})

// -----

// expected-error @+1 {{parameter 7, is not an i32 or i64}}
func.func private @f(!llvm.ptr<1>, !simt.tensor_map {simt.tensor_map =
    #simt.tensor_map_spec<base = 0, element_bytes = 2, extents = [7], strides = [], box = [64], swizzle = 0>})

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %map: !simt.tensor_map {simt.tensor_map =
    #simt.tensor_map_spec<base = 0, element_bytes = 2, extents = [1], strides = [], box = [64], swizzle = 0>}) {
  // expected-error @+1 {{has 2 coordinates for a map of rank 1}}
  simt.tma_store %map[%n, %n], %n
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>) {
  // expected-error @+1 {{1, 2, 4, 8 or 16 bytes}}
  %v = simt.load %p : vector<3xf32>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>) {
  // expected-error @+1 {{cannot have the order release}}
  %v = simt.load %p order release : f32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>) {
  // expected-error @+1 {{must be weak to be read-only}}
  %v = simt.load %p order acquire read_only : f32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %v: f32) {
  // expected-error @+1 {{cannot have the order acq_rel}}
  simt.store %v, %p order acq_rel : f32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %v: i32) {
  // expected-error @+1 {{an expected value if and only if it is a cas}}
  %old = simt.atomic cas %p, %v : i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %v: f32) {
  // expected-error @+1 {{add does not apply to 'f32'}}
  %old = simt.atomic add %p, %v : f32
  return
}

// -----

func.func @f(%address: i32) {
  // expected-error @+1 {{moves 1, 2 or 4 matrices, not 3}}
  %m:3 = simt.load_matrix %address : i32, i32, i32
  return
}

// -----

func.func @f(%id: i32) {
  // expected-error @+1 {{whole warps, not 48 threads}}
  simt.barrier %id, 48
  return
}

// -----

func.func @f() {
  %id = arith.constant 16 : i32
  // expected-error @+1 {{needs an id from 0 to 15, not 16}}
  simt.barrier_arrive %id, 64
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{a multiple of 8 from 24 to 256, not 100}}
  simt.set_registers 100
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{fma takes 3 operands, not 2}}
  %y = simt.float_op fma %x, %x : f32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{exp has no directed rounding}}
  %y = simt.float_op exp %x rounding up : f32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{must give 'i8'}}
  %y = simt.encode_float e4m3 %x : f32 -> f32
  return
}

// -----

func.func @f(%x: i8) {
  // expected-error @+1 {{decodes only e4m3 and e5m2}}
  %y = simt.decode_float s8 %x : i8 -> f16
  return
}

// -----

func.func @f(%i: i32, %f: f32) {
  // expected-error @+1 {{takes 4 and 2 'i32' of A and B}}
  %d = simt.mma_sync f16(%i) f16(%i) (%f) : (i32), (i32), (f32)
  return
}

// -----

func.func @f(%d: i64) {
  // expected-error @+1 {{cannot multiply f16 by bf16}}
  %sums = simt.wgmma f16(%d : i64) bf16(%d) : !simt.accumulator<4 x f32>
  return
}

// -----

func.func @f(%d: i64) {
  // expected-error @+1 {{sums s8 in 'i32', not 'f32'}}
  %sums = simt.wgmma s8(%d : i64) s8(%d) : !simt.accumulator<4 x f32>
  return
}

// -----

func.func @f(%d: i64) {
  // expected-error @+1 {{transposes only 16-bit types}}
  %sums = simt.wgmma tf32(%d : i64) tf32(%d) transpose_b
      : !simt.accumulator<4 x f32>
  return
}

// -----

func.func @f(%i: i32, %d: i64) {
  // expected-error @+1 {{one i64 descriptor or four i32}}
  %sums = simt.wgmma f16(%i : i32) f16(%d) : !simt.accumulator<4 x f32>
  return
}

// -----

func.func @f(%d: i64) {
  // expected-error @+1 {{a multiple of 16, not 40}}
  %sums = simt.wgmma u8(%d : i64) s8(%d) : !simt.accumulator<20 x i32>
  return
}
