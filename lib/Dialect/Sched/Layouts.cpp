// Layouts in registers, and what reshaping and transposing do to any layout.

#include "smalti/Dialect/Sched/Layouts.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

unsigned TileBits::getShift(unsigned dim) const {
  unsigned shift = 0;
  for (unsigned later = dim + 1; later < getRank(); ++later)
    shift += getCount(later);
  return shift;
}

SmallVector<uint32_t> TileBits::getBits(ArrayRef<unsigned> dims) const {
  SmallVector<uint32_t> bits;
  for (unsigned dim : dims)
    for (unsigned index : llvm::seq(getCount(dim)))
      bits.push_back(getBit(dim, index));
  return bits;
}

uint32_t TileBits::pack(ArrayRef<int64_t> coordinates) const {
  uint32_t bits = 0;
  for (unsigned dim : llvm::seq(getRank())) {
    unsigned count = getCount(dim);
    bits = bits << count | (coordinates[dim] & ((1u << count) - 1));
  }
  return bits;
}

Coordinates TileBits::unpack(uint32_t bits) const {
  Coordinates coordinates(getRank());
  for (unsigned dim = getRank(); dim--; bits >>= getCount(dim))
    coordinates[dim] = bits & ((1u << getCount(dim)) - 1);
  return coordinates;
}

uint32_t sched::applyBases(ArrayRef<uint32_t> bases, uint32_t input) {
  uint32_t result = 0;
  for (auto [index, basis] : llvm::enumerate(bases))
    if (input >> index & 1)
      result ^= basis;
  return result;
}

SmallVector<unsigned> sched::getOuterDims(unsigned rank, unsigned inner) {
  SmallVector<unsigned> dims;
  for (unsigned dim = rank; dim--;)
    if (dim != inner)
      dims.push_back(dim);
  return dims;
}

SmallVector<unsigned> sched::getDimOrder(unsigned rank, unsigned inner) {
  SmallVector<unsigned> order = {inner};
  order.append(getOuterDims(rank, inner));
  return order;
}

// A register's index holds the bits of the bases, and above them the repeats,
// those of the last dimension lowest.

unsigned LayoutAttr::getNumRegisters() const {
  TileBits bits(getShape());
  unsigned count = 1u << getRegisters().size();
  for (int dim : llvm::seq<int>(bits.getRank()))
    if (dim != getWarpRepeat())
      count *= bits.getRepeats(dim);
  return count;
}

Coordinates LayoutAttr::getCoordinates(unsigned index) const {
  TileBits bits(getShape());
  Coordinates coordinates = bits.unpack(applyBases(getRegisters(), index));
  index >>= getRegisters().size();
  for (int dim = bits.getRank(); index && dim--;) {
    if (dim == getWarpRepeat())
      continue;
    coordinates[dim] += index % bits.getRepeats(dim) << bits.getCount(dim);
    index /= bits.getRepeats(dim);
  }
  return coordinates;
}

unsigned LayoutAttr::getRegister(ArrayRef<int64_t> coordinates) const {
  TileBits bits(getShape());
  unsigned index = 0;
  for (int dim : llvm::seq<int>(bits.getRank()))
    if (dim != getWarpRepeat())
      index = index * bits.getRepeats(dim) +
              (coordinates[dim] >> bits.getCount(dim));
  uint32_t packed = bits.pack(coordinates);
  for (uint32_t basis : llvm::reverse(getRegisters()))
    index = index << 1 | ((packed & basis) != 0);
  return index;
}

LayoutAttr sched::getRegisterLayout(MLIRContext *context,
                                    ArrayRef<int64_t> shape,
                                    ArrayRef<uint32_t> lanes,
                                    ArrayRef<uint32_t> warps, int warpRepeat) {
  uint32_t taken = applyBases(lanes, ~0u) | applyBases(warps, ~0u);
  SmallVector<uint32_t> registers;
  for (unsigned index : llvm::seq(TileBits(shape).getTotal()))
    if (!(taken >> index & 1))
      registers.push_back(1u << index);
  return LayoutAttr::get(context, shape, registers, lanes, warps, warpRepeat,
                         {}, {});
}

