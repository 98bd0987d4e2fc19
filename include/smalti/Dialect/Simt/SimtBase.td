// The simt dialect, its types and attributes, and what its ops share.

#ifndef SMALTI_DIALECT_SIMT_SIMTBASE_TD
#define SMALTI_DIALECT_SIMT_SIMTBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "smalti/Dialect/Simt/SimtEnums.td"

def Simt_Dialect : Dialect {
  let name = "simt";
  let cppNamespace = "::smalti::simt";
  let summary = "What one GPU thread does";
  let description = [{
    The last level that the GPU and the emulator share. A kernel is a
    `func.func` with a `simt.kernel` attribute. Its body holds `arith`, `math`,
    `scf` and `cf` ops on scalars, small vectors, and the ops of this dialect,
    each of which stands for one hardware instruction.

    Global addresses are `!llvm.ptr<1>`. Shared addresses are `i32` offsets in
    the block's shared window. Every access is aligned to its whole size. An op
    with an `if` operand does nothing in the threads where that is false.

    The launcher fills the hidden parameters, which follow the user's: an `i32`
    with `simt.grid_extent = axis` gets the logical grid's extent, and a
    `!simt.tensor_map` gets the map that its `simt.tensor_map` describes.

    A thread kernel leaves the size of its blocks to the launch. Its arrays are
    generic `!llvm.ptr`, accessed by `llvm.load` and `llvm.store`, and it may
    call private functions. `SimtDialect.h` lists the attributes that give its
    options and what is known of its launch.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
}

def Simt_TensorMapType : TypeDef<Simt_Dialect, "TensorMap"> {
  let mnemonic = "tensor_map";
  let summary = "a TMA descriptor, passed as a grid constant";
}

def Simt_AccumulatorType : TypeDef<Simt_Dialect, "Accumulator"> {
  let mnemonic = "accumulator";
  let summary = "the registers that a chain of wgmma ops sums into";
  let description = [{
    `!simt.accumulator<64 x f32>` is one thread's share of a 64 x 128 result.
    It may be carried through `scf` ops, and is consumed once on any path.
  }];
  let parameters = (ins "unsigned":$count, "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $count `x` $elementType `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ::llvm::SmallVector<::mlir::Type> getRegisterTypes() const {
      return ::llvm::SmallVector<::mlir::Type>(getCount(), getElementType());
    }
  }];
}

def Simt_LaunchAttr : AttrDef<Simt_Dialect, "Launch"> {
  let mnemonic = "launch";
  let summary = "how a kernel is launched";
  let description = [{
    Threads a block, bytes of dynamic shared memory, blocks a cluster (along
    x), and the blocks that must fit one SM (0 leaves that to the assembler).
    A persistent kernel gets only as many blocks as are resident at once. With
    0 threads it is a thread kernel, whose launch chooses the first three.

    ```mlir
    #simt.launch<threads = 384, shared_bytes = 200000, persistent = true>
    ```
  }];
  let parameters = (ins
    "unsigned":$threads,
    DefaultValuedParameter<"unsigned", "0">:$shared_bytes,
    DefaultValuedParameter<"unsigned", "1">:$cluster,
    DefaultValuedParameter<"unsigned", "0">:$min_blocks,
    DefaultValuedParameter<"bool", "false">:$persistent);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Simt_TensorMapSpecAttr : AttrDef<Simt_Dialect, "TensorMapSpec"> {
  let mnemonic = "tensor_map_spec";
  let summary = "how the launcher encodes a tensor map";
  let description = [{
    `base`, `extents` and `strides` are indices of the kernel's parameters.
    Dimensions go innermost first; the innermost has no stride, and the others
    count elements. `swizzle` is 0, 32, 64 or 128 bytes. Elements out of bounds
    read as zero.

    ```mlir
    #simt.tensor_map_spec<base = 0, element_bytes = 2, extents = [2, 1],
                          strides = [3], box = [64, 128], swizzle = 128>
    ```
  }];
  let parameters = (ins
    "unsigned":$base,
    "unsigned":$element_bytes,
    ArrayRefParameter<"int64_t">:$extents,
    ArrayRefParameter<"int64_t">:$strides,
    ArrayRefParameter<"int64_t">:$box,
    "unsigned":$swizzle);
  let assemblyFormat = [{
    `<` `base` `=` $base `,` `element_bytes` `=` $element_bytes `,`
    `extents` `=` custom<IntegerList>($extents) `,`
    `strides` `=` custom<IntegerList>($strides) `,`
    `box` `=` custom<IntegerList>($box) `,` `swizzle` `=` $swizzle `>`
  }];
  let genVerifyDecl = 1;
}

def Simt_GlobalPointer
    : Type<CPred<"::smalti::simt::isGlobalPointer($_self)">, "!llvm.ptr<1>",
           "::mlir::LLVM::LLVMPointerType">,
      BuildableType<
          "::mlir::LLVM::LLVMPointerType::get($_builder.getContext(), 1)">;

def Simt_GenericPointer
    : Type<CPred<"::smalti::simt::isGenericPointer($_self)">, "!llvm.ptr",
           "::mlir::LLVM::LLVMPointerType">,
      BuildableType<
          "::mlir::LLVM::LLVMPointerType::get($_builder.getContext())">;

def Simt_AnyPointer
    : AnyTypeOf<[Simt_GlobalPointer, Simt_GenericPointer],
                "a global or generic pointer", "::mlir::LLVM::LLVMPointerType">;

def Simt_Accessible
    : Type<CPred<"::smalti::simt::getAccessBytes($_self) != 0">,
           "a scalar or vector of 1, 2, 4, 8 or 16 bytes">;

def Simt_Float : AnyTypeOf<[F16, BF16, F32, F64]>;

class Simt_Op<string mnemonic, list<Trait> traits = []>
    : Op<Simt_Dialect, mnemonic, traits>;

// An op that synchronizes or that other threads observe: it is never removed,
// merged or moved past a memory access.
class Simt_OrderedOp<string mnemonic, list<Trait> traits = []>
    : Simt_Op<mnemonic, traits # [MemoryEffects<[MemRead, MemWrite]>]>;

#endif // SMALTI_DIALECT_SIMT_SIMTBASE_TD
