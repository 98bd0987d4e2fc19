// A thread's place among the warps that run an op.

#include "Role.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

static SmallVector<uint32_t> getThreadBases(LayoutAttr layout, bool byLane) {
  return llvm::to_vector(llvm::concat<const uint32_t>(
      layout.getLanes().take_front(byLane ? laneBits : 0), layout.getWarps()));
}

Value Role::isOwner(ScalarBuilder &b, LayoutAttr layout, bool byLane) const {
  SmallVector<uint32_t> bases = getThreadBases(layout, byLane);
  uint32_t copies = 0;
  for (auto [index, basis] : llvm::enumerate(bases))
    copies |= uint32_t(!basis) << index;
  if (layout.getWarpRepeat() < 0 && !llvm::isPowerOf2_32(numWarps))
    copies |= ~0u << bases.size();
  if (!copies)
    return {};
  return b.equals(b.mask(byLane ? thread : warp, int32_t(copies)), 0);
}

Value Role::getCoordinate(ScalarBuilder &b, LayoutAttr layout, unsigned dim,
                          bool byLane) const {
  TileBits bits(layout.getShape());
  SmallVector<uint32_t> bases = getThreadBases(layout, byLane);
  for (uint32_t &basis : bases)
    basis = bits.unpack(basis)[dim];
  Value coordinate = b.applyLinear(byLane ? thread : warp, bases);
  if (layout.getWarpRepeat() == int(dim))
    return b.add(coordinate, b.mul(getWarpRepeat(b), 1 << bits.getCount(dim)));
  return coordinate;
}

void Role::synchronize(ScalarBuilder &b) const {
  if (numBlocks > 1)
    simt::ClusterBarrierOp::create(b);
  else if (numWarps == 1 || !isFirstWarp)
    simt::WarpSyncOp::create(b);
  else
    simt::BarrierOp::create(b, b.i32(barrier), numWarps * warpSize);
}
