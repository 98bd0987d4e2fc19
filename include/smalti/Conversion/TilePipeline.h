// The passes and pipelines that take a tile kernel to a simt kernel.

#ifndef SMALTI_CONVERSION_TILEPIPELINE_H
#define SMALTI_CONVERSION_TILEPIPELINE_H

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "smalti/Dialect/Sched/SchedDialect.h"

namespace smalti {

#define GEN_PASS_DECL
#include "smalti/Conversion/TilePasses.h.inc"

/// Schedules the module's tile kernels that have no plan yet.
void buildTileToSchedPipeline(mlir::OpPassManager &pm);

/// Lowers the module's scheduled kernels.
void buildSchedToSimtPipeline(mlir::OpPassManager &pm);

void registerTilePasses();
void registerTileDialects(mlir::DialectRegistry &registry);

/// Whether `function` is a tile kernel that has no plan yet.
bool isUnplanned(mlir::func::FuncOp function);

/// Whether `function` is a tile kernel with a plan.
bool isPlanned(mlir::func::FuncOp function);

} // namespace smalti

#endif // SMALTI_CONVERSION_TILEPIPELINE_H
