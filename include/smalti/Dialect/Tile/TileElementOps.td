// The tile dialect's ops that treat each element by itself, where upstream has
// none, and those that report to the user. TileOps.td includes this file.

def Tile_MapOp : Tile_Op<"map", [NoMemoryEffect, Elementwise, SingleBlock]> {
  let summary = "Applies one thread's code to each element";
  let description = [{
    The region takes an element of each source and yields one of each result.
    It may hold any `simt` code that needs no other thread. It may run any
    number of times for an element, so it must have no effect that matters.

    ```mlir
    %y = tile.map %x : tensor<64xf32> to tensor<64xf32> {
    ^bb0(%a: f32):
      %b = func.call @f(%a) : (f32) -> f32
      tile.yield %b : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Tile_Value>:$sources);
  let results = (outs Variadic<Tile_Value>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat =
      "$sources attr-dict `:` type($sources) `to` type($results) $region";
  let hasRegionVerifier = 1;
}

def Tile_EncodeOp : Tile_Op<"encode", [Pure, Elementwise]> {
  let summary = "Rounds floats to a format that is held in an i8";
  let description = [{
    Values past the format's range saturate. `e2m1`, in the low four bits, has
    a sign, and gives its greatest value for NaN. `e5m3` and `e8m0` have no
    sign, and all ones for NaN. Only `e8m0` rounds other than to nearest.

    ```mlir
    %c = tile.encode e8m0 %x upward : tensor<64xf32> to tensor<64xi8>
    ```
  }];
  let arguments = (ins Tile_FloatCode:$code, Tile_ValueOf<[F32, F64]>:$source,
                       OptionalAttr<Arith_RoundingModeAttr>:$rounding);
  let results = (outs Tile_ValueOf<[I8]>:$result);
  let assemblyFormat = [{
    $code $source ($rounding^)? attr-dict `:` type($source) `to` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_DecodeOp : Tile_Op<"decode", [Pure, Elementwise]> {
  let summary = "The values of what `tile.encode` gives";
  let description = [{
    ```mlir
    %x = tile.decode e2m1 %c : tensor<64xi8> to tensor<64xf32>
    ```
  }];
  let arguments = (ins Tile_FloatCode:$code, Tile_ValueOf<[I8]>:$source);
  let results = (outs Tile_ValueOf<[F32]>:$result);
  let assemblyFormat =
      "$code $source attr-dict `:` type($source) `to` type($result)";
}

def Tile_PrintOp : Tile_Op<"print", [MemoryEffects<[MemWrite]>]> {
  let summary = "Prints once for the block";
  let description = [{
    The format is printf's, with one conversion of a number for each value. A
    tile prints as nested lists, with that conversion for each element.

    ```mlir
    tile.print "block %d has %.2f\n" (%x, %t) : i32, tensor<4xf64>
    ```
  }];
  let arguments =
      (ins StrAttr:$format, Variadic<Tile_ValueOf<[I32, I64, F64]>>:$values);
  let assemblyFormat = "$format attr-dict (`(` $values^ `)` `:` type($values))?";
  let extraClassDeclaration = [{
    /// The text and the conversions in turn, with text first and last.
    ::llvm::SmallVector<::llvm::StringRef> splitFormat();
  }];
  let hasVerifier = 1;
}

def Tile_AssertOp : Tile_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "Prints a message and fails the launch if any element is false";
  let description = [{
    ```mlir
    tile.assert %inside, "an index is out of range" : tensor<64xi1>
    ```
  }];
  let arguments = (ins Tile_ValueOf<[I1]>:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
}
