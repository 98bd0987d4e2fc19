// Chooses the layout of each tile, without changing the kernel.
//
// Tiles that meet element by element, or that control flow carries into each
// other, form a class with one layout. Anchors then choose in the order of
// their weight: tensor cores, scans, then accesses by their bytes and loop
// depth. Each choice spreads through reshapes, transpositions, broadcasts and
// reductions to the classes that have none yet. A disagreement thus ends up at
// the lighter anchor, and at the tile as it is in memory, where it is usually
// narrowest.

#include "LayoutChoice.h"
#include "Decisions.h"
#include "smalti/Dialect/Sched/MmaLayouts.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;
using tile::getShape;
using tile::isTile;

/// A longer chain of ops is not made again.
static constexpr unsigned maxRecomputedDepth = 48;
/// Global memory is read and written in sectors of this size.
static constexpr unsigned sectorBytes = 32;

static unsigned getLastLongDim(ArrayRef<int64_t> shape) {
  unsigned dim = shape.size() - 1;
  while (dim && shape[dim] == 1)
    --dim;
  return dim;
}

LayoutAttr sched::getOperandLayout(Operation *op, Value operand,
                                   LayoutAttr layout) {
  if (isa<tile::BroadcastOp>(op))
    return sliceLayout(layout, getShape(operand));
  if (isa<tile::ReshapeOp>(op))
    return reshapeLayout(layout, getShape(operand));
  if (auto permute = dyn_cast<tile::PermuteOp>(op)) {
    SmallVector<int32_t> inverse(permute.getOrder().size());
    for (auto [dim, source] : llvm::enumerate(permute.getOrder()))
      inverse[source] = dim;
    return permuteLayout(layout, inverse);
  }
  return layout;
}

LayoutAttr sched::getDefaultLayout(Value value, unsigned numWarps) {
  ArrayRef<int64_t> shape = getShape(value);
  return getBlockedLayout(value.getContext(), shape, getLastLongDim(shape),
                          vectorBytes / tile::getElementBytes(value.getType()),
                          numWarps);
}

/// The offsets of an access to global memory, or null if `op` is none.
static Value getOffsets(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case<tile::GatherOp, tile::ScatterOp, tile::AtomicOp, CopyOp>(
          [](auto access) -> Value { return access.getOffsets(); })
      .Default([](Operation *) { return Value(); });
}

/// The tile or buffer that an access moves.
static Value getData(Operation *op) {
  if (auto copy = dyn_cast<CopyOp>(op))
    return copy.getBuffer();
  return op->getNumResults() ? op->getResult(0) : op->getOperand(0);
}

LayoutChoice::LayoutChoice(func::FuncOp kernel) : indices(kernel) {
  SmallVector<tile::MmaOp> products;
  SmallVector<Operation *> accesses;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    classify(op);
    if (auto mma = dyn_cast<tile::MmaOp>(op))
      products.push_back(mma);
    else if (Value offsets = getOffsets(op); offsets && isTile(offsets))
      accesses.push_back(op);
  });
  kernel.walk([&](Operation *op) {
    for (const Carried &carried : getCarried(op)) {
      SmallVector<Value> values(carried.targets.begin(), carried.targets.end());
      for (OpOperand *source : carried.sources)
        values.push_back(source->get());
      unite(values);
    }
  });

  auto getWeight = [](Operation *op, Value data) {
    return std::ldexp(tile::getTileBytes(getTileType(data.getType())),
                      3 * getLoopDepth(op));
  };
  llvm::stable_sort(products, [&](tile::MmaOp a, tile::MmaOp b) {
    return std::pair(getKind(a), getWeight(a, a)) >
           std::pair(getKind(b), getWeight(b, b));
  });
  auto getRank = [&](Operation *op) {
    return std::pair(indices.findContiguousDim(getOffsets(op)).has_value(),
                     getWeight(op, getData(op)));
  };
  llvm::stable_sort(accesses, [&](Operation *a, Operation *b) {
    return getRank(a) > getRank(b);
  });

  bool wholeRows = hasChainedProducts(kernel);
  for (tile::MmaOp op : products)
    chooseForProduct(op, wholeRows);
  kernel.walk([&](tile::ScanOp op) { chooseForScan(op); });
  for (Operation *op : accesses)
    chooseForAccess(op);

  // What no anchor reaches takes a default, the largest tiles first.
  llvm::stable_sort(tiles, [](Value a, Value b) {
    return ShapedType::getNumElements(getShape(a)) >
           ShapedType::getNumElements(getShape(b));
  });
  for (Value value : tiles) {
    if (get(value))
      continue;
    Operation *place = &value.getParentBlock()->front();
    propose(value, getDefaultLayout(value, getNumWarps(place)));
    settle();
  }
  kernel.walk([&](tile::ReduceOp op) {
    opLayouts.try_emplace(
        op, getDefaultLayout(op.getSources().front(), getNumWarps(op)));
  });
}

