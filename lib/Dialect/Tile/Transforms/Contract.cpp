// Fuses multiplications into the additions that use them.

#include "smalti/Conversion/TilePipeline.h"
#include "smalti/Dialect/Simt/Transforms/Passes.h"

namespace smalti {
#define GEN_PASS_DEF_CONTRACT
#include "smalti/Conversion/TilePasses.h.inc"
} // namespace smalti

using namespace mlir;
using namespace smalti;

namespace {
struct Contract : smalti::impl::ContractBase<Contract> {
  void runOnOperation() override {
    if (!isUnplanned(getOperation()))
      return;
    getOperation().walk([](Operation *op) {
      if (isa<arith::AddFOp, arith::SubFOp>(op))
        simt::contract(op);
    });
  }
};
} // namespace
