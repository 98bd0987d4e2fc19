// An op gets its innermost place, in the scope of that place's file.

// RUN: smalti-opt %s --add-line-info --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s

// CHECK: llvm.mlir.zero : i32 loc("kernel.py":4:5)
// CHECK: llvm.mlir.zero : i64 loc(fused<#llvm.di_lexical_block_file<{{.*}} file = <"helper.py" in "">, discriminator = 0>>["helper.py":20:9])
// CHECK: llvm.return loc("kernel.py":3:1)
// CHECK: } loc(fused<#llvm.di_subprogram<{{.*}}emissionKind = DebugDirectivesOnly
llvm.func @kernel() {
  %0 = llvm.mlir.zero : i32 loc("kernel.py":4:5)
  %1 = llvm.mlir.zero : i64 loc(callsite("helper.py":20:9 at "kernel.py":5:5))
  llvm.return loc(unknown)
} loc("kernel.py":3:1)
