// The arithmetic of the tensor cores, on operands already gathered into rows.

#ifndef SMALTI_RUNTIME_EMULATOR_PRODUCT_H
#define SMALTI_RUNTIME_EMULATOR_PRODUCT_H

#include "Abi.h"

#include <array>
#include <cstddef>
#include <span>

namespace smalti::emu {

/// A row of A or a column of B: one instruction's K is always 32 bytes.
using Line = std::array<uint8_t, 32>;

inline constexpr unsigned maxProductRows = 64, maxProductColumns = 256;

/// Puts the four registers that a lane holds of A into the warp's 16 rows.
void placeAFragment(std::span<Line> rows, unsigned lane, const void *registers);

/// Where register `index` of a lane's part of the result lies among the warp's
/// 16 rows, if they are `stride` elements apart.
inline size_t locateResult(unsigned lane, unsigned index, size_t stride) {
  unsigned row = lane / 4 + index / 2 % 2 * 8;
  return row * stride + index / 4 * 8 + lane % 4 * 2 + index % 2;
}

/// Adds A times B to the rows of `sums`, which are `stride` elements apart and
/// hold f32, or i32 for integer operands. A has a multiple of 4 rows, and B of
/// 8 columns.
void multiplyAdd(Format aType, std::span<const Line> a, Format bType,
                 std::span<const Line> b, uint32_t *sums, size_t stride);

} // namespace smalti::emu

#endif // SMALTI_RUNTIME_EMULATOR_PRODUCT_H
