// Any name of a kernel or a file stays text, and lines reach the PTX.

// RUN: %compile %s --arch sm_90 | FileCheck %s
// RUN: %assemble %s sm_90

#launch = #simt.launch<threads = 32>

// CHECK: .entry gr$C3$B6$C3$9Fe(
// CHECK: .loc [[HELPER:[0-9]]] 20 9
// CHECK: .loc [[KERNEL:[0-9]]] 6 5
func.func @"größe"(%p: !llvm.ptr<1>, %x: f32) attributes {simt.kernel = #launch} {
  simt.store %x, %p : f32 loc(callsite("größe.py":20:9 at "a\22\0A\\.py":5:5))
  return loc("a\22\0A\\.py":6:5)
} loc("a\22\0A\\.py":3:1)

// CHECK: .entry k$28$29$7B$7D$0A$24(
func.func @"k(){}\0A$"() attributes {simt.kernel = #launch} { return }
// CHECK: .entry $31st(
func.func @"1st"() attributes {simt.kernel = #launch} { return }
// CHECK: .entry $5F(
func.func @_() attributes {simt.kernel = #launch} { return }
// CHECK: .entry $57ARP_SZ(
func.func @WARP_SZ() attributes {simt.kernel = #launch} { return }
// CHECK: .entry add(
func.func @add() attributes {simt.kernel = #launch} { return }

// CHECK: .entry $5F_nv_expf(
func.func @__nv_expf(%p: !llvm.ptr<1>, %x: f32) attributes {simt.kernel = #launch} {
  %y = func.call @"my helper"(%x) : (f32) -> f32
  simt.store %y, %p : f32
  return
}

func.func @"my helper"(%x: f32) -> f32 {
  %y = math.exp %x : f32
  return %y : f32
}

// CHECK-DAG: .file [[KERNEL]] "a???.py"
// CHECK-DAG: .file [[HELPER]] "gr\303\266\303\237e.py"
