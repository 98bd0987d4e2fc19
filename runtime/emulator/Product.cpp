// One vectorized matrix product for every operand type but f64.
//
// All operands are exact as floats, and so are their products. The sum of 32
// products of bytes is exact too, so integers take the same path.

#include "Product.h"
#include "Floats.h"

#include <bit>
#include <cstring>

using namespace smalti::emu;

using Floats = float __attribute__((vector_size(16)));
using Integers = int32_t __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));

static constexpr unsigned maxDepth = sizeof(Line);
/// The part of the result that stays in the host's registers.
static constexpr unsigned tileRows = 4, tileColumns = 8;

void smalti::emu::placeAFragment(std::span<Line> rows, unsigned lane,
                                 const void *registers) {
  for (size_t i = 0; i < 4; ++i)
    std::memcpy(&rows[lane / 4 + i % 2 * 8][i / 2 * 16 + lane % 4 * 4],
                static_cast<const uint8_t *>(registers) + 4 * i, 4);
}

/// Writes the line's elements `step` apart.
static void unpack(Format type, const Line &from, float *to, size_t step) {
  auto convert = [&]<typename Element>(Element) {
    using Elements = std::array<Element, sizeof(Line) / sizeof(Element)>;
    for (Element bits : std::bit_cast<Elements>(from)) {
      bool integral = type == Format::S8 || type == Format::U8;
      *to = integral ? static_cast<float>(bits) : decode(type, bits);
      to += step;
    }
  };
  if (type == Format::S8)
    convert(int8_t{});
  else if (getBytes(type) == 1)
    convert(uint8_t{});
  else if (getBytes(type) == 2)
    convert(uint16_t{});
  else
    convert(uint32_t{});
}

static void addTo(uint32_t *sums, Floats part, bool integral) {
  Words old;
  std::memcpy(&old, sums, sizeof(old));
  Words updated =
      integral
          ? old + std::bit_cast<Words>(__builtin_convertvector(part, Integers))
          : std::bit_cast<Words>(std::bit_cast<Floats>(old) + part);
  std::memcpy(sums, &updated, sizeof(updated));
}

void smalti::emu::multiplyAdd(Format aType, std::span<const Line> a,
                              Format bType, std::span<const Line> b,
                              uint32_t *sums, size_t stride) {
  unsigned depth = maxDepth / getBytes(aType);
  bool integral = aType == Format::S8 || aType == Format::U8;
  float rows[maxProductRows][maxDepth];
  for (size_t row = 0; row < a.size(); ++row)
    unpack(aType, a[row], rows[row], 1);

  for (size_t column = 0; column < b.size(); column += tileColumns) {
    float panel[maxDepth * tileColumns];
    for (size_t i = 0; i < tileColumns; ++i)
      unpack(bType, b[column + i], panel + i, tileColumns);
    for (size_t row = 0; row < a.size(); row += tileRows) {
      Floats tile[tileRows][2] = {};
      for (size_t k = 0; k < depth; ++k) {
        Floats right[2];
        std::memcpy(right, panel + k * tileColumns, sizeof(right));
        for (size_t i = 0; i < tileRows; ++i) {
          tile[i][0] += rows[row + i][k] * right[0];
          tile[i][1] += rows[row + i][k] * right[1];
        }
      }
      for (size_t i = 0; i < tileRows; ++i) {
        uint32_t *place = sums + (row + i) * stride + column;
        addTo(place, tile[i][0], integral);
        addTo(place + 4, tile[i][1], integral);
      }
    }
  }
}
