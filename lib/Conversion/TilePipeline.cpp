// The order of the passes from a tile kernel to a simt kernel.

#include "smalti/Conversion/TilePipeline.h"
#include "mlir/Pass/PassRegistry.h"

namespace smalti {
namespace {
#define GEN_PASS_REGISTRATION
#include "smalti/Conversion/TilePasses.h.inc"
} // namespace
} // namespace smalti

using namespace mlir;
using namespace smalti;

bool smalti::isUnplanned(func::FuncOp function) {
  return function->hasAttr(tile::kernelAttrName) && !sched::getPlan(function);
}

bool smalti::isPlanned(func::FuncOp function) {
  return sched::getPlan(function) && function.getBody().hasOneBlock();
}

void smalti::buildTileToSchedPipeline(OpPassManager &pm) {
  OpPassManager &kernels = pm.nest<func::FuncOp>();
  kernels.addPass(createExpand());
  kernels.addPass(createSimplify());
  kernels.addPass(createVersionLoops());
  kernels.addPass(createGuardMasks());
  kernels.addPass(createContract());
  kernels.addPass(createPlan());
  kernels.addPass(createMakePersistent());
  kernels.addPass(createFormChannels());
  kernels.addPass(createAssignLayouts());
  kernels.addPass(createRotateLoops());
  kernels.addPass(createScheduleWaits());
  kernels.addPass(createAllocateShared());
  kernels.addPass(createInsertBarriers());
}

void smalti::buildSchedToSimtPipeline(OpPassManager &pm) {
  pm.addNestedPass<func::FuncOp>(createDistribute());
}

void smalti::registerTilePasses() {
  registerTileLoweringPasses();
  PassPipelineRegistration<>("tile-to-sched", "Schedules tile kernels",
                             buildTileToSchedPipeline);
}

void smalti::registerTileDialects(DialectRegistry &registry) {
  registry.insert<tile::TileDialect, sched::SchedDialect>();
}
