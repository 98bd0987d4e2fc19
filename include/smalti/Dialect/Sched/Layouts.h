// The algebra of layouts, and the constructors of those for general use.
//
// Think of an element's coordinates as a string of bits. A layout in registers
// deals those bits out: five to the lanes, some to the warps, and the rest to
// each thread's registers. Which bits the registers get decides how wide an
// access can be; which the lanes get decides whether it coalesces. A reshape
// leaves the string as it is, a transposition reorders it, and a reduction
// drops a part. A layout in shared memory may also XOR bits together, which
// spreads a column over the banks.

#ifndef SMALTI_DIALECT_SCHED_LAYOUTS_H
#define SMALTI_DIALECT_SCHED_LAYOUTS_H

#include "smalti/Dialect/Sched/SchedDialect.h"

namespace smalti::sched {

using Coordinates = llvm::SmallVector<int64_t>;

/// Packs coordinates into one string of bits, the last dimension lowest. Of an
/// extent that is an odd count times 2^n, the low n bits are packed. What is
/// left of the coordinate is its repeat.
class TileBits {
public:
  explicit TileBits(llvm::ArrayRef<int64_t> shape) : shape(shape) {}

  unsigned getRank() const { return shape.size(); }
  unsigned getCount(unsigned dim) const {
    return llvm::countr_zero(uint64_t(shape[dim]));
  }
  unsigned getShift(unsigned dim) const;
  unsigned getTotal() const { return getShift(0) + getCount(0); }
  int64_t getRepeats(unsigned dim) const { return shape[dim] >> getCount(dim); }
  uint32_t getMask(unsigned dim) const {
    return ((1u << getCount(dim)) - 1) << getShift(dim);
  }
  /// Bit `index` of a coordinate, or zero if it has no such bit.
  uint32_t getBit(unsigned dim, unsigned index) const {
    return index < getCount(dim) ? 1u << (getShift(dim) + index) : 0;
  }
  /// The bits of `dims`, each from its lowest.
  llvm::SmallVector<uint32_t> getBits(llvm::ArrayRef<unsigned> dims) const;

