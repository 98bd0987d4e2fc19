// Tile kernels that come from a file, and their variants for one launch. The
// rules of Compiler.h hold here too.

#ifndef SMALTI_COMPILER_STOREDKERNELS_H
#define SMALTI_COMPILER_STOREDKERNELS_H

#include "smalti/Compiler/Compiler.h"

namespace smalti {

struct StoredKernel {
  std::string name;
  /// Such as "i32", "ptr" or, where Tile IR says what it points to, "ptr f16".
  std::vector<std::string> parameters;
  /// The writable globals that it refers to.
  std::vector<std::string> variables;
};

struct StoredFile {
  /// An error and its notes, if the file cannot be read.
  std::vector<Message> messages;
  Module module;
  std::vector<StoredKernel> kernels;
};

/// Reads Tile IR bytecode, with the hints for `arch`, or MLIR text.
SMALTI_EXPORT StoredFile readKernels(std::string_view content,
                                     const std::string &sourceName,
                                     const std::string &arch);

/// What a launch passes as one parameter.
struct Word {
  /// If false, the kernel has no parameter for it, and gets one to ignore.
  bool isWanted = true;
  unsigned divisor = 1;
  bool isPositive = false;
  bool isOne = false;
};

struct LaunchFacts {
  /// The wanted ones are the kernel's parameters, in order.
  std::vector<Word> words;
  /// 32 bits hold the offset of each array's every element.
  bool isSmall = false;
  /// An array that is written overlaps another.
  bool overlaps = false;
};

/// Leaves of the module only kernel number `index`, fitted to `facts`. A float
/// narrower than an f32 is then passed as an f32. Returns which of the words
/// are pointers that it may write through.
SMALTI_EXPORT std::vector<unsigned>
specializeKernel(Module &module, unsigned index, const LaunchFacts &facts);

/// The program smalti-tileiras.
SMALTI_EXPORT int tileirasMain(int argc, char **argv);

} // namespace smalti

#endif // SMALTI_COMPILER_STOREDKERNELS_H
