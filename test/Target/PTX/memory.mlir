// Loads, stores and atomics, as PTX.

// RUN: smalti-compile %s --arch sm_90 | FileCheck %s --check-prefixes=CHECK,SM90
// RUN: smalti-compile %s --arch sm_80 | FileCheck %s --check-prefixes=CHECK,SM80
// RUN: %assemble %s sm_80 sm_86 sm_89 sm_90 sm_100 sm_120

// CHECK: .extern .shared .align 1024 .b8 __shared[];

// CHECK-LABEL: .entry plain(
// CHECK: .reqntid 128, 1, 1
// CHECK: ld.global.nc.v{{4.b32|2.b64}}
// CHECK: st.global.v{{4.b32|2.b64}} [%rd{{[0-9]+}}+32]
func.func @plain(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>)
    attributes {simt.kernel = #simt.launch<threads = 128>} {
  %v = simt.load %in read_only : vector<8xbf16>
  %p = llvm.getelementptr %out[16] : (!llvm.ptr<1>) -> !llvm.ptr<1>, bf16
  simt.store %v, %p : vector<8xbf16>
  return
}

// A predicate guards the instruction itself.
// CHECK-LABEL: .entry predicated(
// CHECK-NOT: bra
// CHECK: @%p{{[0-9]+}} ld.global.nc.v4.b32
// CHECK: @%p{{[0-9]+}} ld.global.b8
// CHECK: @%p{{[0-9]+}} ld.global.b16
// CHECK: @%p{{[0-9]+}} ld.global.v2.b64
// CHECK: @%p{{[0-9]+}} st.global.v4.b32
// CHECK: @%p{{[0-9]+}} st.global.b8
// CHECK: @%p{{[0-9]+}} st.global.b16
// CHECK: @%p{{[0-9]+}} st.global.v2.b64
// CHECK-NOT: bra
// CHECK: ret;
func.func @predicated(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>, %n: i32, %byte: i8)
    attributes {simt.kernel = #simt.launch<threads = 128>} {
  %thread = simt.special_register thread_x
  %inside = arith.cmpi slt, %thread, %n : i32
  %floats = arith.constant dense<0.0> : vector<4xf32>
  %bytes = arith.constant dense<1> : vector<2xi8>
  %doubles = arith.constant dense<2.0> : vector<2xf64>
  %a = simt.load %in if %inside else %floats read_only : vector<4xf32>
  %b = simt.load %in if %inside else %byte : i8
  %c = simt.load %in if %inside else %bytes : vector<2xi8>
  %d = simt.load %in if %inside else %doubles : vector<2xf64>
  simt.store %a, %out if %inside : vector<4xf32>
  simt.store %b, %out if %inside : i8
  simt.store %c, %out if %inside : vector<2xi8>
  simt.store %d, %out if %inside : vector<2xf64>
  return
}

// CHECK-LABEL: .entry ordered(
// CHECK: ld.acquire.sys.global.b32
// SM90: ld.relaxed.cluster.global.b16
// SM80: ld.relaxed.cta.global.b16
// CHECK: fence.acq_rel.gpu;
// CHECK: st.release.gpu.global.b32
// CHECK: st.relaxed.cta.global.b16
func.func @ordered(%p: !llvm.ptr<1>)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %a = simt.load %p order acquire scope system : i32
  %b = simt.load %p order relaxed scope cluster : f16
  simt.memory_fence device
  simt.store %a, %p order release : i32
  simt.store %b, %p order relaxed scope block : f16
  return
}

