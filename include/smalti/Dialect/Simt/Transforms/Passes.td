// The passes that prepare thread code for both targets, in their order.

#ifndef SMALTI_DIALECT_SIMT_TRANSFORMS_PASSES_TD
#define SMALTI_DIALECT_SIMT_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def PlaceArrays : Pass<"simt-place-arrays", "::mlir::ModuleOp"> {
  let summary = "Gives shared arrays and constant data a global each";
  let description = [{
    Runs before inlining, which would otherwise make several arrays of one.
    Equal data are kept once, in constant memory until its 64 KiB are full and
    then in global memory. Too much static shared memory is an error.

    ```mlir
    %tile = simt.shared_array 1024 align 16
    ```

    becomes

    ```mlir
    %0 = llvm.mlir.addressof @__shared_array : !llvm.ptr<3>
    %tile = llvm.addrspacecast %0 : !llvm.ptr<3> to !llvm.ptr
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def RecordExceptions : Pass<"simt-record-exceptions", "::mlir::ModuleOp"> {
  let summary = "Makes simt.raise write the kernel's exception record";
  let description = [{
    Every private function that may raise gets the record as a last parameter.
    A raise becomes a compare-and-swap of the code, stores by the thread that
    won it, and `simt.exit`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def Expand : Pass<"simt-expand", "::mlir::func::FuncOp"> {
  let summary = "Spells out Python's indexing and division";
  let description = [{
    Replaces `simt.index`, `simt.floor_div` and `simt.floor_mod` with
    arithmetic, and `simt.local_array` with a variable of the function.

    ```mlir
    %q = simt.floor_div %i, %c8 : i64
    ```

    becomes

    ```mlir
    %q = arith.shrsi %i, %c3 : i64
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect"
  ];
}

#endif // SMALTI_DIALECT_SIMT_TRANSFORMS_PASSES_TD
