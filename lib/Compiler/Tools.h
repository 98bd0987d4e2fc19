// What the command-line programs share.

#ifndef SMALTI_LIB_COMPILER_TOOLS_H
#define SMALTI_LIB_COMPILER_TOOLS_H

#include "smalti/Compiler/Compiler.h"

#include "llvm/Support/CommandLine.h"

namespace smalti {

/// The options that say where NVIDIA's parts are.
struct ToolkitFlags {
  explicit ToolkitFlags(llvm::cl::OptionCategory &category);

  llvm::cl::opt<std::string> libdevice, ptxas;
};

/// Prints the version, and an id that differs between any two builds.
void printVersion(llvm::raw_ostream &out);

/// Prints to standard error, as compilers do.
void printMessages(llvm::StringRef program, llvm::ArrayRef<Message> messages,
                   bool withRemarks);

} // namespace smalti

#endif // SMALTI_LIB_COMPILER_TOOLS_H
