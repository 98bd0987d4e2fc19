// Guards MLIR bytecode against damage, on which MLIR's reader may crash. The
// sum of the rest of the file goes at the end of its producer's name, so other
// tools still read it.

#include "Checksum.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"

using namespace mlir;

/// The magic number and the format's version.
static constexpr size_t headerBytes = 5;
/// With its eight digits, it keeps what follows aligned to 16 bytes.
static constexpr StringLiteral label = ", crc32=";

static std::string getSum(StringRef bytes) {
  return llvm::utohexstr(llvm::crc32(llvm::arrayRefFromStringRef(bytes)),
                         /*LowerCase=*/true, /*Width=*/8);
}

std::string smalti::addChecksum(StringRef bytecode) {
  size_t end = bytecode.find('\0', headerBytes);
  StringRef rest = bytecode.substr(end);
  return (bytecode.take_front(end) + label + getSum(rest) + rest).str();
}

bool smalti::isDamaged(StringRef bytecode) {
  size_t end = bytecode.find('\0', headerBytes);
  StringRef sum = bytecode.take_front(end).rsplit(label).second;
  return !sum.empty() && sum != getSum(bytecode.substr(end));
}
