// What the emulator keeps in a tensor map, and the box that a TMA op moves.

#ifndef SMALTI_RUNTIME_EMULATOR_TENSORMAP_H
#define SMALTI_RUNTIME_EMULATOR_TENSORMAP_H

#include "Emulator.h"
#include "SharedMemory.h"

#include <algorithm>

namespace smalti::emu {

/// The spec that `map` was encoded from, if it was.
std::optional<TensorMapSpec> decodeTensorMap(const TensorMap &map);

/// A box of a tensor, and its image in shared memory: dense, innermost
/// dimension first, and then swizzled by address.
struct Box {
  uint32_t getRowBytes() const { return map.box[0] * map.elementBytes; }

  uint32_t getBytes() const {
    uint32_t bytes = map.elementBytes;
    for (uint32_t dim = 0; dim < map.rank; ++dim)
      bytes *= map.box[dim];
    return bytes;
  }

  /// Calls `visit(sharedOffset, global, bytes)` for each chunk, where the first
  /// `bytes` of the chunk lie inside the tensor, at `global`.
  template <typename Visitor> void forEachChunk(Visitor visit) const {
    uint32_t rowBytes = getRowBytes(), rows = getBytes() / rowBytes;
    int64_t begin = int64_t{corner[0]} * map.elementBytes;
    auto end = static_cast<int64_t>(map.extents[0] * map.elementBytes);
    for (uint32_t row = 0; row < rows; ++row) {
      uint8_t *start = findRow(row);
      for (uint32_t byte = 0; byte < rowBytes; byte += chunkBytes) {
        int64_t column = begin + byte;
        bool inside = start && column >= 0 && column < end;
        visit(applySwizzle(offset + row * rowBytes + byte, map.swizzle),
              inside ? start + column : nullptr,
              inside ? std::min<size_t>(chunkBytes, end - column) : 0);
      }
    }
  }

  TensorMapSpec map;
  std::array<int32_t, 5> corner = {};
  /// In shared memory.
  uint32_t offset = 0;

private:
  /// Where the tensor's row begins that holds the box's; null if none does.
  uint8_t *findRow(uint32_t row) const;
};

} // namespace smalti::emu

#endif // SMALTI_RUNTIME_EMULATOR_TENSORMAP_H
