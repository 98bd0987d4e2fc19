// The tile dialect's ops that cut tiles up, join them and reorder their
// elements. TileOps.td includes this file.

def Tile_ExtractOp : Tile_Op<"extract",
    [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "One part of a tile that is cut into equal parts";
  let description = [{
    The indices count parts of the result's shape. If one is out of range, the
    result is zero.

    ```mlir
    %right = tile.extract %t[%c0, %c1] : tensor<8x64xf32> to tensor<8x32xf32>
    ```
  }];
  let arguments = (ins Tile_Tile:$source, Variadic<I32>:$indices);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat =
      "$source `[` $indices `]` attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
}

def Tile_InsertOp : Tile_Op<"insert", [Pure,
    AllTypesMatch<["target", "result"]>,
    AllElementTypesMatch<["part", "result"]>]> {
  let summary = "A tile with one of its equal parts replaced";
  let description = [{
    The indices are as for `tile.extract`. If one is out of range, nothing is
    replaced.

    ```mlir
    %u = tile.insert %p, %t[%c0, %c1] : tensor<8x32xf32> into tensor<8x64xf32>
    ```
  }];
  let arguments =
      (ins Tile_Tile:$part, Tile_Tile:$target, Variadic<I32>:$indices);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $part `,` $target `[` $indices `]` attr-dict `:` type($part) `into`
    type($result)
  }];
  let hasVerifier = 1;
}

def Tile_CatOp : Tile_Op<"cat", [Pure, SameTypeOperands,
                                 SameOperandsAndResultElementType]> {
  let summary = "Joins two tiles of one shape along an axis";
  let description = [{
    ```mlir
    %t = tile.cat %l, %r axis 1 : tensor<8x32xf32> to tensor<8x64xf32>
    ```
  }];
  let arguments = (ins Tile_Tile:$first, Tile_Tile:$second, I32Attr:$axis);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $first `,` $second `axis` $axis attr-dict `:` type($first) `to`
    type($result)
  }];
  let hasVerifier = 1;
}

def Tile_RepackOp : Tile_Op<"repack", [Pure]> {
  let summary = "The same bits as integers of another width";
  let description = [{
    Both tiles have one dimension. Narrower elements go from the lowest bits of
    a wider one to its highest.

    ```mlir
    %bytes = tile.repack %t : tensor<32xi32> to tensor<128xi8>
    ```
  }];
  let arguments = (ins Tile_IntegerTile:$source);
  let results = (outs Tile_IntegerTile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
}

def Tile_TakeOp : Tile_Op<"take",
    [NoMemoryEffect, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "The elements of a tile at given positions";
  let description = [{
    Positions count in row-major order, and must be inside the source. The
    result has their shape, and is a scalar if they are.

    ```mlir
    %r = tile.take %t[%at] : tensor<8x64xf32>, tensor<16xi32> -> tensor<16xf32>
    ```
  }];
  let arguments = (ins Tile_Tile:$source, Tile_Positions:$positions);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = [{
    $source `[` $positions `]` attr-dict `:` type($source) `,` type($positions)
    `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_SortOp : Tile_Op<"sort", [Pure]> {
  let summary = "The least elements along an axis, in ascending order";
  let description = [{
    The keys have one shape, and move together. They compare as unsigned
    integers, each deciding only where those before it are equal. The results
    keep as many elements as their extent along `axis`. That extent, and the
    keys', are powers of two.

    ```mlir
    %k, %i = tile.sort %keys, %indices axis 0
        : tensor<64xi32>, tensor<64xi32> to tensor<8xi32>, tensor<8xi32>
    ```
  }];
  let arguments = (ins Variadic<Tile_IntegerTile>:$keys, I32Attr:$axis);
  let results = (outs Variadic<Tile_IntegerTile>:$results);
  let assemblyFormat =
      "$keys `axis` $axis attr-dict `:` type($keys) `to` type($results)";
  let hasVerifier = 1;
}
