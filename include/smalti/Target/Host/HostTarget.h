// Compiles simt kernels to object code for the emulator.

#ifndef SMALTI_TARGET_HOST_HOSTTARGET_H
#define SMALTI_TARGET_HOST_HOSTTARGET_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

#include <string>

namespace smalti::host {

/// Adds the passes that take a module of simt kernels to the LLVM dialect, with
/// every hardware op turned into a call to the emulator.
void buildSimtToHostPipeline(mlir::OpPassManager &pm);

/// Turns the result of that pipeline into a relocatable object for
/// `LoadedKernel::load`. The code runs on every x86-64 processor, so the host's
/// model need not be in a cache key. Failures are emitted as diagnostics.
/// `llvmText`, if given, receives the final LLVM IR.
mlir::FailureOr<std::string> emitHostObject(mlir::ModuleOp module,
                                            std::string *llvmText = nullptr);

} // namespace smalti::host

#endif // SMALTI_TARGET_HOST_HOSTTARGET_H
