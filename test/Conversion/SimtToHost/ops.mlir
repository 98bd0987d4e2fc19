// RUN: smalti-opt %s --convert-simt-to-host | FileCheck %s

// The emulator takes the predicate and gives an address that is safe to read.
// CHECK-LABEL: @smalti.function.predicated_load
// CHECK-SAME: (%[[P:.*]]: !llvm.ptr<1>, %[[ON:.*]]: i1, %[[ELSE:.*]]: vector<4xf32>)
// CHECK: %[[BYTES:.*]] = llvm.mlir.constant(16 : i32)
// CHECK: %[[WORD:.*]] = llvm.zext %[[ON]]
// CHECK: %[[AT:.*]] = llvm.call @smalti.emu.loadGlobal(%{{.*}}, %[[P]], %[[BYTES]], %[[WORD]])
// CHECK: %[[V:.*]] = llvm.load %[[AT]]
// CHECK: llvm.select %[[ON]], %[[V]], %[[ELSE]]
func.func @predicated_load(%p: !llvm.ptr<1>, %on: i1, %else: vector<4xf32>) {
  %v = simt.load %p if %on else %else : vector<4xf32>
  return
}

// A load that may be part of a spin loop lets other threads run.
// CHECK-LABEL: @smalti.function.ordered_load
// CHECK: llvm.call @smalti.emu.pollGlobal
func.func @ordered_load(%p: !llvm.ptr<1>) {
  %v = simt.load %p order acquire : i32
  return
}

// Only a proxy fence matters to the emulator.
// CHECK-LABEL: @smalti.function.fences
// CHECK-NEXT: llvm.call @smalti.emu.asyncFence()
// CHECK-NEXT: return
func.func @fences() {
  simt.memory_fence device
  simt.fence mbarrier_init
  simt.fence async_shared
  return
}

// CHECK-LABEL: @smalti.function.math
// CHECK: llvm.call @pow(
// CHECK: llvm.fpext {{.*}} : f16 to f32
// CHECK: llvm.call @expf(
// CHECK: llvm.fptrunc {{.*}} : f32 to f16
// CHECK: llvm.call @smalti.emu.floatOp(
// CHECK-COUNT-2: llvm.call @sqrtf(
func.func @math(%d: f64, %h: f16, %v: vector<2xf32>) {
  %0 = math.powf %d, %d : f64
  %1 = math.exp %h : f16
  %2 = math.fma %h, %h, %h : f16
  %3 = math.sqrt %v : vector<2xf32>
  return
}
