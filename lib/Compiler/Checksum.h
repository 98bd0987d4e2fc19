// Guards MLIR bytecode against damage.

#ifndef SMALTI_LIB_COMPILER_CHECKSUM_H
#define SMALTI_LIB_COMPILER_CHECKSUM_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace smalti {

std::string addChecksum(llvm::StringRef bytecode);

/// Whether `bytecode` has a checksum, and that is wrong.
bool isDamaged(llvm::StringRef bytecode);

inline constexpr llvm::StringLiteral damagedMessage =
    "the file is damaged or cut short: its checksum is wrong";

} // namespace smalti

#endif // SMALTI_LIB_COMPILER_CHECKSUM_H
