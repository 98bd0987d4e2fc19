// The pass replaces simt's ops, types and attributes, and nothing else.

// RUN: smalti-opt %s --convert-simt-to-nvvm | FileCheck %s --implicit-check-not=simt.

module attributes {smalti.arch = "sm_90"} {
  // CHECK-LABEL: llvm.func @caf$C3$A9(
  // CHECK-SAME: %arg2: i32, %arg3: !llvm.ptr {llvm.align = 64 : i32, llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant})
  // CHECK-SAME: nvvm.kernel, nvvm.minctasm = 1 : i32, nvvm.reqntid = array<i32: 256, 1, 1>
  // CHECK: nvvm.read.ptx.sreg.tid.x range <i32, 0, 256>
  func.func @"café"(%p: !llvm.ptr<1>, %n: i32,
      %blocks: i32 {simt.grid_extent = 0 : i32},
      %map: !simt.tensor_map {simt.tensor_map = #simt.tensor_map_spec<
          base = 0, element_bytes = 2, extents = [1], strides = [], box = [64],
          swizzle = 0>})
      attributes {simt.kernel = #simt.launch<threads = 256>} {
    %thread = simt.special_register thread_x
    simt.set_registers 40
    return
  }

  // CHECK-LABEL: @guarded(
  // CHECK: llvm.inline_asm has_side_effects "@$2 st.shared.b32 [$0], $1;", "r,r,b,~{memory}" %arg1, %arg0, %arg2
  func.func @guarded(%v: i32, %address: i32, %owner: i1) {
    simt.store_shared %v, %address if %owner : i32
    return
  }

  // CHECK-LABEL: @halves(
  // CHECK: %[[WIDE:.*]] = llvm.fpext %arg0 : f16 to f32
  // CHECK: %[[LOG:.*]] = llvm.call @__nv_logf(%[[WIDE]])
  // CHECK: %[[NARROW:.*]] = llvm.fptrunc %[[LOG]] : f32 to f16
  // CHECK: math.sqrt %[[NARROW]]
  func.func @halves(%x: f16) -> f16 {
    %log = math.log %x : f16
    %root = math.sqrt %log : f16
    return %root : f16
  }

  // CHECK-LABEL: @carried(
  // CHECK: llvm.inline_asm has_side_effects "", "=f,=f,=f,=f,0,1,2,3,~{memory}"
  // CHECK: scf.for {{.*}} -> (!llvm.struct<(f32, f32, f32, f32)>)
  // CHECK: "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {$0, $1, $2, $3}, $8, $9, 1, 1, 1, 0, 0;"
  // CHECK: wgmma.wait_group
  // CHECK: llvm.inline_asm has_side_effects "", "=f,=f,=f,=f,0,1,2,3,~{memory}"
  func.func @carried(%x: f32, %d: i64) -> f32 {
    %first = simt.wgmma_begin %x, %x, %x, %x : !simt.accumulator<4 x f32>
    %last = scf.for %i = %d to %d step %d iter_args(%sums = %first)
        -> !simt.accumulator<4 x f32> : i64 {
      %next = simt.wgmma f16(%d : i64) f16(%d) into %sums
          : !simt.accumulator<4 x f32>
      scf.yield %next : !simt.accumulator<4 x f32>
    }
    simt.wgmma_wait 0
    %sums:4 = simt.wgmma_end %last : !simt.accumulator<4 x f32>
    return %sums#0 : f32
  }
}