// Shared addresses have 32 bits, and constant terms become immediates.
// CHECK-LABEL: .entry shared(
// CHECK: ld.shared.v2.b32 {{.*}}, [%r{{[0-9]+}}+2048];
// CHECK: @%p{{[0-9]+}} st.shared.v2.b32 [%r{{[0-9]+}}+4096],
// CHECK: ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r{{[0-9]+}}}, [%r{{[0-9]+}}+2048];
// CHECK: ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16
// CHECK: st.shared.b32
func.func @shared()
    attributes {simt.kernel = #simt.launch<threads = 32, shared_bytes = 8192>} {
  %c16 = arith.constant 16 : i32
  %c2048 = arith.constant 2048 : i32
  %base = simt.shared_base
  %thread = simt.special_register thread_x
  %offset = arith.muli %thread, %c16 : i32
  %first = arith.addi %base, %offset : i32
  %second = arith.addi %first, %c2048 : i32
  %third = arith.addi %second, %c2048 : i32
  %low = arith.cmpi ult, %thread, %c16 : i32
  %v = simt.load_shared %second : vector<4xf16>
  simt.store_shared %v, %third if %low : vector<4xf16>
  %one = simt.load_matrix %second : i32
  %four:4 = simt.load_matrix %first transpose : i32, i32, i32, i32
  %sum = arith.addi %one, %four#3 : i32
  simt.store_shared %sum, %first : i32
  return
}

// CHECK-LABEL: .entry atomics(
// CHECK: @%p{{[0-9]+}} atom.acq_rel.gpu.global.add.u32
// CHECK: atom.relaxed.gpu.global.min.s32
// CHECK: atom.acquire.sys.global.max.s32
// CHECK: atom.acq_rel.gpu.global.cas.b32
// CHECK: atom.relaxed.gpu.global.exch.b32
// CHECK: red.release.gpu.global.min.u64
// CHECK: red.relaxed.gpu.global.max.u64
// CHECK: red.relaxed.gpu.global.and.b64
// CHECK: red.relaxed.gpu.global.or.b64
// CHECK: red.relaxed.gpu.global.xor.b64
// CHECK: atom.acq_rel.gpu.global.add.f32
// CHECK: red.relaxed.gpu.global.add.f64
// CHECK: red.relaxed.gpu.global.add.noftz.f16
// CHECK: atom.relaxed.gpu.global.cas.b16
// SM90: red.relaxed.gpu.global.add.noftz.bf16
// SM80: atom{{.*}}.cas.b32
func.func @atomics(%p: !llvm.ptr<1>, %i: i32, %l: i64, %f: f32, %d: f64,
                   %h: f16, %b: bf16)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %leader = simt.elect
  %0 = simt.atomic add %p, %i if %leader : i32
  %1 = simt.atomic smin %p, %0 order weak : i32
  %2 = simt.atomic smax %p, %1 order acquire scope system : i32
  %3 = simt.atomic cas %p, %2, %i : i32
  %4 = simt.atomic xchg %p, %3 order relaxed : i32
  %5 = simt.atomic umin %p, %l order release : i64
  %6 = simt.atomic umax %p, %l order relaxed : i64
  %7 = simt.atomic and %p, %l order relaxed : i64
  %8 = simt.atomic or %p, %l order relaxed : i64
  %9 = simt.atomic xor %p, %l order relaxed : i64
  %10 = simt.atomic fadd %p, %f : f32
  %11 = simt.atomic fadd %p, %d order relaxed : f64
  %12 = simt.atomic fadd %p, %h order relaxed : f16
  %13 = simt.atomic cas %p, %h, %h order relaxed : f16
  %14 = simt.atomic fadd %p, %b order relaxed : bf16
  return
}

// What the hardware lacks is a compare-and-swap loop between fences.
// CHECK-LABEL: .entry atomic_loops(
// CHECK: fence.acq_rel.gpu;
// CHECK: atom{{.*}}.cas.b32
// CHECK: fence.acq_rel.gpu;
func.func @atomic_loops(%p: !llvm.ptr<1>, %f: f32, %d: f64, %h: f16, %c: i8,
                        %s: i16)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %leader = simt.elect
  %0 = simt.atomic fmax %p, %f if %leader : f32
  simt.store %0, %p : f32
  %1 = simt.atomic fmin %p, %d scope system : f64
  %2 = simt.atomic fmin %p, %h : f16
  %3 = simt.atomic xchg %p, %h : f16
  %4 = simt.atomic add %p, %c : i8
  %5 = simt.atomic cas %p, %c, %4 : i8
  %6 = simt.atomic smax %p, %s : i16
  %7 = simt.atomic and %p, %s : i16
  return
}
