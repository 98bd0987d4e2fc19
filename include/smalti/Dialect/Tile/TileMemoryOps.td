// The tile dialect's ops on global memory. TileOps.td includes this file.

def Tile_ArrayOp : Tile_Op<"array", [Pure, SameVariadicOperandSize]> {
  let summary = "Describes a strided array";
  let description = [{
    Strides count elements. Extents and strides have one type, which can hold
    the offset of any element. The ops that take an array must take it straight
    from this op: control flow carries its parts instead.

    ```mlir
    %a = tile.array %p shape [%m, %k] strides [%s, %c1]
        : !tile.array<2, bf16>, i32
    ```
  }];
  let arguments = (ins Simt_GlobalPointer:$base, Variadic<Tile_Index>:$shape,
                       Variadic<Tile_Index>:$strides);
  let results = (outs Tile_ArrayType:$result);
  let assemblyFormat = [{
    $base `shape` ` ` `[` $shape `]` `strides` ` ` `[` $strides `]` attr-dict `:`
    qualified(type($result)) `,`
    custom<ArrayIndexTypes>(ref($shape), ref($strides), type($shape),
                            type($strides))
  }];
  let extraClassDeclaration = [{
    ::mlir::Type getIndexType() { return getShape().front().getType(); }
  }];
  let hasVerifier = 1;
}

// What every access carries. `latency`, from 1 to 10, is a hint of how much
// the access stands to gain from prefetching.
defvar Tile_AccessAttrs = (ins I32Attr:$alias,
    DefaultValuedAttr<Simt_MemoryOrder,
                      "::smalti::simt::MemoryOrder::Weak">:$order,
    DefaultValuedAttr<Simt_MemoryScope,
                      "::smalti::simt::MemoryScope::Device">:$scope,
    OptionalAttr<I32Attr>:$latency);

class Tile_AccessOp<string mnemonic, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [Tile_AccessOpInterface,
          DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let hasVerifier = 1;
}

def Tile_LoadOp : Tile_AccessOp<"load"> {
  let summary = "Loads a box of an array";
  let description = [{
    The offsets count elements, may be negative, and have the array's index
    type. Elements outside the array are `padding`, by default zero;
    `in_bounds` promises that there are none. `no_tma` keeps the load off the
    copy engine.

    ```mlir
    %t = tile.load %a[%i, %j] alias 0
        : !tile.array<2, bf16>, i32, i32 -> tensor<128x64xbf16>
    ```
  }];
  let arguments = !con((ins Tile_ArrayType:$array,
                            Variadic<Tile_Index>:$offsets),
                       Tile_AccessAttrs,
                       (ins OptionalAttr<TypedAttrInterface>:$padding,
                            UnitAttr:$in_bounds, UnitAttr:$no_tma));
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $array `[` $offsets `]` `alias` $alias attr-dict `:` qualified(type($array))
    `,` type($offsets) `->` type($result)
  }];
}

def Tile_StoreOp : Tile_AccessOp<"store"> {
  let summary = "Stores a tile to a box of an array";
  let description = [{
    Elements outside the array are dropped. The rest is as for `tile.load`.

    ```mlir
    tile.store %t, %a[%i, %j] alias 2
        : tensor<128x64xbf16>, !tile.array<2, bf16>, i32, i32
    ```
  }];
  let arguments = !con((ins Tile_Tile:$value, Tile_ArrayType:$array,
                            Variadic<Tile_Index>:$offsets),
                       Tile_AccessAttrs,
                       (ins UnitAttr:$in_bounds, UnitAttr:$no_tma));
  let assemblyFormat = [{
    $value `,` $array `[` $offsets `]` `alias` $alias attr-dict `:` type($value)
    `,` qualified(type($array)) `,` type($offsets)
  }];
}

// Every operand but the base is a scalar, or every one is a tile of one shape.
class Tile_IndexedOp<string mnemonic, list<Trait> traits = []>
    : Tile_AccessOp<mnemonic, traits # [Tile_MaskMatchesOffsets]>;

def Tile_GatherOp
    : Tile_IndexedOp<"gather", [AllTypesMatch<["other", "result"]>]> {
  let summary = "Loads the elements at given offsets from a base";
  let description = [{
    Offsets count elements. Where the mask is false, nothing is read and the
    result is `other`. With scalar operands this is a scalar load. In every
    access, 32-bit offsets must be at least 2^20 above the lowest i32.

    ```mlir
    %t = tile.gather %p[%offsets] if %mask else %zeros alias 0
        : tensor<128xi32> -> tensor<128xf32>
    ```
  }];
  let arguments = !con((ins Simt_GlobalPointer:$base, Tile_Offsets:$offsets,
                            BoolLike:$mask, Tile_Value:$other),
                       Tile_AccessAttrs);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = [{
    $base `[` $offsets `]` `if` $mask `else` $other `alias` $alias attr-dict `:`
    type($offsets) `->` type($result)
  }];
}

def Tile_ScatterOp : Tile_IndexedOp<"scatter"> {
  let summary = "Stores elements at given offsets from a base";
  let description = [{
    Where the mask is false, nothing is written. Of several elements with one
    offset, any one is stored.

    ```mlir
    tile.scatter %t, %p[%offsets] if %mask alias 1
        : tensor<128xf32>, tensor<128xi32>
    ```
  }];
  let arguments = !con((ins Tile_Value:$value, Simt_GlobalPointer:$base,
                            Tile_Offsets:$offsets, BoolLike:$mask),
                       Tile_AccessAttrs);
  let assemblyFormat = [{
    $value `,` $base `[` $offsets `]` `if` $mask `alias` $alias attr-dict `:`
    type($value) `,` type($offsets)
  }];
}

def Tile_AtomicOp : Tile_IndexedOp<"atomic", [
    AllTypesMatch<["value", "result"]>,
    OptionalTypesMatchWith<"the expected value has the value's type", "result",
                           "expected", "$_self">]> {
  let summary = "Updates each element atomically and returns its old value";
  let description = [{
    Each update happens once for the block. Where the mask is false there is
    none, and the result is zero. Only `cas` takes `expected`.

    ```mlir
    %old = tile.atomic add %v, %p[%offsets] if %mask alias 0
        : tensor<128xi32> -> tensor<128xi32>
    ```
  }];
  let arguments = !con((ins Simt_AtomicKind:$kind, Tile_Value:$value,
                            Simt_GlobalPointer:$base, Tile_Offsets:$offsets,
                            BoolLike:$mask, Optional<Tile_Value>:$expected),
                       Tile_AccessAttrs);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = [{
    $kind $value `,` $base `[` $offsets `]` `if` $mask (`expected` $expected^)?
    `alias` $alias attr-dict `:` type($offsets) `->` type($result)
  }];
}
