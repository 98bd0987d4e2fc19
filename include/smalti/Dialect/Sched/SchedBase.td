// The sched dialect, its attributes and its types.

#ifndef SMALTI_DIALECT_SCHED_SCHEDBASE_TD
#define SMALTI_DIALECT_SCHED_SCHEDBASE_TD

include "mlir/IR/TensorEncoding.td"
include "smalti/Dialect/Sched/SchedEnums.td"
include "smalti/Dialect/Sched/SchedInterfaces.td"
include "smalti/Dialect/Tile/TileBase.td"

def Sched_Dialect : Dialect {
  let name = "sched";
  let cppNamespace = "::smalti::sched";
  let summary = "How a block computes";
  let description = [{
    A scheduled kernel is a tile kernel that has a `sched.plan`, and whose
    tiles all carry a `#sched.layout` as their encoding. It keeps the `tile`
    ops that need no communication between threads. The rest become ops of this
    dialect, on buffers in shared memory, channels and warp roles.
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let dependentDialects = [
    "::smalti::tile::TileDialect", "::mlir::scf::SCFDialect",
    "::mlir::math::MathDialect", "::mlir::ub::UBDialect"
  ];
}

def Sched_LayoutAttr : AttrDef<Sched_Dialect, "Layout",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "layout";
  let summary = "Where each element of a tile is";
  let description = [{
    A linear map over GF(2) from a place to an element's coordinates. Each bit
    of the place has a basis, the coordinates that it stands for; those of a
    place are the XOR of the bases of its set bits.

    In registers, the place is (register, lane, warp). Each basis is one bit of
    one coordinate, or zero, which means that threads hold copies:

    ```mlir
    #sched.layout<64x16, register = [[0, 1], [0, 8], [8, 0]],
                  lane = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]],
                  warp = [[16, 0], [32, 0]]>
    ```

    In shared memory, the place is an element's offset, and a basis with
    several bits is a swizzle:

    ```mlir
    #sched.layout<4x4, offset = [[0, 1], [0, 2], [1, 1], [2, 2]]>
    ```

    An extent is an odd count times a power of two. The bases cover the power of
    two, and the map is repeated that odd number of times: over further
    registers, or over further warps for the dimension `warp_repeat`. In shared
    memory, `repeat_strides` gives for each dimension the elements from one
    repeat to the next. The offset's bits above that stand for as many times
    more as there are repeats.
  }];
  // A basis is stored as the bits of all coordinates, packed by `TileBits`.
  let parameters = (ins
    ArrayRefParameter<"int64_t">:$shape,
    ArrayRefParameter<"uint32_t">:$registers,
    ArrayRefParameter<"uint32_t">:$lanes,
    ArrayRefParameter<"uint32_t">:$warps,
    "int":$warpRepeat,
    ArrayRefParameter<"uint32_t">:$offsets,
    ArrayRefParameter<"uint32_t">:$repeatStrides);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool isShared() const { return getLanes().empty(); }
    /// How many elements each thread holds.
    unsigned getNumRegisters() const;
    /// The coordinates of the element in register `index` of thread zero.
    ::llvm::SmallVector<int64_t> getCoordinates(unsigned index) const;
    /// The register in which whichever thread has `coordinates` holds it.
    unsigned getRegister(::llvm::ArrayRef<int64_t> coordinates) const;
  }];
}

def Sched_PlanAttr : AttrDef<Sched_Dialect, "Plan"> {
  let mnemonic = "plan";
  let summary = "The resources of a kernel";
  let description = [{
    `warps` compute on tiles, unless `sched.roles` says otherwise. `blocks` is
    how many should fit on one multiprocessor, or zero for no demand. With
    `double_buffered`, there is room for two slots of every channel.

    The `cluster` of a persistent kernel is two blocks that run in step. That of
    any other shares one logical block: `warps` counts the warps of them all, so
    the highest warp bases of a layout say which block holds an element.

    ```mlir
    #sched.plan<warps = 8, blocks = 1, cluster = 2, persistent = true>
    ```
  }];
  let parameters = (ins
    "unsigned":$warps,
    DefaultValuedParameter<"unsigned", "0">:$blocks,
    DefaultValuedParameter<"unsigned", "1">:$cluster,
    DefaultValuedParameter<"bool", "false">:$persistent,
    DefaultValuedParameter<"bool", "false">:$double_buffered);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Sched_BufferType : TypeDef<Sched_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "A tile in shared memory";
  let description = [{
    ```mlir
    !sched.buffer<f16, #sched.layout<4x2, offset = [[0, 1], [1, 0], [2, 0]]>>
    ```
  }];
  let parameters = (ins "::mlir::Type":$elementType, "LayoutAttr":$layout);
  let assemblyFormat = "`<` $elementType `,` qualified($layout) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The tile that the buffer holds, with no layout.
    ::mlir::RankedTensorType getTileType() const {
      return ::mlir::RankedTensorType::get(getLayout().getShape(),
                                           getElementType());
    }
  }];
}

def Sched_ChannelType : TypeDef<Sched_Dialect, "Channel"> {
  let mnemonic = "channel";
  let summary = "A ring of slots, each of which holds these buffers";
  let description = [{
    ```mlir
    !sched.channel<!sched.buffer<bf16, #a>, !sched.buffer<bf16, #b>>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::Type">:$buffers);
  let assemblyFormat = "`<` $buffers `>`";
  let genVerifyDecl = 1;
}

def Sched_PendingType : TypeDef<Sched_Dialect, "Pending"> {
  let mnemonic = "pending";
  let summary = "An accumulator that the tensor cores may still be writing";
  let description = [{
    Only `sched.mma_wait` and the next `sched.mma_async` can read it.

    ```mlir
    !sched.pending<tensor<128x256xf32, #acc>>
    ```
  }];
  let parameters = (ins "::mlir::RankedTensorType":$tile);
  let assemblyFormat = "`<` $tile `>`";
}

def Sched_Tile : ConfinedType<Tile_Tile,
    [CPred<"::smalti::sched::getLayout($_self)">], "tile with a layout",
    "::mlir::RankedTensorType">;

class Sched_Op<string mnemonic, list<Trait> traits = []>
    : Op<Sched_Dialect, mnemonic, traits>;

defvar Sched_Scratch = DeclareOpInterfaceMethods<Sched_ScratchOpInterface>;

#endif // SMALTI_DIALECT_SCHED_SCHEDBASE_TD
