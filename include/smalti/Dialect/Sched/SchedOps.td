// The sched ops that move and multiply tiles. Those on channels and roles are
// in SchedChannelOps.td.

#ifndef SMALTI_DIALECT_SCHED_SCHEDOPS_TD
#define SMALTI_DIALECT_SCHED_SCHEDOPS_TD

include "smalti/Dialect/Sched/SchedBase.td"
include "smalti/Dialect/Sched/SchedChannelOps.td"

def Sched_ConvertLayoutOp : Sched_Op<"convert_layout",
    [Pure, SameOperandsAndResultShape, SameOperandsAndResultElementType,
     Sched_Scratch]> {
  let summary = "The same tile in another layout";
  let description = [{
    It becomes a renaming of registers, shuffles, or a trip through shared
    memory. With `from_owners`, only the first of the threads that hold an
    element has its value, as after an atomic.

    ```mlir
    %b = sched.convert_layout %a : tensor<64xf32, #a> to tensor<64xf32, #b>
    ```
  }];
  let arguments = (ins Sched_Tile:$source, UnitAttr:$from_owners,
                       OptionalAttr<I32Attr>:$offset);
  let results = (outs Sched_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
}

def Sched_ReduceOp : Sched_Op<"reduce", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Reduces along an axis within each warp";
  let description = [{
    As `tile.reduce`, but the results keep one element for each warp that has a
    part of the axis.

    ```mlir
    %parts = sched.reduce %t axis 0 : tensor<1024xf32, #a> to tensor<4xf32, #b> {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tile.yield %c : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Sched_Tile>:$sources, I32Attr:$axis);
  let results = (outs Variadic<Sched_Tile>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $sources `axis` $axis attr-dict `:` type($sources) `to` type($results)
    $combiner
  }];
  let hasRegionVerifier = 1;
}

def Sched_ScanOp : Sched_Op<"scan",
    [RecursiveMemoryEffects, SingleBlock, Sched_Scratch]> {
  let summary = "`tile.scan`, in any one layout";
  let description = [{
    The axis falls into segments, each within one warp. If there are several
    warps along it, the segments' totals go through shared memory and every
    thread reads all those of its lines, so the warps should hold the axis's
    highest bits.

    ```mlir
    %sums = sched.scan %t axis 0 : tensor<1024xf32, #a> to tensor<1024xf32, #a> {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tile.yield %c : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Sched_Tile>:$sources, I32Attr:$axis,
                       UnitAttr:$reverse, OptionalAttr<I32Attr>:$offset);
  let results = (outs Variadic<Sched_Tile>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $sources `axis` $axis (`reverse` $reverse^)? attr-dict `:` type($sources)
    `to` type($results) $combiner
  }];
  let extraClassDeclaration = [{
    /// The bytes that the totals of the source `index` take in shared memory.
    unsigned getTotalsBytes(unsigned index);
  }];
  let hasRegionVerifier = 1;
}

def Sched_StageOp : Sched_Op<"stage", [Sched_Scratch]> {
  let summary = "Writes a tile to a new buffer";
  let description = [{
    The buffer never changes. It lives until its last use, and control flow
    cannot carry it.

    ```mlir
    %b = sched.stage %t : tensor<64x64xf16, #a> to !sched.buffer<f16, #s>
    ```
  }];
  let arguments = (ins Sched_Tile:$source, OptionalAttr<I32Attr>:$offset);
  let results = (outs Res<Sched_BufferType, "", [MemAlloc, MemWrite]>:$result);
  let assemblyFormat =
      "$source attr-dict `:` type($source) `to` qualified(type($result))";
  let hasVerifier = 1;
}

def Sched_ReadOp : Sched_Op<"read"> {
  let summary = "Reads a buffer into registers";
  let description = [{
    ```mlir
    %t = sched.read %b : !sched.buffer<f16, #s> to tensor<64x64xf16, #a>
    ```
  }];
  let arguments = (ins Arg<Sched_BufferType, "", [MemRead]>:$buffer);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat =
      "$buffer attr-dict `:` qualified(type($buffer)) `to` type($result)";
  let hasVerifier = 1;
}

