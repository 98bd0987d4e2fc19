// Declares the passes that prepare thread code for both targets.

#ifndef SMALTI_DIALECT_SIMT_TRANSFORMS_PASSES_H
#define SMALTI_DIALECT_SIMT_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace smalti::simt {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "smalti/Dialect/Simt/Transforms/Passes.h.inc"

/// LLVM's numbers for the GPU's memories.
enum AddressSpace : std::uint8_t { Global = 1, Shared = 3, Constant = 4 };

/// Where the shared arrays that `simt-place-arrays` made lie in one block.
struct SharedLayout {
  explicit SharedLayout(mlir::ModuleOp module);

  /// By the name of the global.
  llvm::StringMap<uint64_t> offsets;
  /// The end of the static arrays, and the start of the dynamic ones.
  uint64_t staticBytes = 0, dynamicOffset = 0;
};

/// Optimizes thread code, and leaves only ops that stand for hardware. It does
/// not touch the code of a tile kernel.
void buildThreadPipeline(mlir::OpPassManager &pm, bool forGpu);

} // namespace smalti::simt

#endif // SMALTI_DIALECT_SIMT_TRANSFORMS_PASSES_H
