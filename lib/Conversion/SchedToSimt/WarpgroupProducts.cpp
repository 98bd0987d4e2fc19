// Lowers matrix products to wgmma.

#include "Emitter.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

static constexpr int64_t maxColumns = 256, warpRows = 16, slabColumns = 64;
static constexpr size_t minSumsPerFactor = 16;

/// The columns of one instruction: the most that divide those which lie side by
/// side in a warpgroup, and that start at a slab.
static int64_t getColumns(LayoutAttr layout) {
  TileBits bits(layout.getShape());
  int64_t run = layout.getShape().back();
  for (uint32_t basis : layout.getWarps())
    if (basis & bits.getMask(bits.getRank() - 1))
      run = std::min<int64_t>(run, basis);
  int64_t unit = std::gcd(run, slabColumns);
  int64_t columns = std::min(run, maxColumns);
  while (run % columns || columns % unit)
    --columns;
  return columns;
}

static simt::AccumulatorType getAccumulatorType(RankedTensorType tile) {
  return simt::AccumulatorType::get(tile.getContext(),
                                    getColumns(getLayout(tile)) / 2,
                                    tile.getElementType());
}

SmallVector<Type> sched::getAccumulatorTypes(RankedTensorType tile) {
  simt::AccumulatorType type = getAccumulatorType(tile);
  return SmallVector<Type>(getLayout(tile).getNumRegisters() / type.getCount(),
                           type);
}

/// The registers of `layout` that each of its accumulators holds.
static SmallVector<SmallVector<unsigned>> getFragments(LayoutAttr layout) {
  int64_t columns = getColumns(layout);
  return llvm::map_to_vector(getFragmentOrigins(layout, warpRows, columns),
                             [&](const Coordinates &origin) {
                               return getAccumulatorFragment(layout, origin,
                                                             warpRows, columns);
                             });
}

namespace {
/// Tells the tensor cores where a factor is in shared memory.
class Descriptor {
public:
  Descriptor(ScalarBuilder &b, const Role &role, LayoutAttr acc, Factor factor,
             BufferType buffer, Value address);

  /// The descriptor of the part that starts at `origin`.
  Value at(ScalarBuilder &b, ArrayRef<int64_t> origin) const;

  bool isTransposed;

private:
  SharedMap map;
  unsigned elementBytes;
  Value low;
  uint64_t high;
};
} // namespace

Descriptor::Descriptor(ScalarBuilder &b, const Role &role, LayoutAttr acc,
                       Factor factor, BufferType buffer, Value address)
    : map(buffer.getLayout()),
      elementBytes(tile::getElementBytes(buffer.getElementType())) {
  RankedTensorType tile = buffer.getTileType();
  Slabs slabs = *matchSlabs(buffer);
  isTransposed = slabs.inner != getDepthDim(factor, tile.getRank());

  // The hardware itself tells the four warps of a warpgroup apart.
  LayoutAttr layout = getFactorLayout(MmaKind::Warpgroup, acc, factor, tile);
  for (size_t bit = 2; bit < layout.getWarps().size(); ++bit) {
    int64_t distance = map.spread(map.getOffsetBits(layout.getWarps()[bit]));
    address = b.add(address, b.mul(b.mask(b.shiftRight(role.warp, bit), 1),
                                   distance * elementBytes));
  }
  if (int dim = layout.getWarpRepeat(); dim >= 0)
    address = b.add(address, b.mul(role.getWarpRepeat(b),
                                   map.getRepeatStride(dim) * elementBytes));

  // All distances count 16 bytes. The leading one goes from slab to slab, which
  // only a transposed factor crosses; the other over eight rows.
  int64_t slabBytes =
      tile::getTileBytes(tile) / tile.getDimSize(slabs.inner) * slabs.width;
  int64_t leading = isTransposed ? slabBytes / 16 : 1;
  uint64_t mode = llvm::Log2_32(2 * bankRowBytes / slabs.swizzleBytes);
  low = b.add(b.mask(b.shiftRight(address, 4), 0x3fff), leading << 16);
  high = mode << 62 | uint64_t(8 * slabs.swizzleBytes / 16) << 32;
}

Value Descriptor::at(ScalarBuilder &b, ArrayRef<int64_t> origin) const {
  Value moved = b.add(low, map.getOffset(origin) * elementBytes / 16);
  return b.apply<arith::OrIOp>(arith::ExtUIOp::create(b, b.getI64Type(), moved),
                               high);
}

Scalars Emitter::beginAccumulators(Value tile) {
  auto type = cast<RankedTensorType>(tile.getType());
  Scalars values = get(tile), accumulators;
  for (ArrayRef<unsigned> fragment : getFragments(getLayout(type)))
    accumulators.push_back(simt::WgmmaBeginOp::create(
        b, getAccumulatorType(type),
        llvm::map_to_vector(fragment,
                            [&](unsigned index) { return values[index]; })));
  return accumulators;
}

Scalars Emitter::endAccumulators(RankedTensorType type,
                                 ValueRange accumulators) {
  LayoutAttr layout = getLayout(type);
  Scalars values(layout.getNumRegisters());
  for (auto [fragment, accumulator] :
       llvm::zip(getFragments(layout), accumulators))
    for (auto [index, value] : llvm::zip(
             fragment, simt::WgmmaEndOp::create(b, accumulator).getValues()))
      values[index] = value;
  return values;
}

