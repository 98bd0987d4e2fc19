// The user's PTX, external functions, and functions for others to call.

// RUN: split-file %s %t
// RUN: smalti-compile %t/inline.mlir --arch sm_90 | FileCheck %s --check-prefix=INLINE
// RUN: %assemble %t/inline.mlir sm_90
// RUN: not smalti-compile %t/inline.mlir --arch sm_90 --emit object 2>&1 | FileCheck %s --check-prefix=EMULATED
// RUN: not %compile %t/wrong.mlir --arch sm_90 --emit cubin 2>&1 | FileCheck %s --check-prefix=WRONG
// RUN: smalti-compile %t/linked.mlir --arch sm_90 | FileCheck %s --check-prefix=LINKED
// RUN: %compile %t/linked.mlir --arch sm_90 --emit cubin -o %t/linked.cubin

//--- inline.mlir
// INLINE: {bra $skip; $skip: add.s32 %r{{[0-9]+}}, %r{{[0-9]+}}, 7; mov.b16 %rs{{[0-9]+}}, %rs{{[0-9]+}};}
// INLINE-NOT: unused
// EMULATED: error: the emulator cannot run inline PTX
func.func @kernel(%out: !llvm.ptr<1>, %n: i32, %x: bf16)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %c7 = arith.constant 7 : i32
  %r:2 = simt.inline_ptx "{bra $skip; $skip: add.s32 $0, $0, $3; mov.b16 $1, $4;}",
      "=r, =h, 0, n, h"(%n, %c7, %x) : (i32, i32, bf16) -> (i32, f16)
  %unused = simt.inline_ptx pure "unused $0;", "=r"() : () -> i32
  simt.store %r#0, %out : i32
  simt.store %r#1, %out : f16
  return
}

//--- wrong.mlir
// WRONG: user.py:12:4: error:
// WRONG: '.frobnicate'
func.func @kernel() attributes {simt.kernel = #simt.launch<threads = 0>} {
  simt.inline_ptx "membar.gl;", ""() : () -> () loc("user.py":11:4)
  simt.inline_ptx "membar.frobnicate;", ""() : () -> () loc("user.py":12:4)
  simt.inline_ptx "membar.sys;", ""() : () -> () loc("user.py":13:4)
  return
}

//--- linked.mlir
// LINKED: .extern .func (.param .b32 func_retval0) helper
// LINKED: .visible .func (.param .b32 func_retval0) __entry(
func.func private @helper(%x: f32) -> f32 attributes {no_inline} {
  %y = simt.extern_call "helper"(%x) : (f32) -> f32
  return %y : f32
}
func.func @__entry(%x: f32) -> f32 attributes {simt.export} {
  %y = call @helper(%x) : (f32) -> f32
  return %y : f32
}
