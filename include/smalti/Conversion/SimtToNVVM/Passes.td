// The passes that prepare simt kernels for LLVM's PTX back end.

#ifndef SMALTI_CONVERSION_SIMTTONVVM_PASSES_TD
#define SMALTI_CONVERSION_SIMTTONVVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertSimtToNVVM : Pass<"convert-simt-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Replaces simt ops with NVVM ops and inline PTX";
  let description = [{
    Expects simt kernels in a module with `smalti.arch`. Leaves no op, type or
    attribute of the simt dialect, and calls libdevice for the `math` ops that
    are not single instructions; `arith`, `scf` and the rest stay as they are.
    An op that the architecture lacks is an error.

    An op with a predicate becomes one predicated instruction, not a branch. An
    accumulator becomes a struct, and a tensor map a pointer to a grid constant.
    A function's name is respelled as a PTX identifier.

    ```mlir
    simt.store_shared %v, %address if %owner : i32
    ```

    becomes

    ```mlir
    llvm.inline_asm has_side_effects "@$2 st.shared.b32 [$0], $1;",
        "r,r,b,~{memory}" %address, %v, %owner : (i32, i32, i1) -> ()
    ```
  }];
  let options = [
    Option<"debugWaits", "debug-waits", "bool", "false",
           "Trap in an mbarrier wait that lasts ten seconds">
  ];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def AddLineInfo : Pass<"add-line-info", "::mlir::ModuleOp"> {
  let summary = "Makes source locations reach the PTX as .loc directives";
  let description = [{
    Expects the LLVM dialect. Gives each function a debug scope, and each op the
    innermost place of its call chain, in the scope of that place's file.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // SMALTI_CONVERSION_SIMTTONVVM_PASSES_TD
