// Bounds integers, by running a function on ranges instead of numbers.
//
// A branch runs both ways, each under its condition. A loop runs until the
// ranges at its head stop growing. They jump to the next of a few thresholds,
// and are kept between visits, so that nested loops take few rounds in all.

#include "Ranges.h"

#include "smalti/Dialect/Simt/SimtDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/InstrTypes.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::simt;

static constexpr unsigned conditionsPerAssumption = 48;

ConstantRange simt::getRange(unsigned width, int64_t least, int64_t most) {
  return ConstantRange::getNonEmpty(APInt(width, least, /*isSigned=*/true),
                                    APInt(width, most, /*isSigned=*/true) + 1);
}

static bool isTracked(Value value) {
  return value.getType().isSignlessInteger() &&
         llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                            value.getType().getIntOrFloatBitWidth());
}

static unsigned getWidth(Value value) {
  return value.getType().getIntOrFloatBitWidth();
}

static ConstantRange getTruth(bool holds) { return {APInt(1, holds)}; }

static ConstantRange unite(const ConstantRange &a, const ConstantRange &b) {
  return a.unionWith(b, ConstantRange::Signed);
}

static llvm::CmpInst::Predicate getPredicate(arith::CmpIOp op) {
  using llvm::CmpInst;
  // In the order of CmpIPredicate.
  static constexpr CmpInst::Predicate predicates[] = {
      CmpInst::ICMP_EQ,  CmpInst::ICMP_NE,  CmpInst::ICMP_SLT,
      CmpInst::ICMP_SLE, CmpInst::ICMP_SGT, CmpInst::ICMP_SGE,
      CmpInst::ICMP_ULT, CmpInst::ICMP_ULE, CmpInst::ICMP_UGT,
      CmpInst::ICMP_UGE};
  return predicates[llvm::to_underlying(op.getPredicate())];
}

static ConstantRange boundRegister(SpecialRegister kind) {
  // In the order of SpecialRegister: the hardware's limits.
  static constexpr std::pair<int32_t, int32_t> bounds[] = {
      {0, 1023},  {0, 1023},      {0, 63},      {0, INT32_MAX - 1},
      {0, 65534}, {0, 65534},     {1, 1024},    {1, 1024},
      {1, 64},    {1, INT32_MAX}, {1, 65535},   {1, 65535},
      {0, 15},    {0, 31},        {0, 1 << 20}, {1, 16},
      {1, 16},    {1, 16},        {1, 65535}};
  auto [least, most] = bounds[llvm::to_underlying(kind)];
  return getRange(32, least, most);
}

