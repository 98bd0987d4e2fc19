// The pass that turns simt ops into calls to the emulator.

#ifndef SMALTI_CONVERSION_SIMTTOHOST_PASSES_TD
#define SMALTI_CONVERSION_SIMTTOHOST_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertSimtToHost : Pass<"convert-simt-to-host", "::mlir::ModuleOp"> {
  let summary = "Replaces simt ops with calls to the emulator";
  let description = [{
    Expects simt kernels. Leaves no op or type of the simt dialect, and no math
    op that libm computes; `arith`, `scf` and the rest stay as they are.

    A hardware op calls the emulator's function of its name. The first argument
    is the op's source line, as an offset into the string `@smalti.sites`. A
    load or store asks the emulator for the address and then makes the access.
    An accumulator becomes an `i32` handle and a tensor map a pointer. A kernel
    `@k` becomes `@smalti.run.k`, which takes the launch's array of pointers to
    its parameters.

    ```mlir
    %v = simt.load_shared %address : f32
    ```

    becomes

    ```mlir
    %p = llvm.call @smalti.emu.loadShared(%site, %address, %c4)
        : (i32, i32, i32) -> !llvm.ptr
    %v = llvm.load %p : !llvm.ptr -> f32
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // SMALTI_CONVERSION_SIMTTOHOST_PASSES_TD
