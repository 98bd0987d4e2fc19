// Each failure names its cause, exits with 1 and leaves no output file.

// RUN: rm -rf %t && split-file %s %t && cd %t
// DEFINE: %{fails} = not %compile --arch sm_90 -o out
// RUN: %{fails} missing.mlir 2>&1 | FileCheck %s --check-prefix=MISSING
// RUN: %{fails} syntax.mlir 2>&1 | FileCheck %s --check-prefix=SYNTAX
// RUN: %{fails} empty.mlir 2>&1 | FileCheck %s --check-prefix=EMPTY
// RUN: %{fails} exp.mlir --arch sm_70 2>&1 | FileCheck %s --check-prefix=ARCH
// RUN: %{fails} chain.mlir --arch sm_80 2>&1 | FileCheck %s --check-prefix=CHAIN
// RUN: %{fails} exp.mlir --libdevice missing.bc 2>&1 | FileCheck %s --check-prefix=LIBDEVICE
// RUN: %{fails} exp.mlir --libdevice exp.mlir 2>&1 | FileCheck %s --check-prefix=LIBDEVICE
// RUN: %{fails} exp.mlir --emit cubin --ptxas missing 2>&1 | FileCheck %s --check-prefix=PTXAS
// RUN: %{fails} exp.mlir --emit cubin --assemble-for sm_80 2>&1 | FileCheck %s --check-prefix=OLDER
// RUN: %{fails} exp.mlir --emit cubin --assemble-for=-g 2>&1 | FileCheck %s --check-prefix=CARD
// RUN: %{fails} exp.mlir --host 2>&1 | FileCheck %s --check-prefix=HOST
// RUN: %{fails} fatal.mlir 2>&1 | FileCheck %s --check-prefix=FATAL
// RUN: %python -c "print('module {' * 100000)" | %{fails} 2>&1 | FileCheck %s --check-prefix=DEEP
// RUN: not test -e out
// RUN: %{fails} exp.mlir -o missing/out 2>&1 | FileCheck %s --check-prefix=WRITE

// MISSING: error: cannot read missing.mlir: No such file or directory
// SYNTAX: syntax.mlir:1:{{[0-9]+}}: error: expected
// EMPTY: error: the module holds no kernel
// ARCH: error: unsupported architecture "sm_70"; choose one of sm_80
// CHAIN: helper.py:20:9: error: 'simt.cluster_barrier' op needs sm_90 or later
// CHAIN-NEXT: kernel.py:5:5: note: called from here
// LIBDEVICE: error: cannot read libdevice at
// PTXAS: error: cannot run missing:
// OLDER: ptxas failed:
// CARD: error: cannot assemble for '-g'
// HOST: error: the host target has no PTX
// FATAL: error: LLVM cannot compile the kernel: Cannot select
// DEEP: <stdin>:1:{{[0-9]+}}: error: brackets nest more than 256 deep
// WRITE: error: cannot write missing/out

//--- syntax.mlir
func.func @k(]
//--- empty.mlir
//--- exp.mlir
func.func @k(%p: !llvm.ptr<1>, %x: f32)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %y = math.exp %x : f32
  simt.store %y, %p : f32
  return
}
//--- chain.mlir
func.func @k() attributes {simt.kernel = #simt.launch<threads = 32>} {
  simt.cluster_barrier loc(callsite("helper.py":20:9 at "kernel.py":5:5))
  return
}
//--- fatal.mlir
func.func @k(%p: !llvm.ptr<1>, %x: f32)
    attributes {simt.kernel = #simt.launch<threads = 32>} {
  %y = llvm.intr.sin(%x) : (f32) -> f32
  simt.store %y, %p : f32
  return
}
