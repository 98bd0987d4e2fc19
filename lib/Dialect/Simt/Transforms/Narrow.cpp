// Does 64-bit integer arithmetic in 32 bits where that gives the same result.
//
// Each op is decided alone, from the ranges of its operands and its result. It
// then takes truncations and is followed by an extension. Between two narrowed
// ops those cancel.

#include "Ranges.h"

#include "smalti/Dialect/Simt/SimtDialect.h"
#include "smalti/Dialect/Simt/Transforms/Memories.h"
#include "smalti/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace smalti::simt {
#define GEN_PASS_DEF_NARROW
#include "smalti/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace smalti::simt

using namespace mlir;
using namespace smalti;
using namespace smalti::simt;

using arith::CmpIPredicate;
using arith::IntegerOverflowFlags;

static bool fits(const ConstantRange &range, bool isSigned) {
  return range.getBitWidth() == 64 &&
         (isSigned ? getRange(64, INT32_MIN, INT32_MAX)
                   : getRange(64, 0, UINT32_MAX))
             .contains(range);
}

static bool fits(const ConstantRange &range) {
  return fits(range, true) || fits(range, false);
}

static bool allFit(ArrayRef<ConstantRange> ranges, bool isSigned) {
  return llvm::all_of(ranges, [&](auto &each) { return fits(each, isSigned); });
}

/// Whether `pointer` leads into an array of fewer than 2^31 bytes.
static bool isInSmallArray(Value pointer) {
  auto parameter = dyn_cast<BlockArgument>(findOrigin(pointer));
  if (!parameter)
    return isOwnArray(pointer);
  auto function = dyn_cast<func::FuncOp>(parameter.getOwner()->getParentOp());
  return function &&
         function.getArgAttr(parameter.getArgNumber(), smallSpanAttrName);
}

namespace {
class Narrower {
public:
  Narrower(func::FuncOp function, bool trustBounds)
      : ranges(function), b(function.getLoc(), function.getContext()),
        trustBounds(trustBounds) {}

  void rewrite(Operation *op) {
    b.setLoc(op->getLoc());
    if (auto branch = dyn_cast<scf::IfOp>(op))
      return rewriteBranch(branch);
    if (auto loop = dyn_cast<scf::WhileOp>(op))
      return rewriteLoop(loop);
    if (auto index = dyn_cast<IndexOp>(op))
      return rewriteIndex(index);
    if (op->getNumResults() != 1 || op->getNumOperands() == 0 ||
        !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<IntegerType>))
      return;
    SmallVector<ConstantRange, 3> operands;
    for (OpOperand &use : op->getOpOperands())
      operands.push_back(ranges.getAtUse(use));
    if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
      return narrowWhole(op, operands, isa<arith::SIToFPOp>(op));
    if (!op->getResult(0).getType().isSignlessInteger() ||
        replaceIfConstant(op->getResult(0)))
      return;
    ConstantRange result = ranges.getAtDefinition(op->getResult(0));
    narrow(simplify(op, operands), operands, result);
  }

  /// Only now, since ranges are found by the addresses of ops.
  void eraseReplaced() {
    for (Operation *op : replaced)
      op->erase();
  }

private:
  Value truncate(Value value) {
    return b.createOrFold<arith::TruncIOp>(b.getLoc(), b.getI32Type(), value);
  }

  void truncate(OpOperand &use) {
    b.setInsertionPoint(use.getOwner());
    use.set(truncate(use.get()));
  }

  /// Makes `value` an i32, and gives its users the i64 that it stands for.
  void retype(Value value, bool isSigned) {
    value.setType(b.getI32Type());
    b.setInsertionPointAfterValue(value);
    Operation *wide =
        isSigned
            ? arith::ExtSIOp::create(b, b.getI64Type(), value).getOperation()
            : arith::ExtUIOp::create(b, b.getI64Type(), value);
    value.replaceAllUsesExcept(wide->getResult(0), wide);
  }

