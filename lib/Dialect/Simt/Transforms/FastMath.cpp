// Trades accuracy for speed in the functions that ask for it.

#include "smalti/Dialect/Simt/SimtDialect.h"
#include "smalti/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

namespace smalti::simt {
#define GEN_PASS_DEF_FASTMATH
#include "smalti/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace smalti::simt

using namespace mlir;
using namespace smalti;
using namespace smalti::simt;

static std::optional<FloatKind> findInstruction(Operation *op) {
  // A division by a constant becomes a multiplication.
  if (isa<arith::DivFOp>(op) && !matchPattern(op->getOperand(1), m_Constant()))
    return FloatKind::Div;
  if (isa<math::SqrtOp, math::RsqrtOp, math::Exp2Op, math::TanhOp>(op))
    return symbolizeFloatKind(op->getName().stripDialect());
  return std::nullopt;
}

/// The op's quick function in libdevice, less "__nv_fast_" and "f".
static StringRef findFunction(Operation *op) {
  using namespace math;
  if (isa<CosOp, ExpOp, LogOp, Log10Op, Log2Op, SinOp, TanOp>(op))
    return op->getName().stripDialect();
  return isa<PowFOp>(op) ? "pow" : "";
}

static Operation *approximate(Operation *op) {
  if (op->getNumResults() != 1 || !op->getResult(0).getType().isF32())
    return nullptr;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (std::optional<FloatKind> kind = findInstruction(op))
    return FloatOp::create(b, b.getF32Type(), *kind, op->getOperands(),
                           Rounding::Approx, /*flush=*/kind != FloatKind::Tanh);
  if (StringRef name = findFunction(op); !name.empty())
    return ExternCallOp::create(b, b.getF32Type(),
                                ("__nv_fast_" + name + "f").str(),
                                op->getOperands());
  return nullptr;
}

static void relax(Operation *op) {
  using enum arith::FastMathFlags;
  if (Operation *replacement = approximate(op)) {
    op->replaceAllUsesWith(replacement);
    op->erase();
  } else if (auto typed = dyn_cast<arith::ArithFastMathInterface>(op)) {
    // Tests for NaN and infinity keep working.
    op->setAttr(typed.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(op->getContext(),
                                              reassoc | nsz | arcp | afn));
  }
}

namespace {
struct FastMath : simt::impl::FastMathBase<FastMath> {
  void runOnOperation() override {
    if (getOperation()->hasAttr(fastMathAttrName))
      getOperation().walk(relax);
  }
};
} // namespace