static bool isRegister(Value value, SpecialRegister kind) {
  if (isa_and_nonnull<arith::ExtSIOp, arith::ExtUIOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto read = value.getDefiningOp<SpecialRegisterOp>();
  return read && read.getKind() == kind;
}

/// Whether `op` is `blocks` times the block's width.
static bool isThreadCount(Operation *op, SpecialRegister blocks) {
  return isa_and_nonnull<arith::MulIOp>(op) &&
         llvm::any_of(llvm::seq(2), [&](int side) {
           return isRegister(op->getOperand(side), blocks) &&
                  isRegister(op->getOperand(1 - side),
                             SpecialRegister::BlockDimX);
         });
}

/// Whether `op` is at most the grid's threads along x. The hardware's limits
/// bound the other axes well enough.
static bool isWithinGrid(Operation *op) {
  using enum SpecialRegister;
  if (!isa<arith::AddIOp>(op))
    return isThreadCount(op, BlockX) || isThreadCount(op, GridDimX);
  return llvm::any_of(llvm::seq(2), [&](int side) {
    return isRegister(op->getOperand(side), ThreadX) &&
           isThreadCount(op->getOperand(1 - side).getDefiningOp(), BlockX);
  });
}

static ConstantRange boundQuotient(const ConstantRange &lhs,
                                   const ConstantRange &rhs, bool isUnsigned) {
  unsigned width = lhs.getBitWidth();
  ConstantRange zero(APInt::getZero(width));
  if (isUnsigned || (lhs.isAllNonNegative() && rhs.isAllNonNegative()))
    return rhs.contains(zero) ? unite(lhs.udiv(rhs), zero) : lhs.udiv(rhs);
  // A quotient is no farther from zero than its dividend.
  APInt farthest = lhs.abs().getUnsignedMax();
  if (farthest.isNegative())
    return ConstantRange::getFull(width);
  return ConstantRange::getNonEmpty(-farthest, farthest + 1);
}

static ConstantRange boundRemainder(const ConstantRange &rhs, bool isUnsigned) {
  unsigned width = rhs.getBitWidth();
  if (isUnsigned && !rhs.isAllNonNegative())
    return ConstantRange::getFull(width);
  return getRange(width,
                  std::min<int64_t>(rhs.getSignedMin().getSExtValue(), -1) + 1,
                  std::max<int64_t>(rhs.getSignedMax().getSExtValue(), 1) - 1);
}

static ConstantRange computeBinary(Operation *op, const ConstantRange &lhs,
                                   const ConstantRange &rhs) {
  using namespace arith;
  unsigned width = getWidth(op->getResult(0));
  ConstantRange any = ConstantRange::getFull(width);
  // LLVM's ranges take these cases for impossible.
  if (isa<ShLIOp, ShRSIOp, ShRUIOp>(op) && rhs.getUnsignedMax().uge(width))
    return any;
  if (isa<DivSIOp, DivUIOp, RemSIOp, RemUIOp>(op) && !rhs.isAllPositive())
    return any;
  return llvm::TypeSwitch<Operation *, ConstantRange>(op)
      .Case([&](AddIOp sum) {
        return sum.hasNoSignedWrap() ? lhs.sadd_sat(rhs) : lhs.add(rhs);
      })
      .Case([&](SubIOp) { return lhs.sub(rhs); })
      .Case([&](MulIOp) { return lhs.multiply(rhs); })
      .Case([&](AndIOp) { return lhs.binaryAnd(rhs); })
      .Case([&](OrIOp) { return lhs.binaryOr(rhs); })
      .Case([&](XOrIOp) { return lhs.binaryXor(rhs); })
      .Case([&](ShLIOp) { return lhs.shl(rhs); })
      .Case([&](ShRSIOp) { return lhs.ashr(rhs); })
      .Case([&](ShRUIOp) { return lhs.lshr(rhs); })
      .Case([&](MinSIOp) { return lhs.smin(rhs); })
      .Case([&](MaxSIOp) { return lhs.smax(rhs); })
      .Case([&](MinUIOp) { return lhs.umin(rhs); })
      .Case([&](MaxUIOp) { return lhs.umax(rhs); })
      .Case([&](DivSIOp) { return lhs.sdiv(rhs); })
      .Case([&](DivUIOp) { return lhs.udiv(rhs); })
      .Case([&](RemSIOp) { return lhs.srem(rhs); })
      .Case([&](RemUIOp) { return lhs.urem(rhs); })
      .Case([&](LLVM::SAddSat) { return lhs.sadd_sat(rhs); })
      .Case([&](LLVM::UAddSat) { return lhs.uadd_sat(rhs); })
      .Case([&](FloorDivOp typed) {
        return boundQuotient(lhs, rhs, typed.getIsUnsigned());
      })
      .Case([&](FloorModOp typed) {
        return boundRemainder(rhs, typed.getIsUnsigned());
      })
      .Case([&](CmpIOp typed) {
        llvm::CmpInst::Predicate predicate = getPredicate(typed);
        if (lhs.icmp(predicate, rhs))
          return getTruth(true);
        return lhs.icmp(llvm::CmpInst::getInversePredicate(predicate), rhs)
                   ? getTruth(false)
                   : any;
      })
      .Default(any);
}

Ranges::Ranges(func::FuncOp function)
    : hasSmallGrid(function->hasAttr(smallGridAttrName)) {
  for (BlockArgument parameter : function.getArguments())
    if (auto bounds = function.getArgAttrOfType<DenseI64ArrayAttr>(
            parameter.getArgNumber(), rangeAttrName))
      values.try_emplace(parameter,
                         getRange(getWidth(parameter), bounds[0], bounds[1]));
  visit(function.front());
}

ConstantRange Ranges::getAtDefinition(Value value) const {
  return values.lookup_or(value, ConstantRange::getFull(getWidth(value)));
}

ConstantRange Ranges::getAtUse(OpOperand &use) const {
  return uses.lookup_or(&use, ConstantRange::getFull(getWidth(use.get())));
}

/// An extension also learns from conditions on its operand.
ConstantRange Ranges::getCurrent(Value value) const {
  ConstantRange range = getAtDefinition(value);
  if (auto extension = value.getDefiningOp<arith::ExtSIOp>())
    return range.intersectWith(
        getAtDefinition(extension.getIn()).signExtend(getWidth(value)),
        ConstantRange::Signed);
  return range;
}

ConstantRange Ranges::compute(Operation *op) const {
  unsigned width = getWidth(op->getResult(0));
  if (APInt constant; matchPattern(op->getResult(0), m_ConstantInt(&constant)))
    return {constant};
  if (auto read = dyn_cast<SpecialRegisterOp>(op))
    return boundRegister(read.getKind());
  if (!llvm::all_of(op->getOperands(), isTracked))
    return ConstantRange::getFull(width);
  auto operand = [&](unsigned index) {
    return getAtUse(op->getOpOperand(index));
  };
  if (isa<arith::ExtSIOp>(op))
    return operand(0).signExtend(width);
  if (isa<arith::ExtUIOp>(op))
    return operand(0).zeroExtend(width);
  if (isa<arith::TruncIOp>(op))
    return operand(0).truncate(width);
  if (isa<math::AbsIOp>(op))
    return operand(0).abs();
  if (isa<arith::SelectOp>(op)) {
    if (operand(0).isSingleElement())
      return operand(operand(0) == getTruth(true) ? 1 : 2);
    return unite(operand(1), operand(2));
  }
  if (op->getNumOperands() != 2)
    return ConstantRange::getFull(width);
  if (operand(0).isEmptySet() || operand(1).isEmptySet())
    return ConstantRange::getEmpty(width);
  ConstantRange range = computeBinary(op, operand(0), operand(1));
  if (!hasSmallGrid || !isWithinGrid(op))
    return range;
  return range.intersectWith(getRange(width, 0, INT32_MAX),
                             ConstantRange::Signed);
}

void Ranges::visit(Block &block) {
  for (Operation &op : block) {
    auto record = [&](OpOperand &use) {
      if (isTracked(use.get()))
        uses.insert_or_assign(&use, getCurrent(use.get()));
    };
    llvm::for_each(op.getOpOperands(), record);
    if (auto choice = dyn_cast<arith::SelectOp>(op);
        choice && isTracked(choice))
      for (bool holds : {true, false})
        assuming(choice.getCondition(), holds,
                 [&] { record(op.getOpOperand(holds ? 1 : 2)); });

    if (auto branch = dyn_cast<scf::IfOp>(op))
      visit(branch);
    else if (auto loop = dyn_cast<scf::WhileOp>(op))
      visit(loop);
    else if (op.getNumResults() == 1 && isTracked(op.getResult(0)))
      values.insert_or_assign(op.getResult(0), compute(&op));
  }
}

void Ranges::visit(scf::IfOp branch) {
  assuming(branch.getCondition(), true, [&] { visit(*branch.thenBlock()); });
  if (!branch.elseBlock())
    return;
  assuming(branch.getCondition(), false, [&] { visit(*branch.elseBlock()); });
  for (auto [result, first, second] :
       llvm::zip(branch.getResults(), branch.thenYield()->getOpOperands(),
                 branch.elseYield()->getOpOperands()))
    if (isTracked(result))
      values.insert_or_assign(result, unite(getAtUse(first), getAtUse(second)));
}

/// Makes the range of a loop's variable cover `more`, and tells if it grew.
bool Ranges::widen(Value value, const ConstantRange &more, bool jumps) {
  static constexpr int64_t limits[] = {INT32_MAX, UINT32_MAX, INT64_MAX / 2,
                                       INT64_MAX};
  unsigned width = getWidth(value);
  ConstantRange &range =
      values.try_emplace(value, ConstantRange::getEmpty(width)).first->second;
  if (range.contains(more))
    return false;
  if (range.isEmptySet() || !jumps) {
    range = unite(range, more);
    return true;
  }
  auto roundUp = [&](int64_t bound) {
    return bound < 0 ? -1
                     : std::min(*llvm::lower_bound(limits, bound),
                                llvm::maxIntN(width));
  };
  int64_t least = range.getSignedMin().getSExtValue();
  int64_t most = range.getSignedMax().getSExtValue();
  if (int64_t bound = more.getSignedMin().getSExtValue(); bound < least)
    least = ~roundUp(~bound);
  if (int64_t bound = more.getSignedMax().getSExtValue(); bound > most)
    most = roundUp(bound);
  range = getRange(width, least, most);
  return true;
}

void Ranges::visit(scf::WhileOp loop) {
  auto enter = [&](MutableArrayRef<OpOperand> sources, bool jumps) {
    bool grew = false;
    for (auto [variable, source] :
         llvm::zip(loop.getBeforeArguments(), sources))
      if (isTracked(variable))
        grew |= widen(variable, getAtUse(source), jumps);
    return grew;
  };
  scf::ConditionOp test = loop.getConditionOp();
  auto forward = [&](ValueRange targets) {
    for (auto [target, source] : llvm::zip(targets, test.getArgs()))
      if (isTracked(target))
        values.insert_or_assign(target, getCurrent(source));
  };
  enter(loop->getOpOperands(), /*jumps=*/false);
  do {
    visit(*loop.getBeforeBody());
    assuming(test.getCondition(), true, [&] {
      forward(loop.getAfterArguments());
      visit(*loop.getAfterBody());
    });
  } while (enter(loop.getYieldOp()->getOpOperands(), /*jumps=*/true));
  assuming(test.getCondition(), false, [&] { forward(loop.getResults()); });
}

void Ranges::assuming(Value condition, bool holds, function_ref<void()> then) {
  size_t before = replaced.size();
  budget = conditionsPerAssumption;
  assume(condition, holds);
  then();
  while (replaced.size() > before) {
    auto [value, range] = replaced.pop_back_val();
    values.insert_or_assign(value, range);
  }
}

void Ranges::tighten(Value value, const ConstantRange &range) {
  ConstantRange old = getAtDefinition(value);
  replaced.emplace_back(value, old);
  values.insert_or_assign(value,
                          old.intersectWith(range, ConstantRange::Signed));
}

/// If only one of two choices can give `holds`, it was the one.
void Ranges::assumeChoice(Value selector, OpOperand &ifTrue, OpOperand &ifFalse,
                          bool holds) {
  auto mayBe = [&](bool isFirst) {
    return getAtDefinition(selector).contains(getTruth(isFirst)) &&
           getAtUse(isFirst ? ifTrue : ifFalse).contains(getTruth(holds));
  };
  bool mayBeFirst = mayBe(true);
  if (mayBeFirst == mayBe(false))
    return;
  assume(selector, mayBeFirst);
  assume((mayBeFirst ? ifTrue : ifFalse).get(), holds);
}

void Ranges::assume(Value condition, bool holds) {
  tighten(condition, getTruth(holds));
  Operation *op = condition.getDefiningOp();
  if (!op || budget == 0)
    return;
  --budget;
  if (holds ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op)) {
    assume(op->getOperand(0), holds);
    assume(op->getOperand(1), holds);
  } else if (isa<arith::XOrIOp>(op) &&
             matchPattern(op->getOperand(1), m_One())) {
    assume(op->getOperand(0), !holds);
  } else if (isa<arith::SelectOp>(op)) {
    assumeChoice(op->getOperand(0), op->getOpOperand(1), op->getOpOperand(2),
                 holds);
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    unsigned index = cast<OpResult>(condition).getResultNumber();
    assumeChoice(branch.getCondition(), branch.thenYield()->getOpOperand(index),
                 branch.elseYield()->getOpOperand(index), holds);
  } else if (auto test = dyn_cast<arith::CmpIOp>(op);
             test && isTracked(test.getLhs())) {
    llvm::CmpInst::Predicate predicate = getPredicate(test);
    if (!holds)
      predicate = llvm::CmpInst::getInversePredicate(predicate);
    tighten(test.getLhs(), ConstantRange::makeAllowedICmpRegion(
                               predicate, getCurrent(test.getRhs())));
    tighten(test.getRhs(), ConstantRange::makeAllowedICmpRegion(
                               llvm::CmpInst::getSwappedPredicate(predicate),
                               getCurrent(test.getLhs())));
  }
}
