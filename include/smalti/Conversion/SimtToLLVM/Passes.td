// The last MLIR pass, which the GPU and the emulator share.

#ifndef SMALTI_CONVERSION_SIMTTOLLVM_PASSES_TD
#define SMALTI_CONVERSION_SIMTTOLLVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertSimtToLLVM : Pass<"convert-simt-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lowers the upstream ops of simt kernels to the LLVM dialect";
  let description = [{
    Expects that a target's pass has replaced the `simt` ops and types, and the
    `math` ops that need a library. Converts `func`, `scf`, `cf`, `arith`,
    `vector`, `ub` and the `math` ops that are single instructions. Leaves only
    the `llvm` and `nvvm` dialects; any other op is an error.

    ```mlir
    %sum = math.fma %a, %b, %c : f32
    ```

    becomes

    ```mlir
    %sum = llvm.intr.fma(%a, %b, %c) : (f32, f32, f32) -> f32
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::LLVM::LLVMDialect"
  ];
}

#endif // SMALTI_CONVERSION_SIMTTOLLVM_PASSES_TD
