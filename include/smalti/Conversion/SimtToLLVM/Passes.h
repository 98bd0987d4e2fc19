// Declares the last MLIR pass, which the GPU and the emulator share.

#ifndef SMALTI_CONVERSION_SIMTTOLLVM_PASSES_H
#define SMALTI_CONVERSION_SIMTTOLLVM_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace smalti {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "smalti/Conversion/SimtToLLVM/Passes.h.inc"

/// Reports the first op that no target's code generator takes.
/// A target's pass calls this before it changes anything.
mlir::LogicalResult checkLowerable(mlir::ModuleOp module);

} // namespace smalti

#endif // SMALTI_CONVERSION_SIMTTOLLVM_PASSES_H
