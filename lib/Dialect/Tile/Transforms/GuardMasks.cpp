// Lets only the steps at a mask's edge pay for it.
//
// An index tile made of scalars and iotas lies within `first` and `first +
// span`, where the span is known now. Comparing two such ranges tells, with a
// few scalar instructions, that a comparison holds for every element.

#include "smalti/Analysis/Slice.h"
#include "smalti/Conversion/TilePipeline.h"
#include "smalti/Dialect/Tile/Transforms.h"

namespace smalti {
#define GEN_PASS_DEF_GUARDMASKS
#include "smalti/Conversion/TilePasses.h.inc"
} // namespace smalti

using namespace mlir;
using namespace smalti;
using arith::CmpIPredicate;

/// A smaller mask costs no more than its guard.
static constexpr int64_t minGuardedElements = 2048;
/// Bounds the walk over a condition, whose parts may be shared.
static constexpr unsigned maxDepth = 12;

namespace {
/// The elements are `first` plus from 0 to `span`, modulo the integers' width.
struct Interval {
  Value first;
  int64_t span;
};

class GuardBuilder {
public:
  explicit GuardBuilder(Operation *op) : b(op->getLoc(), op) {}

  /// A scalar that is true only if all of `mask` is `expected`, or null.
  Value proveAll(Value mask, bool expected, unsigned depth = 0);

private:
  std::optional<Interval> bound(Value value, unsigned depth);
  Value proveComparison(arith::CmpIOp op, bool expected, unsigned depth);
  Value constant(Type type, int64_t value) {
    return arith::ConstantIntOp::create(b, getElementTypeOrSelf(type), value);
  }

  ImplicitLocOpBuilder b;
};
} // namespace

static bool isShapeChange(Operation *op) {
  return isa_and_nonnull<tile::BroadcastOp, tile::ReshapeOp, tile::PermuteOp>(
      op);
}

std::optional<Interval> GuardBuilder::bound(Value value, unsigned depth) {
  Operation *op = value.getDefiningOp();
  Type type = value.getType();
  if (APInt known; matchPattern(value, m_ConstantInt(&known)))
    return Interval{constant(type, known.getSExtValue()), 0};
  if (!op || depth > maxDepth)
    return std::nullopt;
  if (auto splat = dyn_cast<tile::SplatOp>(op))
    return Interval{splat.getSource(), 0};
  if (auto iota = dyn_cast<tile::IotaOp>(op))
    return Interval{constant(type, 0), iota.getType().getNumElements() - 1};
  if (isShapeChange(op))
    return bound(op->getOperand(0), depth);
  if (!isa<arith::AddIOp, arith::SubIOp>(op))
    return std::nullopt;
  std::optional<Interval> lhs = bound(op->getOperand(0), depth + 1);
  std::optional<Interval> rhs = bound(op->getOperand(1), depth + 1);
  if (!lhs || !rhs)
    return std::nullopt;
  int64_t span = lhs->span + rhs->span;
  if (isa<arith::AddIOp>(op))
    return Interval{b.createOrFold<arith::AddIOp>(lhs->first, rhs->first),
                    span};
  Value last =
      b.createOrFold<arith::AddIOp>(rhs->first, constant(type, rhs->span));
  return Interval{b.createOrFold<arith::SubIOp>(lhs->first, last), span};
}

Value GuardBuilder::proveComparison(arith::CmpIOp op, bool expected,
                                    unsigned depth) {
  using enum CmpIPredicate;
  CmpIPredicate predicate =
      expected ? op.getPredicate() : arith::invertPredicate(op.getPredicate());
  Type type = op.getLhs().getType();
  std::optional<Interval> lhs = bound(op.getLhs(), depth);
  std::optional<Interval> rhs = bound(op.getRhs(), depth);
  if (!lhs || !rhs || predicate == eq || predicate == ne ||
      getElementTypeOrSelf(type).getIntOrFloatBitWidth() < 32)
    return {};

  bool isSigned = llvm::is_contained({slt, sle, sgt, sge}, predicate);
  Value proof = constant(b.getI1Type(), -1);
  auto require = [&](CmpIPredicate relation, Value x, Value y) {
    proof = b.createOrFold<arith::AndIOp>(
        b.createOrFold<arith::CmpIOp>(relation, x, y), proof);
  };
  // The last element of a range, which must not wrap round.
  auto getLast = [&](Interval range) {
    Value last =
        b.createOrFold<arith::AddIOp>(range.first, constant(type, range.span));
    require(isSigned ? sle : ule, range.first, last);
    return last;
  };
  Value lhsLast = getLast(*lhs), rhsLast = getLast(*rhs);
  if (llvm::is_contained({slt, sle, ult, ule}, predicate))
    require(predicate, lhsLast, rhs->first);
  else
    require(predicate, lhs->first, rhsLast);
  return proof;
}

