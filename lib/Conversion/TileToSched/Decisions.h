// What the planner decides, and how it tells the later passes.

#ifndef SMALTI_CONVERSION_TILETOSCHED_DECISIONS_H
#define SMALTI_CONVERSION_TILETOSCHED_DECISIONS_H

#include "smalti/Analysis/Hardware.h"
#include "smalti/Analysis/Slice.h"
#include "smalti/Conversion/TilePipeline.h"

namespace smalti::sched {

inline constexpr unsigned producerWarps = warpgroupWarps;

/// The planned instruction of `op`. Multiply-adds can do any product.
inline MmaKind getKind(tile::MmaOp op) {
  auto kind = op->getAttrOfType<MmaKindAttr>(kindAttrName);
  return kind ? kind.getValue() : MmaKind::Fma;
}

/// The buffer that `op` fills, or null if the producer does not do it.
inline BufferType getFill(mlir::Operation *op) {
  auto type = op->getAttrOfType<mlir::TypeAttr>(fillAttrName);
  return type ? mlir::dyn_cast<BufferType>(type.getValue()) : nullptr;
}

/// The loads that the producer does, in program order.
llvm::SmallVector<mlir::Operation *> getFills(mlir::func::FuncOp kernel);

/// The loads that fill one slot together.
using LoadGroup = llvm::SmallVector<mlir::Operation *, 4>;
/// The groups that fill the slots of one channel, each in its own block.
using Ring = llvm::SmallVector<LoadGroup, 1>;

llvm::SmallVector<Ring> findRings(llvm::ArrayRef<mlir::Operation *> loads);

/// The user's hint `name`, if it was given.
std::optional<unsigned> getHint(mlir::func::FuncOp kernel,
                                llvm::StringRef name);

/// The first product that takes `value` as a factor, after any elementwise work
/// and changes of shape, or null.
tile::MmaOp findProductFedBy(mlir::Value value);

/// Whether any product in `root` makes a factor of another.
bool hasChainedProducts(mlir::Operation *root);

/// What `value` is in the other block of a pair. Each copy goes beside its
/// original, and is recorded in `twins`.
mlir::Value getTwinValue(mlir::Value value, mlir::IRMapping &twins);

/// The shared memory for factors that no producer delivers ready for use.
int64_t countStagedBytes(mlir::func::FuncOp kernel);

/// Marks the loads for the producer, and the stores for the copy engine. One
/// slot of each ring and the staged factors stay within `budget` bytes. Returns
/// the slots' bytes.
int64_t planTransfers(mlir::func::FuncOp kernel, const Hardware &hardware,
                      int64_t budget);

} // namespace smalti::sched

#endif // SMALTI_CONVERSION_TILETOSCHED_DECISIONS_H
