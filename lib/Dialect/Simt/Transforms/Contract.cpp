// Fuses multiplications into the additions that use them.

#include "smalti/Dialect/Simt/SimtDialect.h"
#include "smalti/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace smalti::simt {
#define GEN_PASS_DEF_CONTRACTTHREADS
#include "smalti/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace smalti::simt

using namespace mlir;
using namespace smalti;
using namespace smalti::simt;

void simt::contract(Operation *sum) {
  for (unsigned side : {0, 1}) {
    auto product = sum->getOperand(side).getDefiningOp<arith::MulFOp>();
    if (!product || !product->hasOneUse() ||
        product->getBlock() != sum->getBlock())
      continue;
    ImplicitLocOpBuilder b(sum->getLoc(), sum);
    Value factor = product.getLhs(), addend = sum->getOperand(1 - side);
    if (isa<arith::SubFOp>(sum)) {
      Value &negated = side == 0 ? addend : factor;
      negated = arith::NegFOp::create(b, negated);
    }
    sum->replaceAllUsesWith(
        math::FmaOp::create(b, factor, product.getRhs(), addend));
    sum->erase();
    product.erase();
    return;
  }
}

namespace {
struct ContractThreads : simt::impl::ContractThreadsBase<ContractThreads> {
  void runOnOperation() override {
    if (!isThreadCode(getOperation()))
      return;
    getOperation().walk([](Operation *op) {
      if (isa<arith::AddFOp, arith::SubFOp>(op) &&
          isa<Float32Type, Float64Type>(op->getResult(0).getType()))
        contract(op);
    });
  }
};
} // namespace
