// Declares the passes that prepare simt kernels for LLVM's PTX back end.

#ifndef SMALTI_CONVERSION_SIMTTONVVM_PASSES_H
#define SMALTI_CONVERSION_SIMTTONVVM_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace smalti {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "smalti/Conversion/SimtToNVVM/Passes.h.inc"

/// Takes a module of simt kernels to the LLVM and NVVM dialects.
void buildSimtToNVVMPipeline(mlir::OpPassManager &pm, bool debugWaits,
                             bool lineInfo = true);

/// Spells `name` as a PTX identifier. Different names stay different.
std::string getPtxSymbol(llvm::StringRef name);

} // namespace smalti

#endif // SMALTI_CONVERSION_SIMTTONVVM_PASSES_H
