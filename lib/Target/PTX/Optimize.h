// The steps between LLVM IR as translated and LLVM's code generator.

#ifndef SMALTI_LIB_TARGET_PTX_OPTIMIZE_H
#define SMALTI_LIB_TARGET_PTX_OPTIMIZE_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Target/TargetMachine.h"

namespace smalti::ptx {

/// Brings in the libdevice functions that `module` calls, set for IEEE math.
llvm::Error linkLibdevice(llvm::Module &module, llvm::StringRef path,
                          unsigned arch);

void optimize(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace smalti::ptx

#endif // SMALTI_LIB_TARGET_PTX_OPTIMIZE_H
