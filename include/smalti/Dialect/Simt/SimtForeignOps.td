// The simt ops that reach out of a kernel: to print, to fail, and to run code
// that the compiler did not make.

#ifndef SMALTI_DIALECT_SIMT_SIMTFOREIGNOPS_TD
#define SMALTI_DIALECT_SIMT_SIMTFOREIGNOPS_TD

include "smalti/Dialect/Simt/SimtBase.td"

def Simt_Scalar
    : AnyTypeOf<[I1, I8, I16, I32, I64, Simt_Float, Simt_AnyPointer]>;

def Simt_PrintOp : Simt_OrderedOp<"print"> {
  let summary = "Prints up to 32 values in one piece";
  let description = [{
    The format is that of C's `printf`, without `*` and `%n`. An integer
    conversion takes an `i32`, or an `i64` after `l` or `ll`; a floating one
    takes any float; `%s` and `%p` take a generic pointer.

    ```mlir
    simt.print "%d: %.3f\0A"(%thread, %x) : i32, f32
    ```
  }];
  let arguments = (ins StrAttr:$format, Variadic<Simt_Scalar>:$values);
  let assemblyFormat = [{
    $format `(` $values `)` attr-dict (`:` type($values)^)?
  }];
  let hasVerifier = 1;
}

def Simt_AssertOp : Simt_OrderedOp<"assert"> {
  let summary = "Fails the launch unless a condition holds";
  let description = [{
    The report has the message, the thread, and the op's file and line.

    ```mlir
    simt.assert %inside, "the index is out of range"
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
}

def Simt_ExitOp : Simt_OrderedOp<"exit"> {
  let summary = "Ends the thread";
  let description = [{
    It may stand anywhere, also in a function that the kernel calls.

    ```mlir
    simt.exit
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_RaiseOp : Simt_OrderedOp<"raise"> {
  let summary = "Records an exception and ends the thread";
  let description = [{
    The kernel's `simt.exception_record` points to seven `i32`, zero at launch.
    The first thread to raise writes `code`, then its own index and its block's
    along x, y and z. In a kernel with no record, the thread only ends.

    ```mlir
    simt.raise 2
    ```
  }];
  let arguments = (ins ConfinedAttr<I32Attr, [IntPositive]>:$code);
  let assemblyFormat = "$code attr-dict";
}

def Simt_InlinePtxOp : Simt_Op<"inline_ptx", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Runs PTX that the user wrote";
  let description = [{
    `$0` is the first result, and the inputs are numbered after the results.
    Any other `$` is itself. Each has a constraint, with `=` for a result: `b`
    for an `i1`; `h`, `r` and `l` for 16, 32 and 64 bits; `f` and `d` for `f32`
    and `f64` registers; `n` for a constant; or the number of the result whose
    register an input starts in. A `pure` op may be moved, merged or removed.
    The emulator cannot run it.

    ```mlir
    %sum = simt.inline_ptx pure "add.s32 $0, $1, $2;", "=r,r,r"(%a, %b)
        : (i32, i32) -> i32
    ```
  }];
  let arguments = (ins
    StrAttr:$text, StrAttr:$constraints, Variadic<Simt_Scalar>:$inputs,
    UnitAttr:$pure);
  let results = (outs Variadic<Simt_Scalar>:$outputs);
  let assemblyFormat = [{
    (`pure` $pure^)? $text `,` $constraints `(` $inputs `)` attr-dict `:`
    functional-type($inputs, $outputs)
  }];
  let extraClassDeclaration = [{
    /// One for each result and then each input, without "=" and spaces.
    ::llvm::SmallVector<::llvm::StringRef> splitConstraints();
  }];
  let hasVerifier = 1;
}

def Simt_ExternCallOp : Simt_Op<"extern_call", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Calls libdevice, or a function that is linked in later";
  let description = [{
    A name that starts with `__nv_` is libdevice's. Such a function has no
    effect except through a pointer, and the emulator has an equivalent. It
    cannot call any other.

    ```mlir
    %y = simt.extern_call "__nv_erfinvf"(%x) : (f32) -> f32
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<AnyType>:$inputs);
  let results = (outs Optional<AnyType>:$result);
  let assemblyFormat = [{
    $callee `(` $inputs `)` attr-dict `:` functional-type($inputs, results)
  }];
  let extraClassDeclaration = [{
    bool isLibdevice() { return getCallee().starts_with("__nv_"); }
  }];
  let hasVerifier = 1;
}

#endif // SMALTI_DIALECT_SIMT_SIMTFOREIGNOPS_TD
