// The steps between LLVM IR as translated and LLVM's code generator.

#ifndef SMALTI_LIB_TARGET_PTX_OPTIMIZE_H
#define SMALTI_LIB_TARGET_PTX_OPTIMIZE_H

#include "smalti/Target/PTX/PtxTarget.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Support/Error.h"
#include "llvm/Target/TargetMachine.h"

namespace smalti::ptx {

/// Brings in the libdevice functions that `module` calls.
llvm::Error linkLibdevice(llvm::Module &module, const EmitOptions &options);

void optimize(llvm::Module &module, llvm::TargetMachine &machine,
              const EmitOptions &options);

/// Replaces f32 square roots and divisions with equal, plainer code.
struct ExpandRoots : llvm::PassInfoMixin<ExpandRoots> {
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &);
};

/// The passes for code that is still as the user wrote it.
llvm::FunctionPassManager buildThreadPasses();

/// Works around ptxas's reading of a narrow store of a float. It comes last.
void protectFloatBits(llvm::Function &function);

/// Works around ptxas's unrolling of loops with very long steps.
void protectLongSteps(llvm::Function &function);

/// Works around ptxas's folding of integer negations.
std::string expandNegations(llvm::StringRef text);

} // namespace smalti::ptx

#endif // SMALTI_LIB_TARGET_PTX_OPTIMIZE_H
