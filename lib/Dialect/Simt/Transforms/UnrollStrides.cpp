// Unrolls short loops whose step is not a constant, as in a loop over an array
// with the stride of the grid, so that several loads are in flight at once.

#include "smalti/Dialect/Simt/SimtDialect.h"
#include "smalti/Dialect/Simt/Transforms/Memories.h"
#include "smalti/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace smalti::simt {
#define GEN_PASS_DEF_UNROLLSTRIDES
#include "smalti/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace smalti::simt

using namespace mlir;
using namespace smalti;
using namespace smalti::simt;

static constexpr int64_t copies = 4;
static constexpr unsigned maxBodyLength = 48;

namespace {
/// A loop that goes on while a 32-bit counter is below a bound.
struct Counting {
  arith::CmpIOp test;
  Value step;
  SmallVector<unsigned> forwarded;
};
} // namespace

static bool isOutside(scf::WhileOp loop, Value value) {
  return !loop->isAncestor(value.getParentRegion()->getParentOp());
}

/// The variables at the loop's head that its body and its results get, by
/// number. Nothing if they also get other values.
static std::optional<SmallVector<unsigned>> findForwarded(scf::WhileOp loop) {
  SmallVector<unsigned> numbers;
  for (Value value : loop.getConditionOp().getArgs()) {
    auto variable = dyn_cast<BlockArgument>(value);
    if (!variable || variable.getOwner() != loop.getBeforeBody())
      return std::nullopt;
    numbers.push_back(variable.getArgNumber());
  }
  return numbers;
}

static std::optional<Counting> matchCounting(scf::WhileOp loop) {
  auto test = dyn_cast<arith::CmpIOp>(loop.getBeforeBody()->front());
  scf::ConditionOp exit = loop.getConditionOp();
  std::optional<SmallVector<unsigned>> forwarded = findForwarded(loop);
  if (!test || test->getNextNode() != exit || exit.getCondition() != test ||
      !forwarded || !isOutside(loop, test.getRhs()) ||
      !test.getLhs().getType().isInteger(32))
    return std::nullopt;
  size_t index =
      llvm::find(exit.getArgs(), test.getLhs()) - exit.getArgs().begin();
  if (index == forwarded->size())
    return std::nullopt;
  auto next = loop.getYieldOp()
                  .getOperand((*forwarded)[index])
                  .getDefiningOp<arith::AddIOp>();
  if (!next || next.getLhs() != loop.getAfterArguments()[index] ||
      !isOutside(loop, next.getRhs()) ||
      matchPattern(next.getRhs(), m_Constant()))
    return std::nullopt;
  if (test.getPredicate() == arith::CmpIPredicate::ult ||
      (test.getPredicate() == arith::CmpIPredicate::slt &&
       next.hasNoSignedWrap()))
    return Counting{test, next.getRhs(), *forwarded};
  return std::nullopt;
}

/// The body must be short and wait for memory. It must not involve other
/// threads, which may be in another copy.
static bool isWorthUnrolling(scf::WhileOp loop) {
  unsigned length = 0;
  bool waits = false;
  WalkResult walked = loop.getAfter().walk([&](Operation *op) {
    auto load = dyn_cast<LLVM::LoadOp>(op);
    waits |= load && !isOwnArray(load.getAddr());
    bool isPlain = isa<LLVM::LoadOp, LLVM::StoreOp, AtomicOp, scf::IfOp>(op) ||
                   (op->getNumRegions() == 0 && isMemoryEffectFree(op));
    return WalkResult(success(isPlain && ++length <= maxBodyLength));
  });
  return waits && !walked.wasInterrupted();
}

/// Below this, the counter passes the loop's test `copies` times in a row.
static Value getSafeBound(ImplicitLocOpBuilder &b, Counting &counting) {
  bool isSigned = counting.test.getPredicate() == arith::CmpIPredicate::slt;
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(b, value, 64);
  };
  auto extend = [&](Value value) -> Value {
    if (isSigned)
      return arith::ExtSIOp::create(b, b.getI64Type(), value);
    return arith::ExtUIOp::create(b, b.getI64Type(), value);
  };
  Value step = arith::MaxSIOp::create(b, extend(counting.step), constant(0));
  Value bound = arith::SubIOp::create(
      b, extend(counting.test.getRhs()),
      arith::MulIOp::create(b, step, constant(copies - 1)));
  bound = arith::MaxSIOp::create(b, bound, constant(isSigned ? INT32_MIN : 0));
  return arith::TruncIOp::create(b, b.getI32Type(), bound);
}

/// Puts an unrolled loop ahead of `loop`, which then takes the last steps.
static void unroll(scf::WhileOp loop, Counting &counting) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value bound = getSafeBound(b, counting);
  auto ahead = cast<scf::WhileOp>(b.clone(*loop));
  ahead.getBeforeBody()->front().setOperand(1, bound);
  for (auto [number, result] :
       llvm::zip(counting.forwarded, ahead.getResults()))
    loop->setOperand(number, result);

  scf::YieldOp yield = ahead.getYieldOp();
  b.setInsertionPoint(yield);
  for (int64_t copy = 1; copy < copies; ++copy) {
    IRMapping values;
    for (auto [number, variable] :
         llvm::zip(counting.forwarded, loop.getAfterArguments()))
      values.map(variable, yield.getOperand(number));
    for (Operation &op : loop.getAfterBody()->without_terminator())
      b.clone(op, values);
    for (auto [use, value] :
         llvm::zip(yield->getOpOperands(), loop.getYieldOp().getOperands()))
      use.set(values.lookupOrDefault(value));
  }
}

namespace {
struct UnrollStrides : simt::impl::UnrollStridesBase<UnrollStrides> {
  void runOnOperation() override {
    if (!isThreadCode(getOperation()) || getOperation()->hasAttr(noOptAttrName))
      return;
    getOperation().walk([](scf::WhileOp loop) {
      if (std::optional<Counting> counting = matchCounting(loop);
          counting && isWorthUnrolling(loop))
        unroll(loop, *counting);
    });
  }
};
} // namespace
