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
  for (unsigned dim : getOuterDims(shape.size(), inner)) {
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
  SmallVector<uint32_t> repeatStrides(shape.size(), 0);
  int64_t elements = slabs.width;
  auto finishDim = [&](unsigned dim, int64_t times) {
    elements *= times;
    if (bits.getRepeats(dim) > 1)
      repeatStrides[dim] = elements / bits.getRepeats(dim);
  };
  for (unsigned dim : getOuterDims(shape.size(), inner)) {
    llvm::append_range(offsets, bits.getBits(dim));
    finishDim(dim, shape[dim]);
  }
  offsets.append(nextSlab, columns.end());
  finishDim(inner, shape[inner] / slabs.width);

  // The hardware XORs the bits of an address from 128 up into those from 16 up.
  unsigned low = llvm::Log2_32(vectorBytes / elementBytes);
  unsigned high = llvm::Log2_32(bankRowBytes / elementBytes);
  for (unsigned bit = 0; vectorBytes << bit < slabs.swizzleBytes; ++bit)
    offsets[high + bit] ^= offsets[low + bit];
  return BufferType::get(tile.getContext(), tile.getElementType(),
                         LayoutAttr::get(tile.getContext(), shape, {}, {}, {},
                                         -1, offsets, repeatStrides));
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
  SmallVector<uint32_t> repeatStrides;
  for (unsigned dim : llvm::seq(rank))
    repeatStrides.push_back(
        bits.getRepeats(dim) > 1
            ? ShapedType::getNumElements(tile.getShape().drop_front(dim)) /
                  bits.getRepeats(dim)
            : 0);
  return BufferType::get(
      tile.getContext(), tile.getElementType(),
      LayoutAttr::get(tile.getContext(), tile.getShape(), {}, {}, {}, -1,
                      bits.getBits(getDimOrder(rank, rank - 1)),
                      repeatStrides));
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

/// What each bit of the offset stands for, if the repeats fit between the bits.
static std::optional<SmallVector<int64_t>>
getBitStrides(ArrayRef<int64_t> shape, ArrayRef<uint32_t> repeatStrides) {
  TileBits bits(shape);
  SmallVector<int64_t> strides;
  int64_t stride = 1;
  for (;;) {
    size_t dim = llvm::find(repeatStrides, stride) - repeatStrides.begin();
    if (dim < shape.size() && bits.getRepeats(dim) > 1) {
      stride *= bits.getRepeats(dim);
    } else if (strides.size() < bits.getTotal()) {
      strides.push_back(stride);
      stride *= 2;
    } else {
      break;
    }
  }
  if (stride != ShapedType::getNumElements(shape))
    return std::nullopt;
  return strides;
}

SharedMap::SharedMap(LayoutAttr layout)
    : layout(layout), bits(layout.getShape()),
      columns(*invert(layout.getOffsets())),
      strides(*getBitStrides(layout.getShape(), layout.getRepeatStrides())) {}

bool SharedMap::isBijective(ArrayRef<int64_t> shape, ArrayRef<uint32_t> offsets,
                            ArrayRef<uint32_t> repeatStrides) {
  return offsets.size() == TileBits(shape).getTotal() && invert(offsets) &&
         repeatStrides.size() == shape.size() &&
         getBitStrides(shape, repeatStrides);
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