void LayoutChoice::unite(ValueRange values) {
  Value first;
  for (Value value : values) {
    if (!isTile(value) || isRecomputed(value))
      continue;
    if (!classes.contains(value))
      tiles.push_back(value);
    first = first ? first : value;
    classes.unionSets(first, value);
  }
}

void LayoutChoice::classify(Operation *op) {
  bool isElementwise = op->hasTrait<OpTrait::Elementwise>();
  if (op->getNumResults() == 1 && isTile(op->getResult(0))) {
    // A broadcast is free, whatever its source, which is small to convert.
    unsigned depth = 0;
    for (Value operand : llvm::make_filter_range(op->getOperands(), isTile))
      depth =
          std::max(depth, depths.lookup_or(operand, isa<tile::BroadcastOp>(op)
                                                        ? 0
                                                        : maxRecomputedDepth));
    if (depth < maxRecomputedDepth &&
        (isElementwise ||
         isa<arith::ConstantOp, tile::SplatOp, tile::IotaOp, tile::BroadcastOp,
             tile::ReshapeOp, tile::PermuteOp, ReadOp>(op))) {
      depths[op->getResult(0)] = depth + 1;
      return;
    }
  }
  if (isElementwise || isa<TakeOp>(op)) {
    unite(llvm::to_vector(
        llvm::concat<Value>(op->getResults(), op->getOperands())));
  } else if (auto mma = dyn_cast<tile::MmaOp>(op)) {
    unite({mma.getResult(), mma.getAcc()});
  } else if (isa<tile::ReduceOp, tile::ScanOp>(op)) {
    unite(op->getOperands());
    unite(op->getResults());
  } else {
    for (Value result : op->getResults())
      unite(result);
  }
}

void LayoutChoice::propose(Value value, LayoutAttr layout) {
  if (isTile(value) && !get(value))
    proposals.insert({value, layout});
}

void LayoutChoice::proposeToOperands(Operation *op, LayoutAttr layout) {
  for (Value operand : llvm::make_filter_range(op->getOperands(), isTile))
    propose(operand, getOperandLayout(op, operand, layout));
}

/// Passes the new layout of `value` on to its neighbours.
void LayoutChoice::spread(Value value, LayoutAttr layout) {
  Operation *owner = isa<OpResult>(value)
                         ? value.getDefiningOp()
                         : value.getParentBlock()->getParentOp();
  if (auto mma = dyn_cast<tile::MmaOp>(owner))
    propose(mma.getAcc(), layout);
  else if (owner->hasTrait<OpTrait::Elementwise>() ||
           isa<tile::ReshapeOp, tile::PermuteOp, tile::BroadcastOp>(owner))
    proposeToOperands(owner, layout);
  for (const Carried &carried : getCarried(owner))
    if (llvm::is_contained(carried.targets, value))
      for (OpOperand *source : carried.sources)
        propose(source->get(), layout);

  for (Operation *user : value.getUsers()) {
    if (auto reshape = dyn_cast<tile::ReshapeOp>(user)) {
      propose(reshape, reshapeLayout(layout, getShape(reshape)));
    } else if (auto permute = dyn_cast<tile::PermuteOp>(user)) {
      propose(permute, permuteLayout(layout, permute.getOrder()));
    } else if (isa<tile::ReduceOp>(user)) {
      opLayouts[user] = layout;
      Value result = user->getResult(0);
      propose(result, sliceLayout(layout, getShape(result)));
    }
  }
}

