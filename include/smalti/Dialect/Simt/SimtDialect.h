// Declares the simt dialect: what one GPU thread does.

#ifndef SMALTI_DIALECT_SIMT_SIMTDIALECT_H
#define SMALTI_DIALECT_SIMT_SIMTDIALECT_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "smalti/Dialect/Simt/SimtDialect.h.inc"
#include "smalti/Dialect/Simt/SimtEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "smalti/Dialect/Simt/SimtAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "smalti/Dialect/Simt/SimtTypes.h.inc"

namespace smalti::simt {

/// On a module: the architecture, such as "sm_90".
inline constexpr llvm::StringLiteral archAttrName = "smalti.arch";
/// On a kernel: its LaunchAttr.
inline constexpr llvm::StringLiteral kernelAttrName = "simt.kernel";
/// On a hidden i32 parameter: the axis of the logical grid that it receives.
inline constexpr llvm::StringLiteral gridExtentAttrName = "simt.grid_extent";
/// On a hidden tensor map parameter: its TensorMapSpecAttr.
inline constexpr llvm::StringLiteral tensorMapAttrName = "simt.tensor_map";

// The options of a thread kernel. The first three are i32, the others units.
inline constexpr llvm::StringLiteral maxThreadsAttrName = "simt.max_threads";
inline constexpr llvm::StringLiteral maxClusterAttrName = "simt.max_cluster";
inline constexpr llvm::StringLiteral maxRegistersAttrName =
    "simt.max_registers";
inline constexpr llvm::StringLiteral lineInfoAttrName = "simt.lineinfo";
inline constexpr llvm::StringLiteral noOptAttrName = "simt.no_opt";
/// On any function: f32 may be approximated and flushed, and sums reordered.
inline constexpr llvm::StringLiteral fastMathAttrName = "simt.fastmath";
/// On a device function: it is compiled for other code to call by its name.
inline constexpr llvm::StringLiteral exportAttrName = "simt.export";
/// On a thread kernel's pointer parameter: where `simt.raise` writes.
inline constexpr llvm::StringLiteral exceptionRecordAttrName =
    "simt.exception_record";

// What is known of a thread kernel's launch.

/// On the kernel: the grid has fewer than 2^31 threads along each axis.
inline constexpr llvm::StringLiteral smallGridAttrName = "simt.small_grid";
/// On the kernel: no array that it writes overlaps another.
inline constexpr llvm::StringLiteral disjointAttrName = "simt.disjoint";
/// On an integer parameter: its least and its greatest value, read as signed.
inline constexpr llvm::StringLiteral rangeAttrName = "simt.range";
/// On a pointer parameter: a power of two that divides it.
inline constexpr llvm::StringLiteral alignmentAttrName = "simt.alignment";
/// On a pointer parameter: its array spans fewer than 2^31 bytes.
inline constexpr llvm::StringLiteral smallSpanAttrName = "simt.small_span";

/// The number of an i32 option of `function`, or 0 if it has none.
unsigned getOption(mlir::Operation *function, llvm::StringRef name);

/// Whether `function` is of the thread language: a thread kernel, or not a
/// kernel at all.
bool isThreadCode(mlir::Operation *function);

/// Whether `name` can be written in PTX as it is.
bool isPtxIdentifier(llvm::StringRef name);

/// How `function` is launched, or null if it is not a simt kernel.
LaunchAttr getLaunch(mlir::Operation *function);

/// 90 for "sm_90"; nothing for an architecture that is not supported.
std::optional<unsigned> parseArch(llvm::StringRef name);

/// The architecture of the module that is or holds `op`. Reports an error if
/// it is missing or not supported.
mlir::FailureOr<unsigned> getArch(mlir::Operation *op);

bool isGlobalPointer(mlir::Type type);
bool isGenericPointer(mlir::Type type);

/// The size of a load or store of `type`, or 0 if there is no such access.
unsigned getAccessBytes(mlir::Type type);

/// The size of one element in memory.
unsigned getByteWidth(MmaType type);

} // namespace smalti::simt

#define GET_OP_CLASSES
#include "smalti/Dialect/Simt/SimtOps.h.inc"

#endif // SMALTI_DIALECT_SIMT_SIMTDIALECT_H
