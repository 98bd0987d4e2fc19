// Assembles PTX to a cubin, with NVIDIA's ptxas.

#ifndef SMALTI_TARGET_PTX_ASSEMBLER_H
#define SMALTI_TARGET_PTX_ASSEMBLER_H

#include "smalti/Compiler/Compiler.h"

#include "llvm/Support/Error.h"

namespace smalti::ptx {

struct Assembled {
  std::string cubin;
  std::string log;
};

/// `target` is a name such as "sm_90a".
llvm::Expected<Assembled> assemble(llvm::StringRef program, llvm::StringRef ptx,
                                   llvm::StringRef target);

/// Writes a file, or standard output for "-".
llvm::Error writeFile(llvm::StringRef path, llvm::StringRef bytes);

/// Reads each kernel's registers and spills from the assembler's log.
std::vector<KernelResources> parseResources(llvm::StringRef log);

} // namespace smalti::ptx

#endif // SMALTI_TARGET_PTX_ASSEMBLER_H
