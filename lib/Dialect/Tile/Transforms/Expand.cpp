// Writes the ops that need no schedule of their own as others.

#include "Expand.h"
#include "smalti/Conversion/TilePipeline.h"

namespace smalti {
#define GEN_PASS_DEF_EXPAND
#include "smalti/Conversion/TilePasses.h.inc"
} // namespace smalti

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;

template <typename OpT> static void replace(OpT op) {
  TileBuilder b(op.getLoc(), op);
  op->replaceAllUsesWith(expand(b, op));
  op.erase();
}

namespace {
struct Expand : smalti::impl::ExpandBase<Expand> {
  void runOnOperation() override {
    if (!isUnplanned(getOperation()))
      return;
    getOperation().walk([](Operation *op) {
      TypeSwitch<Operation *>(op)
          .Case<ExtractOp, InsertOp, CatOp, RepackOp, SortOp, EncodeOp,
                DecodeOp, PrintOp, AssertOp>([](auto op) { replace(op); })
          .Case<arith::ConstantOp, arith::TruncFOp>([](auto op) {
            if (needsExpansion(op))
              replace(op);
          });
    });
  }
};
} // namespace