  bool replaceIfConstant(Value value) {
    ConstantRange range = ranges.getAtDefinition(value);
    if (!range.isSingleElement())
      return false;
    b.setInsertionPointAfterValue(value);
    value.replaceAllUsesWith(arith::ConstantIntOp::create(
        b, value.getType(), *range.getSingleElement()));
    return true;
  }

  /// Narrows the values that control flow passes from `sources` to `targets`.
  void narrowEdges(ArrayRef<OpOperand *> sources, ArrayRef<Value> targets) {
    if (!targets.front().getType().isSignlessInteger())
      return;
    auto bounds = llvm::map_to_vector<2>(
        targets, [&](Value target) { return ranges.getAtDefinition(target); });
    for (Value target : targets)
      replaceIfConstant(target);
    if (!allFit(bounds, true) && !allFit(bounds, false))
      return;
    for (OpOperand *source : sources)
      truncate(*source);
    for (Value target : targets)
      retype(target, allFit(bounds, true));
  }

  void rewriteBranch(scf::IfOp branch) {
    for (auto [index, result] : llvm::enumerate(branch.getResults()))
      narrowEdges({&branch.thenYield()->getOpOperand(index),
                   &branch.elseYield()->getOpOperand(index)},
                  {result});
  }

  void rewriteLoop(scf::WhileOp loop) {
    for (auto [index, variable] : llvm::enumerate(loop.getBeforeArguments()))
      narrowEdges(
          {&loop->getOpOperand(index), &loop.getYieldOp()->getOpOperand(index)},
          {variable});
    for (auto [index, result] : llvm::enumerate(loop.getResults()))
      narrowEdges({&loop.getConditionOp()->getOpOperand(index + 1)},
                  {loop.getAfterArguments()[index], result});
  }

  /// In a small array, an index or a stride that does not fit 32 bits is either
  /// multiplied by zero or out of bounds.
  void rewriteIndex(IndexOp op) {
    ConstantRange index = ranges.getAtUse(op.getIndexMutable());
    bool wraps = !op.getNoWrap() && !index.isAllNonNegative();
    op.setNoWrap(!wraps);
    bool isSmall = trustBounds && isInSmallArray(op.getBase());
    bool isShort = getRange(64, 0, INT32_MAX)
                       .contains(ranges.getAtUse(op.getExtentMutable()));
    b.setInsertionPoint(op);
    auto extend = [&](Value value) -> Value {
      return arith::ExtSIOp::create(b, b.getI64Type(), value);
    };
    if (isSmall)
      op.getStrideMutable().set(extend(truncate(op.getStride())));
    if (!isSmall && !(isShort && fits(index, /*isSigned=*/true)))
      return;
    Value low = truncate(op.getIndex());
    // Read as unsigned, a negative index is more than its sum with the extent.
    if (wraps)
      low = arith::MinUIOp::create(
          b, low, arith::AddIOp::create(b, low, truncate(op.getExtent())));
    op.getIndexMutable().set(extend(low));
    op.setNoWrap(true);
  }

  template <typename Op> Operation *replace(Operation *op) {
    b.setInsertionPoint(op);
    Operation *simpler = Op::create(b, op->getOperand(0), op->getOperand(1));
    op->replaceAllUsesWith(simpler);
    replaced.push_back(op);
    return simpler;
  }

  template <typename Plain, typename Op>
  Operation *simplifyDivision(Op op, ArrayRef<ConstantRange> operands) {
    if (operands[0].isAllNonNegative() && operands[1].isAllNonNegative())
      op.setIsUnsigned(true);
    return op.getIsUnsigned() && operands[1].isAllPositive()
               ? replace<Plain>(op)
               : op;
  }

  /// Drops the handling of cases that cannot arise.
  Operation *simplify(Operation *op, ArrayRef<ConstantRange> operands) {
    constexpr auto never = ConstantRange::OverflowResult::NeverOverflows;
    if (auto division = dyn_cast<FloorDivOp>(op))
      return simplifyDivision<arith::DivUIOp>(division, operands);
    if (auto division = dyn_cast<FloorModOp>(op))
      return simplifyDivision<arith::RemUIOp>(division, operands);
    if ((isa<LLVM::SAddSat>(op) &&
         operands[0].signedAddMayOverflow(operands[1]) == never) ||
        (isa<LLVM::UAddSat>(op) &&
         operands[0].unsignedAddMayOverflow(operands[1]) == never))
      return replace<arith::AddIOp>(op);
    return op;
  }