  uint32_t pack(llvm::ArrayRef<int64_t> coordinates) const;
  Coordinates unpack(uint32_t bits) const;

private:
  llvm::SmallVector<int64_t, 4> shape;
};

/// The XOR of the `bases` that the set bits of `input` select.
uint32_t applyBases(llvm::ArrayRef<uint32_t> bases, uint32_t input);

/// The dimensions of a tile of `rank` other than `inner`, from the last.
llvm::SmallVector<unsigned> getOuterDims(unsigned rank, unsigned inner);

/// `inner`, then the outer dimensions.
llvm::SmallVector<unsigned> getDimOrder(unsigned rank, unsigned inner);

//===----------------------------------------------------------------------===//
// Layouts in registers
//===----------------------------------------------------------------------===//

/// The layout whose registers hold whatever the lanes and the warps do not.
LayoutAttr getRegisterLayout(mlir::MLIRContext *context,
                             llvm::ArrayRef<int64_t> shape,
                             llvm::ArrayRef<uint32_t> lanes,
                             llvm::ArrayRef<uint32_t> warps, int warpRepeat);

/// The dimension, if any, whose repeats match those of `numWarps`.
int findWarpRepeat(llvm::ArrayRef<int64_t> shape, unsigned numWarps);

/// Each thread holds runs of `run` elements along `runDim`, and neighbouring
/// threads are neighbours along `laneDim`.
LayoutAttr getRunLayout(mlir::MLIRContext *context,
                        llvm::ArrayRef<int64_t> shape, unsigned runDim,
                        unsigned run, unsigned laneDim, unsigned numWarps);

/// Neighbouring threads hold neighbouring runs along `inner`, of up to `run`
/// elements: fewer if there are otherwise not enough for all threads.
LayoutAttr getBlockedLayout(mlir::MLIRContext *context,
                            llvm::ArrayRef<int64_t> shape, unsigned inner,
                            unsigned run, unsigned numWarps);

/// How many consecutive elements along `dim` each thread holds.
unsigned getThreadRun(LayoutAttr layout, unsigned dim);

/// Whether some of `numWarps` warps hold the same elements.
bool hasWarpCopies(LayoutAttr layout, unsigned numWarps);

/// Whether some of the threads of `numWarps` warps hold the same elements.
inline bool hasCopies(LayoutAttr layout, unsigned numWarps) {
  return llvm::is_contained(layout.getLanes(), 0) ||
         hasWarpCopies(layout, numWarps);
}

/// What is left of `layout` when some of its extents shrink to one: the layout
/// of a reduction's result, and of a broadcast's source.
LayoutAttr sliceLayout(LayoutAttr layout, llvm::ArrayRef<int64_t> shape);

/// The layout of the result of `sched.reduce` along `axis`.
LayoutAttr getPartialLayout(LayoutAttr layout, unsigned axis);

/// `layout` with the bits of `axis` dealt out again, the warps' last. Each warp
/// then has one stretch of the axis.
LayoutAttr getScanLayout(LayoutAttr layout, unsigned axis);

/// The layout of a tile with one element for each segment of `axis`: the
/// longest aligned stretches that each lie in one warp and one repeat.
LayoutAttr getSegmentLayout(LayoutAttr layout, unsigned axis);

/// Whether different warps hold different parts of `axis`.
bool hasWarpsAlong(LayoutAttr layout, unsigned axis);

//===----------------------------------------------------------------------===//
// Layouts in shared memory
//===----------------------------------------------------------------------===//

/// The arrangement that the copy engine writes and the tensor cores read. The
/// tile is cut along `inner` into slabs that are `width` elements wide. Each
/// slab holds its rows in order, and they are swizzled if `swizzleBytes`, their
/// size, is not zero.
struct Slabs {
  unsigned inner;
  int64_t width;
  unsigned swizzleBytes;
};

/// The slabs for a tile whose dimension `inner` is contiguous.
Slabs getSlabs(llvm::ArrayRef<int64_t> shape, unsigned inner,
               unsigned elementBytes);

/// A buffer for `tile`, in the slabs that `getSlabs` gives.
BufferType getSlabBuffer(mlir::ShapedType tile, unsigned inner);

/// The slabs of `buffer`, if it is one that `getSlabBuffer` makes.
std::optional<Slabs> matchSlabs(BufferType buffer);

/// A buffer with the elements of `tile` in row-major order.
BufferType getRowMajorBuffer(mlir::ShapedType tile);

/// A shared layout turned round: from coordinates to an offset in elements.
class SharedMap {
public:
  explicit SharedMap(LayoutAttr layout);

  /// Whether a layout with these fields gives each element its own offset.
  static bool isBijective(llvm::ArrayRef<int64_t> shape,
                          llvm::ArrayRef<uint32_t> offsets,
                          llvm::ArrayRef<uint32_t> repeatStrides);

  /// The bits of the offset for the packed coordinates `bits`.
  uint32_t getOffsetBits(uint32_t bits) const {
    return applyBases(columns, bits);
  }
  /// The elements that bit `index` of the offset stands for: 2^index, times the
  /// repeats that lie below it.
  int64_t getBitStride(unsigned index) const { return strides[index]; }
  int64_t getRepeatStride(unsigned dim) const {
    return layout.getRepeatStrides()[dim];
  }
  int64_t spread(uint32_t offsetBits) const;
  int64_t getOffset(llvm::ArrayRef<int64_t> coordinates) const;

private:
  LayoutAttr layout;
  TileBits bits;
  llvm::SmallVector<uint32_t> columns;
  llvm::SmallVector<int64_t> strides;
};

//===----------------------------------------------------------------------===//
// Both kinds
//===----------------------------------------------------------------------===//

/// The layout under which a reshape moves nothing, or null if that would split
/// or join repeats.
LayoutAttr reshapeLayout(LayoutAttr layout, llvm::ArrayRef<int64_t> shape);

/// The layout under which `tile.permute` by `order` moves nothing.
LayoutAttr permuteLayout(LayoutAttr layout, llvm::ArrayRef<int32_t> order);

} // namespace smalti::sched

#endif // SMALTI_DIALECT_SCHED_LAYOUTS_H
