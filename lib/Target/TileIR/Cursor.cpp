// Reads the numbers and lists that a Tile IR file is made of.

#include "Tables.h"

#include "llvm/Support/LEB128.h"

using namespace smalti::tileir;

/// Far above any rank that a tile or a view can usefully have.
static constexpr size_t maxRank = 16;

void File::fail(const char *where, const llvm::Twine &cause) {
  if (!std::exchange(hasFailed, true))
    mlir::emitError(location) << "cannot read Tile IR at offset "
                              << where - content.data() << ": " << cause;
}

bool Cursor::require(bool holds, const llvm::Twine &cause) {
  if (!holds)
    file.fail(last, cause);
  return !file.hasFailed;
}

StringRef Cursor::bytes(uint64_t count) {
  last = rest.data();
  if (!require(count <= rest.size(), rest.end() == file.content.end()
                                         ? "the file ends too soon"
                                         : "an entry ends too soon"))
    return rest.take_front(0);
  return std::exchange(rest, rest.drop_front(count)).take_front(count);
}

uint64_t Cursor::fixed(unsigned width) {
  uint64_t value = 0;
  for (uint8_t byte : llvm::reverse(bytes(width)))
    value = value << 8 | byte;
  return value;
}

uint64_t Cursor::varint() {
  auto isLast = [](uint8_t byte) { return byte < 0x80; };
  size_t length = std::min(rest.take_front(10).find_if(isLast), size_t(9)) + 1;
  StringRef digits = bytes(length);
  const char *error = nullptr;
  uint64_t value = llvm::decodeULEB128(digits.bytes_begin(), nullptr,
                                       digits.bytes_end(), &error);
  return require(!error, "a number has more than 64 bits") ? value : 0;
}

int64_t Cursor::signedVarint() {
  uint64_t zigzag = varint();
  return int64_t(zigzag >> 1 ^ -(zigzag & 1));
}

uint64_t Cursor::choice(uint64_t limit, StringRef what) {
  uint64_t value = varint();
  bool exists =
      require(value < limit, "there is no " + what + " " + llvm::Twine(value));
  return exists ? value : 0;
}

size_t Cursor::count(unsigned width) {
  uint64_t value = varint();
  bool fits = require(value <= rest.size() / width,
                      "there is no room for " + llvm::Twine(value) + " items");
  return fits ? value : 0;
}

Shape Cursor::shape(unsigned width) {
  size_t rank = count(width);
  Shape values;
  if (require(rank <= maxRank, "a rank is above " + llvm::Twine(maxRank)))
    while (rank--)
      values.push_back(llvm::SignExtend64(fixed(width), 8 * width));
  return values;
}

void Cursor::align(uint64_t alignment) {
  if (require(llvm::isPowerOf2_64(alignment),
              "an alignment is not a power of two"))
    bytes(-uint64_t(rest.data() - start) & (alignment - 1));
}
