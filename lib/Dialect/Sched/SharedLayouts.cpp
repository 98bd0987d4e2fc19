// Layouts in shared memory, and the offsets that they give.

#include "smalti/Dialect/Sched/Layouts.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

/// The longest side of a box of the copy engine.
static constexpr int64_t maxSlabWidth = 256;
/// A swizzle permutes each group of this many rows in the same way.
static constexpr int64_t swizzleRows = 8;

Slabs sched::getSlabs(ArrayRef<int64_t> shape, unsigned inner,
                      unsigned elementBytes) {
  TileBits bits(shape);
  int64_t rows = 1;
  for (auto order = getDimOrder(shape.size(), inner);
       unsigned dim : llvm::drop_begin(order)) {
    rows <<= bits.getCount(dim);
    if (bits.getRepeats(dim) > 1)
      break;
  }
  int64_t width = int64_t(1) << bits.getCount(inner);
  unsigned bytes = std::min<int64_t>(width * elementBytes, bankRowBytes);
  if (rows < swizzleRows || bytes <= vectorBytes)
    return {inner, std::min(width, maxSlabWidth), 0};
  return {inner, bytes / elementBytes, bytes};
}

BufferType sched::getSlabBuffer(ShapedType tile, unsigned inner) {
  ArrayRef<int64_t> shape = tile.getShape();
  unsigned elementBytes = tile::getElementBytes(tile);
  Slabs slabs = getSlabs(shape, inner, elementBytes);
  TileBits bits(shape);
  SmallVector<uint32_t> columns = bits.getBits(inner);
  auto nextSlab = columns.begin() + llvm::Log2_64(slabs.width);

  SmallVector<uint32_t> offsets(columns.begin(), nextSlab);
  SmallVector<uint32_t> repeatAt(shape.size(), 0);
  for (auto order = getDimOrder(shape.size(), inner);
       unsigned dim : llvm::drop_begin(order)) {
    llvm::append_range(offsets, bits.getBits(dim));
    if (bits.getRepeats(dim) > 1)
      repeatAt[dim] = offsets.size();
  }
  offsets.append(nextSlab, columns.end());
  if (bits.getRepeats(inner) > 1)
    repeatAt[inner] = offsets.size();

  // The hardware XORs the bits of an address from 128 up into those from 16 up.
  unsigned low = llvm::Log2_32(vectorBytes / elementBytes);
  unsigned high = llvm::Log2_32(bankRowBytes / elementBytes);
  for (unsigned bit = 0; vectorBytes << bit < slabs.swizzleBytes; ++bit)
    offsets[high + bit] ^= offsets[low + bit];
  return BufferType::get(tile.getContext(), tile.getElementType(),
                         LayoutAttr::get(tile.getContext(), shape, {}, {}, {},
                                         -1, offsets, repeatAt));
}

std::optional<Slabs> sched::matchSlabs(BufferType buffer) {
  RankedTensorType tile = buffer.getTileType();
  for (unsigned inner = tile.getRank(); inner--;)
    if (tile.getDimSize(inner) > 1 && getSlabBuffer(tile, inner) == buffer)
      return getSlabs(tile.getShape(), inner, tile::getElementBytes(tile));
  return std::nullopt;
}

BufferType sched::getRowMajorBuffer(ShapedType tile) {
  TileBits bits(tile.getShape());
  unsigned rank = tile.getRank();
  SmallVector<uint32_t> repeatAt;
  for (unsigned dim : llvm::seq(rank))
    repeatAt.push_back(
        bits.getRepeats(dim) > 1 ? bits.getShift(dim) + bits.getCount(dim) : 0);
  return BufferType::get(
      tile.getContext(), tile.getElementType(),
      LayoutAttr::get(tile.getContext(), tile.getShape(), {}, {}, {}, -1,
                      bits.getBits(getDimOrder(rank, rank - 1)), repeatAt));
}

/// The columns of the inverse of the square matrix with the columns `bases`, by
/// Gauss-Jordan elimination.
static std::optional<SmallVector<uint32_t>> invert(ArrayRef<uint32_t> bases) {
  SmallVector<uint32_t> images(bases), inverse;
  for (unsigned index : llvm::seq(bases.size()))
    inverse.push_back(1u << index);
  for (unsigned bit : llvm::seq(bases.size())) {
    unsigned pivot = bit;
    while (pivot < bases.size() && !(images[pivot] >> bit & 1))
      ++pivot;
    if (pivot == bases.size())
      return std::nullopt;
    std::swap(images[bit], images[pivot]);
    std::swap(inverse[bit], inverse[pivot]);
    for (unsigned other : llvm::seq(bases.size())) {
      if (other != bit && images[other] >> bit & 1) {
        images[other] ^= images[bit];
        inverse[other] ^= inverse[bit];
      }
    }
  }
  return inverse;
}

SharedMap::SharedMap(LayoutAttr layout)
    : layout(layout), bits(layout.getShape()),
      columns(*invert(layout.getOffsets())) {}

bool SharedMap::isInvertible(ArrayRef<uint32_t> offsets) {
  return invert(offsets).has_value();
}

int64_t SharedMap::getBitStride(unsigned index) const {
  int64_t stride = int64_t(1) << index;
  for (auto [dim, position] : llvm::enumerate(layout.getRepeatAt()))
    if (position <= index)
      stride *= bits.getRepeats(dim);
  return stride;
}

int64_t SharedMap::getRepeatStride(unsigned dim) const {
  // Of the repeats at one position, those of a later dimension lie within.
  uint32_t own = layout.getRepeatAt()[dim];
  int64_t stride = int64_t(1) << own;
  for (auto [other, position] : llvm::enumerate(layout.getRepeatAt()))
    if (position < own || (position == own && other > dim))
      stride *= bits.getRepeats(other);
  return stride;
}

int64_t SharedMap::spread(uint32_t offsetBits) const {
  int64_t offset = 0;
  for (; offsetBits; offsetBits &= offsetBits - 1)
    offset += getBitStride(llvm::countr_zero(offsetBits));
  return offset;
}

int64_t SharedMap::getOffset(ArrayRef<int64_t> coordinates) const {
  int64_t offset = spread(getOffsetBits(bits.pack(coordinates)));
  for (auto [dim, coordinate] : llvm::enumerate(coordinates))
    if (int64_t repeat = coordinate >> bits.getCount(dim))
      offset += repeat * getRepeatStride(dim);
  return offset;
}