/// A null accumulator stands for zero.
Scalars Emitter::issueProducts(Operation *op, RankedTensorType type,
                               ArrayRef<Value> accumulators) {
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  RankedTensorType left = getTileType(lhs.getType());
  LayoutAttr layout = getLayout(type);
  int64_t columns = getColumns(layout);
  int64_t step = mmaDepthBytes / tile::getElementBytes(left);
  SmallVector<Coordinates> origins =
      getFragmentOrigins(layout, warpRows, columns);
  unsigned row = type.getRank() - 2;

  Descriptor right(b, role, layout, Factor::Rhs,
                   cast<BufferType>(rhs.getType()), getScalar(rhs));
  std::optional<Descriptor> shared;
  if (auto buffer = dyn_cast<BufferType>(lhs.getType()))
    shared.emplace(b, role, layout, Factor::Lhs, buffer, getScalar(lhs));
  emitRemark(op->getLoc(), "mma: wgmma m64n")
      << columns << "k" << step << (shared ? "" : ", left factor in registers");

  // Registers must have their values before the fence.
  Scalars registers = get(lhs);
  SmallVector<std::pair<Scalars, Value>> factors;
  for (int64_t k = 0; k < left.getShape().back(); k += step) {
    for (const Coordinates &origin : origins) {
      Coordinates x = origin, y = origin;
      x[row + 1] = y[row] = k;
      Scalars words;
      if (shared)
        words = {shared->at(b, x)};
      else
        words =
            simt::PinOp::create(
                b, getFactorFragment(
                       b, getLayout(lhs), Factor::Lhs, left.getElementType(), x,
                       [&](unsigned index) { return registers[index]; }))
                .getPinned();
      factors.push_back({words, right.at(b, y)});
    }
  }
  simt::WgmmaFenceOp::create(b);
  Scalars sums(accumulators);
  for (auto [index, pair] : llvm::enumerate(factors)) {
    Value &sum = sums[index % sums.size()];
    sum = simt::WgmmaOp::create(
        b, getAccumulatorType(type), sum, pair.first, pair.second,
        getMmaType(left.getElementType(), op->hasAttr("unsigned_lhs")),
        getMmaType(getTileType(rhs.getType()).getElementType(),
                   op->hasAttr("unsigned_rhs")),
        shared && shared->isTransposed, right.isTransposed);
  }
  simt::WgmmaCommitOp::create(b);
  return sums;
}

// A running sum is often scaled by a factor for each row that is mostly one, as
// when a softmax has met its maximum. Checking a thread's few factors costs
// less than the multiplications that it then saves.
void Emitter::lower(arith::MulFOp op) {
  auto findDistinct = [&](Value tile) {
    Scalars values = get(tile);
    return SetVector<Value>(values.begin(), values.end());
  };
  Value sum = op.getLhs();
  SetVector<Value> factors = findDistinct(op.getRhs());
  if (SetVector<Value> others = findDistinct(sum);
      others.size() < factors.size())
    std::tie(sum, factors) = std::pair(op.getRhs(), others);
  if (!isa<BlockArgument>(sum) || !op->hasOneUse() ||
      !isa<MmaStartOp>(*op->user_begin()) ||
      factors.size() * minSumsPerFactor > get(sum).size())
    return emitElementwise(op);

  Value one = b.constant(b.getF32FloatAttr(1)), isIdle;
  for (Value factor : factors)
    isIdle = b.both(isIdle, arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ,
                                                  factor, one));
  auto branch = scf::IfOp::create(b, flattenTypes(op.getType()), isIdle, true);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, get(sum));
  b.setInsertionPointToStart(branch.elseBlock());
  emitElementwise(op);
  scf::YieldOp::create(b, get(op));
  b.setInsertionPointAfter(branch);
  simt::WarpSyncOp::create(b);
  lowered[op] = branch.getResults();
}

void Emitter::lower(MmaStartOp op) {
  // The first product can ignore its accumulator, which saves clearing it.
  Value source = op.getSource();
  bool isZero =
      matchPattern(source, m_AnyZeroFloat()) || matchPattern(source, m_Zero());
  Scalars accumulators(getAccumulatorTypes(op.getType().getTile()).size());
  if (!isZero || !llvm::all_of(op->getUsers(), llvm::IsaPred<MmaAsyncOp>))
    accumulators = beginAccumulators(source);
  lowered[op] = std::move(accumulators);
}

void Emitter::lower(MmaAsyncOp op) {
  Scalars sums = issueProducts(op, op.getType().getTile(), get(op.getAcc()));
  lowered[op] = std::move(sums);
}

/// Whether the ops before `wait` were scheduled to run beside its products.
static bool endsOverlap(MmaWaitOp wait) {
  Operation *op = wait->getPrevNode();
  while (op && !isa<MmaWaitOp, MmaAsyncOp>(op))
    op = op->getPrevNode();
  return isa_and_nonnull<MmaWaitOp>(op);
}

void Emitter::lower(MmaWaitOp op) {
  // More warpgroups keep the tensor cores busy anyway, and do better with the
  // assembler's own order.
  simt::WgmmaWaitOp::create(b, op.getPending(),
                            endsOverlap(op) &&
                                role.numWarps <= 2 * warpgroupWarps);
  for (auto [value, result] : llvm::zip(op.getValues(), op.getResults())) {
    Scalars values = endAccumulators(getTileType(value.getType()), get(value));
    lowered[result] = std::move(values);
  }
}

Scalars Emitter::multiplyByWarpgroups(MmaOp op) {
  Scalars sums =
      issueProducts(op, op.getType(), beginAccumulators(op.getAcc()));
  simt::WgmmaWaitOp::create(b, 0, /*anchored=*/false);
  return endAccumulators(op.getType(), sums);
}
