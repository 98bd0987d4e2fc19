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

/// How `function` is launched, or null if it is not a simt kernel.
LaunchAttr getLaunch(mlir::Operation *function);

/// 90 for "sm_90"; nothing for an architecture that is not supported.
std::optional<unsigned> parseArch(llvm::StringRef name);

/// The architecture of the module that is or holds `op`. Reports an error if
/// it is missing or not supported.
mlir::FailureOr<unsigned> getArch(mlir::Operation *op);

bool isGlobalPointer(mlir::Type type);

/// The size of a load or store of `type`, or 0 if there is no such access.
unsigned getAccessBytes(mlir::Type type);

/// The size of one element in memory.
unsigned getByteWidth(MmaType type);

} // namespace smalti::simt

#define GET_OP_CLASSES
#include "smalti/Dialect/Simt/SimtOps.h.inc"

#endif // SMALTI_DIALECT_SIMT_SIMTDIALECT_H