Value GuardBuilder::proveAll(Value mask, bool expected, unsigned depth) {
  Operation *op = mask.getDefiningOp();
  if (!op || depth > maxDepth)
    return {};
  if (isShapeChange(op))
    return proveAll(op->getOperand(0), expected, depth);
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return proveComparison(compare, expected, depth);
  if (auto splat = dyn_cast<tile::SplatOp>(op))
    return b.createOrFold<arith::CmpIOp>(CmpIPredicate::eq, splat.getSource(),
                                         constant(b.getI1Type(), -expected));
  if (isa<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_One()))
    return proveAll(op->getOperand(0), !expected, depth + 1);
  if (!isa<arith::AndIOp, arith::OrIOp>(op))
    return {};
  Value lhs = proveAll(op->getOperand(0), expected, depth + 1);
  Value rhs = proveAll(op->getOperand(1), expected, depth + 1);
  if (isa<arith::AndIOp>(op) == expected)
    return lhs && rhs ? b.createOrFold<arith::AndIOp>(lhs, rhs) : Value();
  return lhs && rhs ? b.createOrFold<arith::OrIOp>(lhs, rhs) : lhs ? lhs : rhs;
}

/// Copies `op` with the work on index tiles that leads to it, so that none of
/// that is shared with the usual steps.
static void copyWithIndexWork(OpBuilder &b, Operation *op, IRMapping &copies,
                              unsigned depth = 0) {
  for (Value operand : op->getOperands()) {
    Operation *source = operand.getDefiningOp();
    auto tile = dyn_cast<ShapedType>(operand.getType());
    if (source && tile && tile.getElementType().isInteger() &&
        !copies.contains(operand) && depth < maxDepth &&
        (source->hasTrait<OpTrait::Elementwise>() || isShapeChange(source) ||
         isa<tile::IotaOp>(source)))
      copyWithIndexWork(b, source, copies, depth + 1);
  }
  b.clone(*op, copies);
}

/// Makes one mask of `select` and another beneath it that has the same filling.
static void mergeMasks(arith::SelectOp select) {
  auto inner = select.getTrueValue().getDefiningOp<arith::SelectOp>();
  if (!inner || !inner->hasOneUse() ||
      inner.getFalseValue() != select.getFalseValue() ||
      inner.getCondition().getType() != select.getCondition().getType())
    return;
  ImplicitLocOpBuilder b(select.getLoc(), select);
  select.getConditionMutable().assign(
      arith::AndIOp::create(b, inner.getCondition(), select.getCondition()));
  select.getTrueValueMutable().assign(inner.getTrueValue());
}

static void guard(arith::SelectOp select) {
  if (select->use_empty())
    return;
  // The usual steps are those that keep the computed value.
  auto isConstant = [](Value value) {
    return matchPattern(value, m_Constant());
  };
  bool expected =
      !isConstant(select.getTrueValue()) || isConstant(select.getFalseValue());
  Value usual = expected ? select.getTrueValue() : select.getFalseValue();

  // A choice between constants is a bias, which is guarded with its addition.
  Operation *last = select;
  if (isConstant(usual)) {
    if (!select->hasOneUse())
      return;
    last = *select->user_begin();
    if (!last->hasTrait<OpTrait::Elementwise>() || last->getNumResults() != 1 ||
        isa<arith::SelectOp>(last) || last->getBlock() != select->getBlock())
      return;
  }
  Value proof = GuardBuilder(last).proveAll(select.getCondition(), expected);
  if (!proof)
    return;

  ImplicitLocOpBuilder b(select.getLoc(), last);
  auto branch = scf::IfOp::create(b, last->getResultTypes(), proof, true);
  last->replaceAllUsesWith(branch);
  b.setInsertionPointToStart(branch.thenBlock());
  if (last != select) {
    IRMapping mapping;
    mapping.map(select.getResult(), usual);
    usual = b.clone(*last, mapping)->getResult(0);
  }
  scf::YieldOp::create(b, usual);
  b.setInsertionPointToStart(branch.elseBlock());
  IRMapping copies;
  copyWithIndexWork(b, select, copies);
  if (last != select)
    b.clone(*last, copies);
  scf::YieldOp::create(b, copies.lookup(last->getResult(0)));
  emitRemark(branch.getLoc(), "mask: skipped in steps that it does not cut");
}

namespace {
struct GuardMasks : smalti::impl::GuardMasksBase<GuardMasks> {
  void runOnOperation() override {
    if (!isUnplanned(getOperation()))
      return;
    // A branch would keep a loop without products from overlapping its loads.
    SmallVector<arith::SelectOp> selects;
    getOperation().walk([&](arith::SelectOp select) {
      auto mask = dyn_cast<ShapedType>(select.getCondition().getType());
      if (mask && mask.getNumElements() >= minGuardedElements &&
          isLoop(select->getParentOp()) &&
          !select->getBlock()->getOps<tile::MmaOp>().empty())
        selects.push_back(select);
    });
    llvm::for_each(selects, mergeMasks);
    llvm::for_each(selects, guard);
    tile::eraseDeadOps(getOperation());
  }
};
} // namespace
