// The tile dialect's ops that make, reshape and combine tiles. It includes the
// files of the others.

#ifndef SMALTI_DIALECT_TILE_TILEOPS_TD
#define SMALTI_DIALECT_TILE_TILEOPS_TD

include "smalti/Dialect/Tile/TileBase.td"
include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

include "smalti/Dialect/Tile/TileElementOps.td"
include "smalti/Dialect/Tile/TileMemoryOps.td"
include "smalti/Dialect/Tile/TileRearrangeOps.td"

class Tile_GridOp<string mnemonic> : Tile_Op<mnemonic, [Pure]> {
  let arguments =
      (ins ConfinedAttr<I32Attr, [IntMinValue<0>, IntMaxValue<2>]>:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def Tile_BlockIdOp : Tile_GridOp<"block_id"> {
  let summary = "This block's index along an axis of the grid";
  let description = [{
    The index is logical: it does not tell where or when the block runs.

    ```mlir
    %x = tile.block_id 0
    ```
  }];
}

def Tile_NumBlocksOp : Tile_GridOp<"num_blocks"> {
  let summary = "The grid's extent along an axis";
  let description = [{
    The extent that the user launched with.

    ```mlir
    %n = tile.num_blocks 0
    ```
  }];
}

def Tile_AssumeOp
    : Tile_Op<"assume", [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "Promises that an integer is a multiple of `divisor`";
  let description = [{
    Returns its operand. The behaviour is undefined if the promise is false.

    ```mlir
    %m = tile.assume %n divisor 16 : i32
    ```
  }];
  let arguments = (ins AnySignlessInteger:$source,
                       ConfinedAttr<I64Attr, [IntPositive]>:$divisor);
  let results = (outs AnySignlessInteger:$result);
  let assemblyFormat = "$source `divisor` $divisor attr-dict `:` type($result)";
}

def Tile_IotaOp : Tile_Op<"iota", [Pure]> {
  let summary = "The tile 0, 1, 2, ...";
  let description = [{
    Numbers the elements in row-major order.

    ```mlir
    %i = tile.iota : tensor<128xi32>
    ```
  }];
  let results = (outs StaticShapeTensorOf<[I32]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Tile_SplatOp : Tile_Op<"splat", [Pure,
    TypesMatchWith<"the source is an element of the result", "result", "source",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "A tile filled with one scalar";
  let description = [{
    ```mlir
    %t = tile.splat %x : tensor<64x64xf32>
    ```
  }];
  let arguments = (ins Tile_Scalar:$source);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
  let hasFolder = 1;
}

def Tile_ItemOp : Tile_Op<"item", [Pure,
    TypesMatchWith<"the result is an element of the source", "source", "result",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "The only element of a tile, as a scalar";
  let description = [{
    ```mlir
    %x = tile.item %t : tensor<1x1xf32>
    ```
  }];
  let arguments = (ins Tile_Tile:$source);
  let results = (outs Tile_Scalar:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

class Tile_ShapeOp<string mnemonic>
    : Tile_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let arguments = (ins Tile_Tile:$source);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Tile_BroadcastOp : Tile_ShapeOp<"broadcast"> {
  let summary = "Repeats a tile along its dimensions of extent one";
  let description = [{
    The rank does not change.

    ```mlir
    %b = tile.broadcast %t : tensor<64x1xf32> to tensor<64x128xf32>
    ```
  }];
}

def Tile_ReshapeOp : Tile_ShapeOp<"reshape"> {
  let summary = "The same elements, in row-major order, in another shape";
  let description = [{
    ```mlir
    %r = tile.reshape %t : tensor<1x64x32xf16> to tensor<64x32xf16>
    ```
  }];
}

def Tile_PermuteOp : Tile_ShapeOp<"permute"> {
  let summary = "Reorders a tile's dimensions";
  let description = [{
    Dimension `i` of the result is dimension `order[i]` of the source.

    ```mlir
    %p = tile.permute %t [1, 0] : tensor<64x32xf16> to tensor<32x64xf16>
    ```
  }];
  let arguments = (ins Tile_Tile:$source, DenseI32ArrayAttr:$order);
  let assemblyFormat =
      "$source $order attr-dict `:` type($source) `to` type($result)";
}

def Tile_ReduceOp : Tile_Op<"reduce", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Combines the elements of tiles along an axis";
  let description = [{
    The sources have one shape, and the results have that shape with extent
    one along `axis`. The region takes one scalar of each source, then another
    of each, and yields their combination. It must be associative and
    commutative; the order of combination is unspecified.

    ```mlir
    %sum = tile.reduce %t axis 1 : tensor<8x64xf32> to tensor<8x1xf32> {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tile.yield %c : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_Tile>:$sources, I32Attr:$axis);
  let results = (outs Variadic<Tile_Tile>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $sources `axis` $axis attr-dict `:` type($sources) `to` type($results)
    $combiner
  }];
  let hasRegionVerifier = 1;
}

def Tile_ScanOp : Tile_Op<"scan", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Combines each element with all before it along an axis";
  let description = [{
    The region is as for `tile.reduce`, but need not be commutative: its first
    arguments stand for the earlier elements. With `reverse`, those are the ones
    of higher index.

    ```mlir
    %sums = tile.scan %t axis 1 : tensor<8x64xf32> to tensor<8x64xf32> {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tile.yield %c : f32
    }
    ```
  }];
  let arguments =
      (ins Variadic<Tile_Tile>:$sources, I32Attr:$axis, UnitAttr:$reverse);
  let results = (outs Variadic<Tile_Tile>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $sources `axis` $axis (`reverse` $reverse^)? attr-dict `:` type($sources)
    `to` type($results) $combiner
  }];
  let hasRegionVerifier = 1;
}

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator]> {
  let summary = "The result of a combiner, or of `tile.map`'s region";
  let description = [{
    ```mlir
    tile.yield %value, %index : f32, i32
    ```
  }];
  let arguments = (ins Variadic<Tile_Scalar>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def Tile_MmaOp : Tile_Op<"mma", [Pure, AllTypesMatch<["acc", "result"]>]> {
  let summary = "The matrix product of two tiles, added to a third";
  let description = [{
    All three have the same rank; dimensions before the last two are a batch,
    and equal. Products and sums are at least as precise as the accumulator.
    Integer operands are signed unless marked `unsigned_lhs` or `unsigned_rhs`.

    ```mlir
    %d = tile.mma %a, %b, %c
        : tensor<128x64xbf16>, tensor<64x256xbf16>, tensor<128x256xf32>
    ```

    Tensor cores add up 8-bit floats with fewer bits than an f32 has. Without
    `fast_accumulation`, that is confined to the product of one op.
  }];
  let arguments = (ins Tile_Tile:$lhs, Tile_Tile:$rhs, Tile_Tile:$acc,
                       UnitAttr:$unsigned_lhs, UnitAttr:$unsigned_rhs,
                       UnitAttr:$fast_accumulation);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $acc attr-dict `:` type($lhs) `,` type($rhs) `,` type($acc)
  }];
  let hasVerifier = 1;
}

#endif // SMALTI_DIALECT_TILE_TILEOPS_TD
