// The simt ops for the tensor cores.

#ifndef SMALTI_DIALECT_SIMT_SIMTMMAOPS_TD
#define SMALTI_DIALECT_SIMT_SIMTMMAOPS_TD

include "smalti/Dialect/Simt/SimtBase.td"

def Simt_MmaSyncOp : Simt_OrderedOp<"mma_sync", [AttrSizedOperandSegments]> {
  let summary = "A warp's matrix product, D = A B + C";
  let description = [{
    The shape is 16 x 8 with 32 bytes of K: four i32 of A, two of B, and four
    f32 of C, or four i32 for integers. `f64` is 8 x 8 x 4, with one, one and
    two f64. Registers hold the elements as PTX's `mma.sync` does, with A by
    rows and B by columns. fp8 needs sm_89.

    ```mlir
    %d:4 = simt.mma_sync f16(%a0, %a1, %a2, %a3) f16(%b0, %b1)
        (%c0, %c1, %c2, %c3)
        : (i32, i32, i32, i32), (i32, i32), (f32, f32, f32, f32)
    ```
  }];
  let arguments = (ins
    Variadic<AnyTypeOf<[I32, F64]>>:$a,
    Variadic<AnyTypeOf<[I32, F64]>>:$b,
    Variadic<AnyTypeOf<[I32, F32, F64]>>:$c,
    Simt_MmaType:$a_type, Simt_MmaType:$b_type);
  let results = (outs Variadic<AnyType>:$d);
  let assemblyFormat = [{
    $a_type `(` $a `)` $b_type `(` $b `)` ` ` `(` $c `)` attr-dict `:`
    `(` type($a) `)` `,` `(` type($b) `)` `,` `(` type($c) `)`
    `` custom<SameTypes>(ref(type($c)), type($d))
  }];
  let hasVerifier = 1;
}

def Simt_WgmmaBeginOp : Simt_OrderedOp<"wgmma_begin", [
    RangedTypesMatchWith<"the values fill the accumulator", "result", "values",
        "::llvm::cast<AccumulatorType>($_self).getRegisterTypes()">]> {
  let summary = "Makes an accumulator from scalars";
  let description = [{
    The values are in their registers before the next `simt.wgmma_fence`.

    ```mlir
    %acc = simt.wgmma_begin %c0, %c1, %c2, %c3 : !simt.accumulator<4 x f32>
    ```
  }];
  let arguments = (ins Variadic<AnyTypeOf<[F32, I32]>>:$values);
  let results = (outs Simt_AccumulatorType:$result);
  let assemblyFormat = "$values attr-dict `:` qualified(type($result))";
}

def Simt_PinOp : Simt_OrderedOp<"pin"> {
  let summary = "Keeps the computation of values above this point";
  let description = [{
    Gives back its operands. A wgmma's A registers pass through it ahead of the
    `simt.wgmma_fence`, so that no optimization computes them after the fence.

    ```mlir
    %pinned:2 = simt.pin %a0, %a1 : i32, i32
    ```
  }];
  let arguments = (ins Variadic<AnyTypeOf<[F32, I32]>>:$values);
  let results = (outs Variadic<AnyType>:$pinned);
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$values), [{
    build($_builder, $_state, values.getTypes(), values);
  }]>];
  let assemblyFormat = [{
    $values attr-dict `:` type($values)
    `` custom<SameTypes>(ref(type($values)), type($pinned))
  }];
  let hasVerifier = 1;
}

def Simt_WgmmaFenceOp : Simt_OrderedOp<"wgmma_fence"> {
  let summary = "Orders register writes before the wgmma ops that follow";
  let description = [{
    The whole warpgroup runs it before its first wgmma, and after anything else
    has written an accumulator or A's registers.

    ```mlir
    simt.wgmma_fence
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_WgmmaOp : Simt_OrderedOp<"wgmma", [
    AttrSizedOperandSegments,
    OptionalTypesMatchWith<"the accumulator keeps its type", "result",
                           "accumulator", "$_self">]> {
  let summary = "Starts a warpgroup's matrix product";
  let description = [{
    Adds A B to the accumulator, or to zero if there is none. M is 64, N is
    twice the accumulator's registers, and K is 32 bytes. `b` is the hardware's
    descriptor of shared memory; `a` is one too, or four i32. Only 16-bit types
    in shared memory can be transposed, that is, have M or N contiguous.
    Needs sm_90 exactly.

    ```mlir
    %next = simt.wgmma bf16(%a : i64) bf16(%b) into %acc transpose_b
        : !simt.accumulator<128 x f32>
    ```
  }];
  let arguments = (ins
    Optional<Simt_AccumulatorType>:$accumulator,
    Variadic<AnyTypeOf<[I32, I64]>>:$a, I64:$b,
    Simt_MmaType:$a_type, Simt_MmaType:$b_type,
    UnitAttr:$transpose_a, UnitAttr:$transpose_b);
  let results = (outs Simt_AccumulatorType:$result);
  let assemblyFormat = [{
    $a_type `(` $a `:` type($a) `)` $b_type `(` $b `)` (`into` $accumulator^)?
    oilist(`transpose_a` $transpose_a | `transpose_b` $transpose_b)
    attr-dict `:` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Simt_WgmmaCommitOp : Simt_OrderedOp<"wgmma_commit"> {
  let summary = "Closes a group of wgmma ops";
  let description = [{
    The group holds the warpgroup's products since the last commit.

    ```mlir
    simt.wgmma_commit
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_WgmmaWaitOp : Simt_OrderedOp<"wgmma_wait"> {
  let summary = "Waits for groups of wgmma ops";
  let description = [{
    At most the latest `pending` groups are still running afterwards.

    The assembler moves a wait up past arithmetic unless it is `anchored`.

    ```mlir
    simt.wgmma_wait 1
    ```
  }];
  let arguments = (ins
    ConfinedAttr<I32Attr, [IntNonNegative, IntMaxValue<7>]>:$pending,
    UnitAttr:$anchored);
  let assemblyFormat = "$pending (`anchored` $anchored^)? attr-dict";
}

def Simt_WgmmaEndOp : Simt_OrderedOp<"wgmma_end", [
    RangedTypesMatchWith<"the values fill the accumulator", "accumulator",
        "values", "::llvm::cast<AccumulatorType>($_self).getRegisterTypes()">]> {
  let summary = "Reads an accumulator as scalars";
  let description = [{
    A `simt.wgmma_wait` must have retired every product into it.

    ```mlir
    %d:4 = simt.wgmma_end %acc : !simt.accumulator<4 x f32>
    ```
  }];
  let arguments = (ins Simt_AccumulatorType:$accumulator);
  let results = (outs Variadic<AnyTypeOf<[F32, I32]>>:$values);
  let builders = [OpBuilder<(ins "::mlir::Value":$accumulator), [{
    auto type = ::llvm::cast<AccumulatorType>(accumulator.getType());
    build($_builder, $_state, type.getRegisterTypes(), accumulator);
  }]>];
  let assemblyFormat = [{
    $accumulator attr-dict `:` qualified(type($accumulator))
  }];
}

#endif // SMALTI_DIALECT_SIMT_SIMTMMAOPS_TD