def Sched_TakeOp : Sched_Op<"take"> {
  let summary = "Reads the elements of a buffer at given offsets";
  let description = [{
    The result has the type of the offsets, with the buffer's elements.

    ```mlir
    %t = sched.take %b[%at]
        : !sched.buffer<f16, #s>, tensor<64xi32, #a> -> tensor<64xf16, #a>
    ```
  }];
  let arguments = (ins Arg<Sched_BufferType, "", [MemRead]>:$buffer,
                       Tile_Positions:$offsets);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = [{
    $buffer `[` $offsets `]` attr-dict `:` qualified(type($buffer)) `,`
    type($offsets) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Sched_ViewOp : Sched_Op<"view", [Pure]> {
  let summary = "The same bytes under another layout";
  let description = [{
    This is how a buffer is reshaped or transposed.

    ```mlir
    %v = sched.view %b : !sched.buffer<f16, #s> to !sched.buffer<f16, #t>
    ```
  }];
  let arguments = (ins Sched_BufferType:$source);
  let results = (outs Sched_BufferType:$result);
  let assemblyFormat = [{
    $source attr-dict `:` qualified(type($source)) `to` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Sched_TmaStoreOp : Sched_Op<"tma_store",
    [MemoryEffects<[MemWrite]>, Tile_AccessOpInterface, Sched_Scratch]> {
  let summary = "Stores a tile through the copy engine";
  let description = [{
    Each warp stages its own part of the tile, in boxes of which `boxes` may be
    in flight, so no warp waits for another. The store may take effect as late
    as the warp's next `sched.tma_store`, or the kernel's end. The offsets must
    be multiples of the extents. Allocation gives
    each warp `warp_bytes` of the staging.

    ```mlir
    sched.tma_store %t, %a[%i, %j] alias 2
        : tensor<128x256xbf16, #acc>, !tile.array<2, bf16>
    ```
  }];
  let arguments = (ins Sched_Tile:$value, Tile_ArrayType:$array,
                       Variadic<I32>:$offsets, I32Attr:$alias,
                       DefaultValuedAttr<ConfinedAttr<I32Attr, [IntPositive]>,
                                         "1">:$boxes,
                       OptionalAttr<I32Attr>:$warp_bytes,
                       OptionalAttr<I32Attr>:$offset);
  let assemblyFormat = [{
    $value `,` $array `[` $offsets `]` `alias` $alias attr-dict `:` type($value)
    `,` qualified(type($array))
  }];
  let extraClassDeclaration = [{
    simt::MemoryOrder getOrder() { return simt::MemoryOrder::Weak; }
    /// The buffer for one box.
    BufferType getBoxType();
  }];
  let hasVerifier = 1;
}

defvar Sched_Factors = (ins
    Arg<AnyTypeOf<[Sched_Tile, Sched_BufferType]>, "", [MemRead]>:$lhs,
    Arg<Sched_BufferType, "", [MemRead]>:$rhs);
defvar Sched_Signs = (ins UnitAttr:$unsigned_lhs, UnitAttr:$unsigned_rhs);

def Sched_MmaOp : Sched_Op<"mma", [AllTypesMatch<["acc", "result"]>]> {
  let summary = "A matrix product by a chosen instruction";
  let description = [{
    `fma` uses multiply-adds and takes any layouts. `warp` (mma.sync) and
    `warpgroup` (wgmma) need the accumulator, and a left operand in registers,
    in the hardware's fragments; `warpgroup` also needs swizzled buffers.

    ```mlir
    %d = sched.mma warpgroup %a, %b, %c : !sched.buffer<f16, #a>,
        !sched.buffer<f16, #b>, tensor<128x256xf32, #acc>
    ```
  }];
  let arguments = !con((ins Sched_MmaKind:$kind), Sched_Factors,
                       (ins Sched_Tile:$acc), Sched_Signs);
  let results = (outs Sched_Tile:$result);
  let assemblyFormat = [{
    $kind $lhs `,` $rhs `,` $acc attr-dict `:` type($lhs) `,`
    qualified(type($rhs)) `,` type($acc)
  }];
  let hasVerifier = 1;
}

def Sched_MmaStartOp : Sched_Op<"mma_start", [Pure,
    TypesMatchWith<"the result is the pending source", "result", "source",
                   "::llvm::cast<PendingType>($_self).getTile()">]> {
  let summary = "Hands an accumulator to the tensor cores";
  let description = [{
    ```mlir
    %p = sched.mma_start %c : !sched.pending<tensor<128x256xf32, #acc>>
    ```
  }];
  let arguments = (ins Sched_Tile:$source);
  let results = (outs Sched_PendingType:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($result))";
}

def Sched_MmaAsyncOp : Sched_Op<"mma_async",
    [MemoryEffects<[MemWrite]>, AllTypesMatch<["acc", "result"]>]> {
  let summary = "Issues a warpgroup product";
  let description = [{
    Products finish in the order of their issue. Until then, they read their
    operands.

    ```mlir
    %q = sched.mma_async %a, %b, %p : !sched.buffer<f16, #a>,
        !sched.buffer<f16, #b>, !sched.pending<tensor<128x256xf32, #acc>>
    ```
  }];
  let arguments = !con(Sched_Factors, (ins Sched_PendingType:$acc),
                       Sched_Signs);
  let results = (outs Sched_PendingType:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $acc attr-dict `:` type($lhs) `,` qualified(type($rhs))
    `,` qualified(type($acc))
  }];
  let hasVerifier = 1;
}

def Sched_MmaWaitOp : Sched_Op<"mma_wait",
    [MemoryEffects<[MemWrite]>, AttrSizedOperandSegments]> {
  let summary = "Waits until at most `pending` products are in flight";
  let description = [{
    The results are the tiles in `values`, which must be finished by then.
    `holds` names the staged buffers that the finished products were reading.

    ```mlir
    %d = sched.mma_wait 0 (%q) : (!sched.pending<tensor<128x256xf32, #acc>>)
        -> tensor<128x256xf32, #acc>
    ```
  }];
  let arguments = (ins ConfinedAttr<I32Attr, [IntMaxValue<7>]>:$pending,
                       Variadic<Sched_PendingType>:$values,
                       Arg<Variadic<Sched_BufferType>, "", [MemRead]>:$holds);
  let results = (outs Variadic<Sched_Tile>:$results);
  let assemblyFormat = [{
    $pending ` ` `(` $values `)` (`holds` $holds^)? attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Sched_BarrierOp : Sched_Op<"barrier", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Waits for all warps of this role";
  let description = [{
    Their earlier accesses to memory take effect before their later ones.

    ```mlir
    sched.barrier
    ```
  }];
  let assemblyFormat = "attr-dict";
}

#endif // SMALTI_DIALECT_SCHED_SCHEDOPS_TD
