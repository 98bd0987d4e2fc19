// Fuses multiplications into the additions that use them.

#include "smalti/Conversion/TilePipeline.h"

namespace smalti {
#define GEN_PASS_DEF_CONTRACT
#include "smalti/Conversion/TilePasses.h.inc"
} // namespace smalti

using namespace mlir;
using namespace smalti;

static void contract(Operation *sum) {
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
struct Contract : smalti::impl::ContractBase<Contract> {
  void runOnOperation() override {
    if (!isUnplanned(getOperation()))
      return;
    getOperation().walk([](Operation *op) {
      if (isa<arith::AddFOp, arith::SubFOp>(op))
        contract(op);
    });
  }
};
} // namespace
