// Keeps the device functions of a tile kernel from disturbing its schedule.

#include "smalti/Dialect/Simt/SimtDialect.h"
#include "smalti/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace smalti::simt {
#define GEN_PASS_DEF_GUARDTILES
#include "smalti/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace smalti::simt

using namespace mlir;
using namespace smalti;
using namespace smalti::simt;

/// What `op` would have a function do that is not its to do. Empty if nothing.
static StringRef findTrespass(Operation *op) {
  if (isa<SharedArrayOp, DynamicSharedOp>(op))
    return "use shared memory";
  if (isa<SyncThreadsOp, SyncThreadsReduceOp, GridSyncOp, ClusterBarrierOp,
          WarpSyncOp, ShuffleOp, VoteOp, MatchOp, ActiveMaskOp>(op))
    return "work together with other threads";
  return isa<SpecialRegisterOp>(op) ? "ask for its thread or its block" : "";
}

static WalkResult guard(Operation *op) {
  if (StringRef trespass = findTrespass(op); !trespass.empty())
    return op->emitError("a device function that is applied to a tile cannot ")
           << trespass << "; it computes one element from its arguments";
  if (isa<ExitOp, RaiseOp>(op)) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    AssertOp::create(b, arith::ConstantIntOp::create(b, 0, 1),
                     "a device function raised an exception");
    op->erase();
  }
  return WalkResult::advance();
}

namespace {
struct GuardTiles : simt::impl::GuardTilesBase<GuardTiles> {
  void runOnOperation() override {
    auto functions = getOperation().getOps<func::FuncOp>();
    if (llvm::all_of(functions, isThreadCode))
      return;
    for (func::FuncOp function : functions)
      if (!getLaunch(function) && function.walk(guard).wasInterrupted())
        return signalPassFailure();
  }
};
} // namespace
