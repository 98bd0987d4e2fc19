// Lowers the fills of a slot that the producer's threads make with cp.async.

#include "Emitter.h"
#include "SharedTile.h"

#include <map>

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

static bool isUniform(Value value) {
  SplatElementsAttr constant;
  return value.getDefiningOp<tile::SplatOp>() ||
         matchPattern(value, m_Constant(&constant));
}

/// Whether the tile `value` changes by the same amount over equal distances.
static bool isAffine(Value value) {
  Operation *op = value.getDefiningOp();
  if (isUniform(value) || isa_and_nonnull<tile::IotaOp>(op))
    return true;
  if (isa_and_nonnull<arith::ExtUIOp>(op))
    return op->getOperand(0).getDefiningOp<tile::IotaOp>();
  bool isLinear = isa_and_nonnull<arith::AddIOp, tile::BroadcastOp>(op) ||
                  (isa_and_nonnull<arith::MulIOp>(op) &&
                   llvm::any_of(op->getOperands(), isUniform));
  return isLinear && llvm::all_of(op->getOperands(), isAffine);
}

/// Whether `mask` only keeps positions within extents, so that it holds
/// throughout a box if it does at two opposite corners.
static bool isBox(Value mask) {
  Operation *op = mask.getDefiningOp();
  if (isa_and_nonnull<arith::AndIOp, tile::BroadcastOp>(op))
    return llvm::all_of(op->getOperands(), isBox);
  auto test = dyn_cast_or_null<arith::CmpIOp>(op);
  if (!test || test.getPredicate() != arith::CmpIPredicate::ult ||
      !isUniform(test.getRhs()))
    return isUniform(mask);
  auto counts = [](Value value) {
    return isUniform(value) || value.getDefiningOp<tile::IotaOp>();
  };
  auto sum = test.getLhs().getDefiningOp<arith::AddIOp>();
  return sum ? isUniform(sum.getLhs()) && counts(sum.getRhs())
             : counts(test.getLhs());
}

/// Whether one pointer walks over a thread's copies. A producer has too few
/// registers for a 64-bit offset for each.
static bool walks(CopyOp op) {
  return getElementTypeOrSelf(op.getOffsets()).isInteger(64) &&
         isAffine(op.getOffsets());
}

/// The 64-bit `value`, such that LLVM cannot make a loop's variable of each of
/// its multiples.
static Value hide(ScalarBuilder &b, Value value) {
  Type i32 = b.getI32Type();
  Scalars halves = b.split(b.bitcast(value, VectorType::get(2, i32)), i32);
  auto pin = simt::PinOp::create(b, halves);
  return b.bitcast(b.join(pin.getResults()), value.getType());
}

Scalars Emitter::getCopySources(CopyOp op, ArrayRef<unsigned> runs) {
  LayoutAttr layout = getLayout(op.getOffsets());
  Type element = getStorageType(op.getBuffer().getType().getElementType());
  Scalars offsets = get(op.getOffsets()), sources;
  std::map<Coordinates, Value> steps;
  for (auto [count, index] : llvm::enumerate(runs)) {
    if (!count || !walks(op)) {
      sources.push_back(getPointer(op.getBase(), offsets[index], element));
      continue;
    }
    unsigned previous = runs[count - 1];
    Coordinates distance = layout.getCoordinates(index);
    for (auto [to, from] : llvm::zip(distance, layout.getCoordinates(previous)))
      to -= from;
    Value &step = steps[distance];
    if (!step)
      step =
          hide(b, arith::SubIOp::create(b, offsets[index], offsets[previous]));
    sources.push_back(LLVM::GEPOp::create(b, sources.back().getType(), element,
                                          sources.back(), step));
  }
  return sources;
}

void Emitter::lower(CopyOp op) {
  LayoutAttr layout = getLayout(op.getOffsets());
  BufferType buffer = op.getBuffer().getType();
  unsigned inner = matchSlabs(buffer)->inner;
  unsigned length =
      vectorBytes / tile::getElementBytes(buffer.getElementType());
  auto ring = op.getBuffer().getDefiningOp<AcquireOp>().getChannel();
  emitRemark(op.getLoc(), "load: cp.async, ")
      << ring.getDefiningOp<ChannelOp>().getStages() << " stages";
  SmallVector<unsigned> runs = llvm::filter_to_vector(
      llvm::seq(layout.getNumRegisters()), [&](unsigned index) {
        return layout.getCoordinates(index)[inner] % length == 0;
      });
  Scalars masks = get(op.getMask());
  auto copyAll = [&](Value predicate, bool isMasked) {
    b.when(b.both(role.isOwner(b, layout), predicate), [&] {
      SharedTile target(b, role, layout, buffer, getScalar(op.getBuffer()),
                        false);
      Scalars sources = getCopySources(op, runs);
      for (auto [index, source] : llvm::zip(runs, sources)) {
        Value bytes = b.i32(vectorBytes), address = target.getAddress(index);
        simt::CopyAsyncOp::create(
            b, address, source,
            isMasked ? b.select(masks[index], bytes, b.i32(0)) : bytes);
      }
    });
  };
  // Other addresses would be held in registers for both versions.
  if (!walks(op) || !isBox(op.getMask()) || llvm::all_equal(masks))
    return copyAll({}, true);
  // Away from the array's edges, the masks are half of the producer's work.
  Value isInside = b.both(masks.front(), masks.back());
  copyAll(isInside, false);
  copyAll(b.flip(isInside, -1), true);
}
