// Compiles the LLVM and NVVM dialects to PTX.

#ifndef SMALTI_TARGET_PTX_PTXTARGET_H
#define SMALTI_TARGET_PTX_PTXTARGET_H

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace smalti::ptx {

/// The name that PTX and the assembler use for an architecture: "sm_90a".
std::string getTargetName(unsigned arch);

struct EmitOptions {
  unsigned arch = 0;
  /// Whether loops and memory accesses are still as the user wrote them.
  bool optimizeFully = false;
  /// Whether f32 is flushed, and libdevice may approximate.
  bool fastMath = false;
  /// Read only if the module calls into it.
  llvm::StringRef libdevicePath;
  /// If set, receives the optimized LLVM IR.
  std::string *llvmText = nullptr;
  /// Called with a step's name when the step is done.
  llvm::function_ref<void(llvm::StringRef)> onStepDone;
};

/// Takes the result of `buildSimtToNVVMPipeline`. Failures are emitted as
/// diagnostics.
mlir::FailureOr<std::string> emitPtx(mlir::ModuleOp module,
                                     const EmitOptions &options);

} // namespace smalti::ptx

#endif // SMALTI_TARGET_PTX_PTXTARGET_H