int sched::findWarpRepeat(ArrayRef<int64_t> shape, unsigned numWarps) {
  int64_t repeats = numWarps >> llvm::countr_zero(numWarps);
  TileBits bits(shape);
  for (unsigned dim : llvm::seq(bits.getRank()))
    if (repeats > 1 && bits.getRepeats(dim) == repeats)
      return dim;
  return -1;
}

LayoutAttr sched::getRunLayout(MLIRContext *context, ArrayRef<int64_t> shape,
                               unsigned runDim, unsigned run, unsigned laneDim,
                               unsigned numWarps) {
  TileBits bits(shape);
  uint32_t inRun = (run - 1) << bits.getShift(runDim) & bits.getMask(runDim);
  SmallVector<uint32_t> threads =
      bits.getBits(getDimOrder(shape.size(), laneDim));
  llvm::erase_if(threads, [&](uint32_t bit) { return bit & inRun; });
  threads.resize(laneBits + llvm::countr_zero(numWarps), 0);
  return getRegisterLayout(
      context, shape, ArrayRef(threads).take_front(laneBits),
      ArrayRef(threads).drop_front(laneBits), findWarpRepeat(shape, numWarps));
}

LayoutAttr sched::getBlockedLayout(MLIRContext *context,
                                   ArrayRef<int64_t> shape, unsigned inner,
                                   unsigned run, unsigned numWarps) {
  unsigned each = 1u << TileBits(shape).getTotal() >>
                  (laneBits + llvm::countr_zero(numWarps));
  return getRunLayout(context, shape, inner, std::clamp(each, 1u, run), inner,
                      numWarps);
}

unsigned sched::getThreadRun(LayoutAttr layout, unsigned dim) {
  TileBits bits(layout.getShape());
  unsigned count = 0;
  while (llvm::is_contained(layout.getRegisters(), bits.getBit(dim, count)))
    ++count;
  return 1u << count;
}

bool sched::hasWarpCopies(LayoutAttr layout, unsigned numWarps) {
  return llvm::is_contained(layout.getWarps(), 0) ||
         (layout.getWarpRepeat() < 0 && !llvm::isPowerOf2_32(numWarps));
}

/// `layout` over `shape`, with `move` applied to the coordinates of each basis.
/// Dimension `dim` becomes `dims[dim]`, or has no repeats left if that is -1.
static LayoutAttr moveBases(LayoutAttr layout, ArrayRef<int64_t> shape,
                            ArrayRef<int> dims,
                            function_ref<uint32_t(uint32_t)> move) {
  auto moveAll = [&](ArrayRef<uint32_t> bases) {
    return llvm::map_to_vector(bases, move);
  };
  if (!layout.isShared()) {
    int repeat = layout.getWarpRepeat();
    return getRegisterLayout(
        layout.getContext(), shape, moveAll(layout.getLanes()),
        moveAll(layout.getWarps()), repeat < 0 ? -1 : dims[repeat]);
  }
  SmallVector<uint32_t> repeatStrides(shape.size(), 0);
  for (auto [dim, stride] : llvm::zip(dims, layout.getRepeatStrides()))
    if (dim >= 0)
      repeatStrides[dim] = stride;
  return LayoutAttr::get(layout.getContext(), shape, {}, {}, {}, -1,
                         moveAll(layout.getOffsets()), repeatStrides);
}

LayoutAttr sched::sliceLayout(LayoutAttr layout, ArrayRef<int64_t> shape) {
  TileBits from(layout.getShape()), to(shape);
  SmallVector<int> dims;
  for (auto [dim, extent] : llvm::enumerate(shape))
    dims.push_back(extent == 1 ? -1 : dim);
  return moveBases(layout, shape, dims,
                   [&](uint32_t bits) { return to.pack(from.unpack(bits)); });
}