  /// For an op that looks at all bits of its operands.
  void narrowWhole(Operation *op, ArrayRef<ConstantRange> operands,
                   bool isSigned) {
    if (!allFit(operands, isSigned))
      return;
    for (OpOperand &use : op->getOpOperands())
      truncate(use);
    if (op->getResult(0).getType().isInteger(64))
      retype(op->getResult(0), isSigned);
  }

  /// For an op whose lower half depends only on its operands' lower halves.
  void narrowLow(Operation *op, ArrayRef<ConstantRange> operands,
                 const ConstantRange &result) {
    if (!fits(result))
      return;
    for (OpOperand &use : op->getOpOperands())
      if (use.get().getType().isInteger(64))
        truncate(use);
    retype(op->getResult(0), fits(result, /*isSigned=*/true));
    auto wrapping = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
    if (!wrapping)
      return;
    IntegerOverflowFlags flags = IntegerOverflowFlags::none;
    for (bool isSigned : {true, false})
      if (allFit(operands, isSigned) && fits(result, isSigned))
        flags = flags | (isSigned ? IntegerOverflowFlags::nsw
                                  : IntegerOverflowFlags::nuw);
    op->setAttr(wrapping.getIntegerOverflowAttrName(),
                b.getAttr<arith::IntegerOverflowFlagsAttr>(flags));
  }

  void narrowComparison(arith::CmpIOp op, ArrayRef<ConstantRange> operands) {
    bool isSigned = allFit(operands, true);
    CmpIPredicate predicate = op.getPredicate();
    // The unsigned predicates follow the signed ones, in the same order.
    if (!isSigned && allFit(operands, false) &&
        predicate >= CmpIPredicate::slt && predicate <= CmpIPredicate::sge)
      op.setPredicate(CmpIPredicate(llvm::to_underlying(predicate) + 4));
    narrowWhole(op, operands, isSigned);
  }

  void narrow(Operation *op, ArrayRef<ConstantRange> operands,
              const ConstantRange &result) {
    using namespace arith;
    if (isa<ShLIOp, ShRSIOp, ShRUIOp>(op) &&
        operands[1].getUnsignedMax().uge(32))
      return;
    if (isa<AddIOp, SubIOp, MulIOp, AndIOp, OrIOp, XOrIOp, ShLIOp, SelectOp>(
            op))
      return narrowLow(op, operands, result);
    if (auto comparison = dyn_cast<CmpIOp>(op))
      return narrowComparison(comparison, operands);
    if (isa<MinSIOp, MaxSIOp, ShRSIOp>(op))
      return narrowWhole(op, operands, /*isSigned=*/true);
    bool isFloor = isa<FloorDivOp, FloorModOp>(op);
    if (isa<MinUIOp, MaxUIOp, ShRUIOp, DivUIOp, RemUIOp>(op) ||
        (isFloor && op->hasAttr("is_unsigned")))
      return narrowWhole(op, operands, /*isSigned=*/false);
    // -2^31 over -1 would not fit.
    if ((isFloor || isa<DivSIOp, RemSIOp>(op)) &&
        (operands[0].getSignedMin().sgt(INT32_MIN) ||
         operands[1].isAllNonNegative()))
      narrowWhole(op, operands, /*isSigned=*/true);
  }

  Ranges ranges;
  ImplicitLocOpBuilder b;
  bool trustBounds;
  SmallVector<Operation *> replaced;
};

struct Narrow : simt::impl::NarrowBase<Narrow> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!isThreadCode(function) || !function.getBody().hasOneBlock())
      return;
    SmallVector<Operation *> ops;
    function.getBody().walk<WalkOrder::PreOrder>(
        [&](Operation *op) { ops.push_back(op); });
    Narrower narrower(function, trustBounds);
    for (Operation *op : ops)
      narrower.rewrite(op);
    narrower.eraseReplaced();
  }
};
} // namespace
