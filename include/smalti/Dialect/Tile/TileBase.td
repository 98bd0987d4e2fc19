// The tile dialect and its types.

#ifndef SMALTI_DIALECT_TILE_TILEBASE_TD
#define SMALTI_DIALECT_TILE_TILEBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "smalti/Dialect/Simt/SimtBase.td"
include "smalti/Dialect/Tile/TileEnums.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::smalti::tile";
  let summary = "What a block computes";
  let description = [{
    A kernel is a `func.func` with the attribute `tile.kernel`. It describes
    the work of one block on tiles, which are ranked tensors of rank one or
    more. A tile of rank zero is a plain scalar. Arithmetic, math and control
    flow are the upstream `arith`, `math` and `scf` ops.

    What is known about a parameter is an attribute of it:
    `tile.divisor` (for a pointer, in bytes), `tile.positive` and
    `tile.nonnegative`. The function's `tile.hints` may hold `occupancy`,
    `num_ctas` and `num_worker_warps`. With `tile.standalone`, it needs nothing
    from a launch but its own parameters and grid.

    Every memory op carries an alias group. Ops of one group take effect in
    program order; ops of different groups never touch the same bytes.
  }];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let extraClassDeclaration = "private: void addBytecodeInterface();";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::smalti::simt::SimtDialect"
  ];
}

def Tile_ArrayType : TypeDef<Tile_Dialect, "Array"> {
  let mnemonic = "array";
  let summary = "A strided array in global memory";
  let description = [{
    The rank and the element type of an array made by `tile.array`.

    ```mlir
    !tile.array<2, bf16>
    ```
  }];
  let parameters = (ins "unsigned":$rank, "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $rank `,` $elementType `>`";
}

def Tile_Scalar : AnyTypeOf<[AnySignlessInteger, AnyFloat], "scalar">;
def Tile_Tile : StaticShapeTensorOf<[Tile_Scalar]>;
def Tile_Value : AnyTypeOf<[Tile_Scalar, Tile_Tile], "scalar or tile">;
def Tile_Index : AnyTypeOf<[I32, I64]>;
def Tile_IntegerTile : StaticShapeTensorOf<[AnySignlessInteger]>;
class Tile_ValueOf<list<Type> elements>
    : AnyTypeOf<elements # [StaticShapeTensorOf<elements>]>;
def Tile_Offsets : Tile_ValueOf<[I32, I64]>;
def Tile_Positions : Tile_ValueOf<[I32]>;

def Tile_AccessOpInterface : OpInterface<"AccessOpInterface"> {
  let cppNamespace = "::smalti::tile";
  let description = "An op that reads or writes global memory.";
  let methods = [
    InterfaceMethod<"The alias group.", "uint32_t", "getAlias">,
    InterfaceMethod<"What else the access orders.",
                    "::smalti::simt::MemoryOrder", "getOrder">,
  ];
}

def Tile_MaskMatchesOffsets : TypesMatchWith<
    "the mask has the shape of the offsets", "offsets", "mask",
    "::smalti::tile::getMaskType($_self)">;

#endif // SMALTI_DIALECT_TILE_TILEBASE_TD
