// Turns what MLIR knows into the plain data of a CompileResult.

#ifndef SMALTI_LIB_COMPILER_RESULTS_H
#define SMALTI_LIB_COMPILER_RESULTS_H

#include "smalti/Compiler/Compiler.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"

namespace smalti {

/// Appends `diagnostic` and then its notes.
void appendMessages(const mlir::Diagnostic &diagnostic,
                    std::vector<Message> &messages);

/// The launch metadata of a module of simt kernels.
std::string describeKernels(mlir::ModuleOp module, unsigned arch,
                            Target target);

} // namespace smalti

#endif // SMALTI_LIB_COMPILER_RESULTS_H
