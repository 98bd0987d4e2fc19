// The layouts that the tensor cores dictate.
//
// Every fragment is made of pieces of eight rows. A row of a piece goes to four
// neighbouring lanes, each of which holds a run of it: two elements of an
// accumulator, or one register's worth of a factor.

#include "smalti/Dialect/Sched/MmaLayouts.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

/// Warpgroups divide the columns no finer than this, which is a whole slab.
static constexpr unsigned warpgroupColumnBits = 6;

/// The lanes of a fragment whose runs have `runBits` bits and lie along `run`.
static SmallVector<uint32_t> getFragmentLanes(const TileBits &bits,
                                              unsigned run, unsigned runBits,
                                              unsigned row) {
  return {bits.getBit(run, runBits), bits.getBit(run, runBits + 1),
          bits.getBit(row, 0), bits.getBit(row, 1), bits.getBit(row, 2)};
}

bool sched::canMultiply(MmaKind kind, ShapedType lhs, ShapedType acc) {
  if (kind == MmaKind::Fma)
    return true;
  Type factor = lhs.getElementType(), sum = acc.getElementType();
  bool isDouble = factor.isF64() && kind == MmaKind::Warp;
  bool isFloat = isa<Float16Type, BFloat16Type, FloatTF32Type, Float8E4M3FNType,
                     Float8E5M2Type>(factor);
  if (!isDouble && !(isFloat && sum.isF32()) &&
      !(factor.isInteger(8) && sum.isInteger(32)))
    return false;
  int64_t rows =
      kind == MmaKind::Warp ? getFragmentRows(factor) : warpgroupRows;
  // Integer wgmma has fewer widths than the others.
  bool hasCoarseWidths = kind == MmaKind::Warpgroup && factor.isInteger();
  // A warp fills its fragment with copies of a side that is too short.
  auto fits = [&](int64_t extent, int64_t side) {
    return extent % side == 0 || (kind == MmaKind::Warp && side % extent == 0);
  };
  return fits(acc.getDimSize(acc.getRank() - 2), rows) &&
         fits(acc.getShape().back(), fragmentColumns << hasCoarseWidths) &&
         lhs.getShape().back() * tile::getElementBytes(lhs) % mmaDepthBytes ==
             0;
}

LayoutAttr sched::getAccumulatorLayout(MmaKind kind, ShapedType acc,
                                       unsigned numWarps, bool wholeRows) {
  ArrayRef<int64_t> shape = acc.getShape();
  unsigned row = shape.size() - 2, column = row + 1;
  if (kind == MmaKind::Fma)
    return getBlockedLayout(acc.getContext(), shape, column,
                            vectorBytes / tile::getElementBytes(acc), numWarps);

  // The bits that are left for the warps to divide, each list from its lowest.
  TileBits bits(shape);
  SmallVector<uint32_t> batch = bits.getBits(llvm::to_vector(llvm::seq(row)));
  SmallVector<uint32_t> rows = bits.getBits(row);
  SmallVector<uint32_t> columns = bits.getBits(column);
  auto dropFront = [](SmallVector<uint32_t> &list, size_t count) {
    list.erase(list.begin(), list.begin() + std::min(count, list.size()));
  };
  dropFront(rows, llvm::Log2_64(getFragmentRows(acc.getElementType())));
  SmallVector<uint32_t> warps;
  if (kind == MmaKind::Warpgroup) {
    warps = {rows[0], rows[1]};
    dropFront(rows, 2);
    dropFront(columns, bits.getRepeats(column) > 1 ? columns.size()
                                                   : warpgroupColumnBits);
  } else {
    dropFront(columns, llvm::Log2_64(fragmentColumns));
  }

  bool prefersRows = wholeRows || kind == MmaKind::Warpgroup;
  while (warps.size() < unsigned(llvm::countr_zero(numWarps))) {
    bool takesRow =
        !rows.empty() && (prefersRows || rows.size() + 1 >= columns.size());
    SmallVector<uint32_t> &source = !batch.empty() ? batch
                                    : takesRow     ? rows
                                                   : columns;
    warps.push_back(source.empty() ? 0 : source.pop_back_val());
  }
  return getRegisterLayout(acc.getContext(), shape,
                           getFragmentLanes(bits, column, 1, row), warps,
                           findWarpRepeat(shape.drop_back(), numWarps));
}

bool sched::isAccumulatorLayout(MmaKind kind, RankedTensorType acc) {
  if (kind == MmaKind::Fma)
    return true;
  LayoutAttr layout = getLayout(acc);
  TileBits bits(acc.getShape());
  unsigned row = acc.getRank() - 2, column = row + 1;
  ArrayRef<uint32_t> warps = layout.getWarps();
  bool hasFragments =
      llvm::equal(layout.getLanes(), getFragmentLanes(bits, column, 1, row)) &&
      getThreadRun(layout, column) == (bits.getCount(column) ? 2 : 1) &&
      (acc.getElementType().isF64() || !bits.getBit(row, 3) ||
       llvm::is_contained(layout.getRegisters(), bits.getBit(row, 3)));
  if (!hasFragments || kind == MmaKind::Warp)
    return hasFragments;
  if (warps.size() < 2 || warps[0] != bits.getBit(row, 4) ||
      warps[1] != bits.getBit(row, 5) || layout.getWarpRepeat() == int(column))
    return false;
  return llvm::all_of(warps, [&](uint32_t basis) {
    return basis >= 1u << warpgroupColumnBits ||
           !(basis & bits.getMask(column));
  });
}

LayoutAttr sched::getFactorLayout(MmaKind kind, LayoutAttr acc, Factor factor,
                                  ShapedType tile) {
  // A factor has the accumulator's dimensions, but for the depth. Threads that
  // differ only along the dimension that the depth replaces hold copies.
  unsigned rank = tile.getRank(), depth = getDepthDim(factor, rank);
  TileBits from(acc.getShape()), to(tile.getShape());
  auto project = [&](ArrayRef<uint32_t> bases) {
    return llvm::map_to_vector(bases, [&](uint32_t basis) {
      return to.pack(from.unpack(basis & ~from.getMask(depth)));
    });
  };
  SmallVector<uint32_t> lanes = project(acc.getLanes());
  if (kind != MmaKind::Fma) {
    unsigned run = std::max(4 / tile::getElementBytes(tile), 1u);
    lanes = getFragmentLanes(to, depth, llvm::Log2_32(run),
                             factor == Factor::Lhs ? rank - 2 : rank - 1);
  }
  int repeat = acc.getWarpRepeat();
  return getRegisterLayout(tile.getContext(), tile.getShape(), lanes,
                           project(acc.getWarps()),
                           repeat == int(depth) ? -1 : repeat);
}

bool sched::canReadFactor(MmaKind kind, Factor factor, BufferType buffer) {
  if (kind != MmaKind::Warpgroup)
    return true;
  std::optional<Slabs> slabs = matchSlabs(buffer);
  unsigned rank = buffer.getLayout().getShape().size();
  if (!slabs || !slabs->swizzleBytes || slabs->inner + 2 < rank)
    return false;
  // Only 16-bit types can be transposed on their way in.
  return slabs->inner == getDepthDim(factor, rank) ||
         tile::getElementBytes(buffer.getElementType()) == 2;
}