LayoutAttr sched::getPartialLayout(LayoutAttr layout, unsigned axis) {
  TileBits from(layout.getShape());
  SmallVector<uint32_t> kept =
      llvm::filter_to_vector(layout.getWarps(), [&](uint32_t basis) {
        return basis & from.getMask(axis);
      });
  SmallVector<int64_t> shape(layout.getShape());
  bool keepsRepeats = layout.getWarpRepeat() == int(axis);
  shape[axis] = (keepsRepeats ? from.getRepeats(axis) : 1) << kept.size();
  TileBits to(shape);
  return moveBases(layout, shape, llvm::to_vector(llvm::seq<int>(shape.size())),
                   [&](uint32_t bits) {
                     Coordinates coordinates = from.unpack(bits);
                     size_t index = llvm::find(kept, bits) - kept.begin();
                     coordinates[axis] = index < kept.size() ? 1 << index : 0;
                     return to.pack(coordinates);
                   });
}

LayoutAttr sched::getScanLayout(LayoutAttr layout, unsigned axis) {
  TileBits bits(layout.getShape());
  SmallVector<uint32_t> places = bits.getBits(axis), order = places;
  std::stable_partition(order.begin(), order.end(), [&](uint32_t bit) {
    return !llvm::is_contained(layout.getWarps(), bit);
  });
  return moveBases(layout, layout.getShape(),
                   llvm::to_vector(llvm::seq<int>(bits.getRank())),
                   [&](uint32_t basis) {
                     size_t index = llvm::find(order, basis) - order.begin();
                     return index < order.size() ? places[index] : basis;
                   });
}

LayoutAttr sched::getSegmentLayout(LayoutAttr layout, unsigned axis) {
  TileBits from(layout.getShape());
  unsigned within = 0;
  while (within < from.getCount(axis) &&
         !llvm::is_contained(layout.getWarps(), from.getBit(axis, within)))
    ++within;
  SmallVector<int64_t> shape(layout.getShape());
  shape[axis] >>= within;
  TileBits to(shape);
  return moveBases(layout, shape, llvm::to_vector(llvm::seq<int>(shape.size())),
                   [&](uint32_t bits) {
                     Coordinates coordinates = from.unpack(bits);
                     coordinates[axis] >>= within;
                     return to.pack(coordinates);
                   });
}

bool sched::hasWarpsAlong(LayoutAttr layout, unsigned axis) {
  return layout.getWarpRepeat() == int(axis) ||
         applyBases(layout.getWarps(), ~0u) &
             TileBits(layout.getShape()).getMask(axis);
}

LayoutAttr sched::reshapeLayout(LayoutAttr layout, ArrayRef<int64_t> shape) {
  // The repeats must keep their order, and their places among the bits.
  TileBits from(layout.getShape()), to(shape);
  SmallVector<int> dims(from.getRank(), -1);
  unsigned target = 0;
  for (unsigned dim : llvm::seq(from.getRank())) {
    if (from.getRepeats(dim) == 1)
      continue;
    while (target < to.getRank() && to.getRepeats(target) == 1)
      ++target;
    if (target == to.getRank() ||
        to.getRepeats(target) != from.getRepeats(dim) ||
        to.getShift(target) + to.getCount(target) !=
            from.getShift(dim) + from.getCount(dim))
      return {};
    dims[dim] = target++;
  }
  return moveBases(layout, shape, dims, [](uint32_t bits) { return bits; });
}

LayoutAttr sched::permuteLayout(LayoutAttr layout, ArrayRef<int32_t> order) {
  auto permute = [&](ArrayRef<int64_t> values) {
    return llvm::map_to_vector(order, [&](int32_t dim) { return values[dim]; });
  };
  SmallVector<int64_t> shape = permute(layout.getShape());
  SmallVector<int> dims(order.size());
  for (auto [target, dim] : llvm::enumerate(order))
    dims[dim] = target;
  TileBits from(layout.getShape()), to(shape);
  return moveBases(layout, shape, dims, [&](uint32_t bits) {
    return to.pack(permute(from.unpack(bits)));
  });
}