void LayoutChoice::settle() {
  while (nextProposal < proposals.size()) {
    auto [value, layout] = proposals[nextProposal++];
    if (isRecomputed(value)) {
      proposeToOperands(value.getDefiningOp(), layout);
    } else if (!get(value)) {
      for (Value member : classes.members(value))
        layouts[member] = layout;
      for (Value member : classes.members(value))
        spread(member, layout);
    }
  }
}

void LayoutChoice::chooseForProduct(tile::MmaOp op, bool wholeRows) {
  MmaKind kind = getKind(op);
  unsigned warps = getNumWarps(op);
  LayoutAttr own = getAccumulatorLayout(kind, op.getType(), warps, wholeRows);
  LayoutAttr given = get(op.getResult());
  bool serves =
      given &&
      isAccumulatorLayout(kind, op.getType().cloneWithEncoding(given)) &&
      given.getNumRegisters() <= own.getNumRegisters();
  opLayouts[op] = serves ? given : own;
  propose(op.getResult(), own);
  settle();
}

void LayoutChoice::chooseForScan(tile::ScanOp op) {
  Value source = op.getSources().front(), result = op.getResult(0);
  LayoutAttr given = get(source) ? get(source) : get(result);
  LayoutAttr layout = getScanLayout(
      given ? given : getDefaultLayout(source, getNumWarps(op)), op.getAxis());
  opLayouts[op] = layout;
  proposeToOperands(op, layout);
  propose(result, layout);
  settle();
}

/// The elements along `dim` that a warp covers when each thread accesses `run`.
static unsigned getWarpRun(LayoutAttr layout, unsigned dim, unsigned run) {
  TileBits bits(layout.getShape());
  for (uint32_t bit; (bit = bits.getBit(dim, llvm::Log2_32(run))) &&
                     llvm::is_contained(layout.getLanes(), bit);)
    run *= 2;
  return run;
}

void LayoutChoice::chooseForAccess(Operation *op) {
  Value offsets = getOffsets(op), data = getData(op);
  ArrayRef<int64_t> shape = getShape(offsets);
  unsigned warps = getNumWarps(op);
  unsigned bytes = tile::getElementBytes(getTileType(data.getType()));
  if (auto copy = dyn_cast<CopyOp>(op)) {
    unsigned inner = matchSlabs(copy.getBuffer().getType())->inner;
    opLayouts[op] = getRunLayout(op->getContext(), shape, inner,
                                 vectorBytes / bytes, inner, warps);
    proposeToOperands(op, get(op));
    return settle();
  }

  std::optional<unsigned> contiguous = indices.findContiguousDim(offsets);
  unsigned inner = contiguous.value_or(getLastLongDim(shape)), limit = 1;
  if (!isa<tile::AtomicOp>(op) &&
      cast<tile::AccessOpInterface>(op).getOrder() == simt::MemoryOrder::Weak)
    limit = indices.getVectorLength(
        op->getOperand(isa<tile::GatherOp>(op) ? 0 : 1), offsets, inner, bytes);
  LayoutAttr own =
      getBlockedLayout(op->getContext(), shape, inner, limit, warps);

  // The data's layout will do if it fills sectors, with wide enough accesses.
  auto serves = [&](LayoutAttr given) {
    if (!contiguous ||
        ShapedType::getNumElements(shape) <= 2 * warps * warpSize)
      return true;
    unsigned run = std::min(getThreadRun(given, inner), limit);
    unsigned best = std::min(getThreadRun(own, inner), limit);
    return run * bytes >= std::min(best * bytes, vectorBytes / 2) &&
           getWarpRun(given, inner, run) * bytes >=
               std::min(getWarpRun(own, inner, best) * bytes, sectorBytes);
  };
  LayoutAttr given = get(data);
  opLayouts[op] = given && serves(given) ? given : own;
  propose(data, own);
  proposeToOperands(op, get(op));
  settle();
}
