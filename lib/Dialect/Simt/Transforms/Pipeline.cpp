// The order of the passes that prepare thread code.

#include "smalti/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace smalti;

void simt::buildThreadPipeline(OpPassManager &pm, bool) {
  pm.addPass(createPlaceArrays());
  pm.addPass(createRecordExceptions());
  pm.addNestedPass<func::FuncOp>(createExpand());
}
