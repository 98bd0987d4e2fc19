// Each output of smalti-compile, from a file or from standard input.

// RUN: smalti-compile %s | FileCheck %s --check-prefix=PTX
// RUN: smalti-compile --arch sm_86 < %s | FileCheck %s --check-prefix=OTHER
// RUN: smalti-compile %s --emit simt --locations | FileCheck %s --check-prefix=SIMT
// RUN: smalti-compile %s --emit llvm | FileCheck %s --check-prefix=LLVM
// RUN: smalti-compile %s --emit llvm --host | FileCheck %s --check-prefix=HOST
// RUN: smalti-compile %s --emit metadata | FileCheck %s --check-prefix=JSON
// RUN: smalti-compile %s --emit object | llvm-readobj -h - | FileCheck %s --check-prefix=OBJECT
// RUN: %compile %s --emit cubin -o %t.cubin -v 2>&1 | FileCheck %s --check-prefix=LOG
// RUN: llvm-readobj -h %t.cubin | FileCheck %s --check-prefix=CUBIN
// RUN: %compile %s --emit cubin --arch sm_86 --assemble-for sm_87 -o %t.87 -v 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CARD

// The same input gives the same bytes, also with a BOM and CRLF.
// RUN: %compile %s --emit cubin | cmp - %t.cubin
// RUN: smalti-compile < %s > %t.ptx
// RUN: printf '\357\273\277' > %t.windows && sed 's/$/\r/' %s >> %t.windows
// RUN: smalti-compile < %t.windows | cmp - %t.ptx

// PTX: .target sm_90a
// PTX: .entry fill$2E1(
// OTHER: .target sm_86
// SIMT: simt.store {{.*}} loc(
// LLVM: define ptx_kernel void @"fill$2E1"(
// HOST: target triple = "x86_64
// JSON: {"arch":"sm_90","kernels":[{"cluster":1,"min_blocks":2,"name":"fill.1","parameters":[
// JSON-SAME: {"type":"ptr"},{"type":"i64"},{"type":"f32"},{"grid_extent":1,"type":"i32"},
// JSON-SAME: {"base":0,"box":[8],"element_bytes":4,"extents":[1],"strides":[],"swizzle":32,"type":"tensor_map"}],
// JSON-SAME: "persistent":true,"shared_bytes":64,"symbol":"fill$2E1","threads":96}],"target":"gpu","version":1}
// OBJECT: EM_X86_64
// LOG: Used {{[0-9]+}} registers
// LOG: assemble {{.*}} ms
// CUBIN: EM_CUDA
// CARD: for 'sm_87'
module attributes {smalti.arch = "sm_90"} {
  func.func @fill.1(%p: !llvm.ptr<1>, %n: i64, %x: f32,
      %rows: i32 {simt.grid_extent = 1 : i32},
      %map: !simt.tensor_map {simt.tensor_map = #simt.tensor_map_spec<
          base = 0, element_bytes = 4, extents = [1], strides = [], box = [8],
          swizzle = 32>})
      attributes {simt.kernel = #simt.launch<threads = 96, shared_bytes = 64,
                                             min_blocks = 2, persistent = true>} {
    simt.store %x, %p : f32
    return
  }
}
