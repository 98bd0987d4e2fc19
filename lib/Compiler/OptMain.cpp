// smalti-opt: runs any of the passes on MLIR text.

#include "ModuleImpl.h"

#include "smalti/Conversion/SimtToHost/Passes.h"
#include "smalti/Conversion/SimtToLLVM/Passes.h"
#include "smalti/Conversion/SimtToNVVM/Passes.h"
#include "smalti/Conversion/TilePipeline.h"
#include "smalti/Target/Host/HostTarget.h"

#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace smalti;

static void buildTileToSimtPipeline(OpPassManager &pm) {
  buildTileToSchedPipeline(pm);
  buildSchedToSimtPipeline(pm);
}

static void registerPipelines() {
  PassPipelineRegistration<>(
      "lower-for-gpu",
      "Lower kernels at any stage to the LLVM and NVVM dialects",
      [](OpPassManager &pm) {
        buildTileToSimtPipeline(pm);
        buildSimtToNVVMPipeline(pm, /*debugWaits=*/false);
      });
  PassPipelineRegistration<>(
      "lower-for-host",
      "Lower kernels at any stage to the LLVM dialect, for the emulator",
      [](OpPassManager &pm) {
        buildTileToSimtPipeline(pm);
        host::buildSimtToHostPipeline(pm);
      });
}

int smalti::optMain(int argc, char **argv) {
  registerCanonicalizerPass();
  registerCSEPass();
  registerLoopInvariantCodeMotionPass();
  registerTilePasses();
  registerSimtToHostPasses();
  registerSimtToLLVMPasses();
  registerSimtToNVVMPasses();
  registerPipelines();
  DialectRegistry registry;
  registerDialects(registry);
  return asMainReturnCode(
      MlirOptMain(argc, argv, "Runs Smalti's passes on MLIR text\n", registry));
}
