// Declares the sched dialect: how a block computes.

#ifndef SMALTI_DIALECT_SCHED_SCHEDDIALECT_H
#define SMALTI_DIALECT_SCHED_SCHEDDIALECT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TensorEncoding.h"
#include "smalti/Dialect/Tile/TileDialect.h"

#include "smalti/Dialect/Sched/SchedDialect.h.inc"
#include "smalti/Dialect/Sched/SchedEnums.h.inc"
#include "smalti/Dialect/Sched/SchedInterfaces.h.inc"

#define GET_ATTRDEF_CLASSES
#include "smalti/Dialect/Sched/SchedAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "smalti/Dialect/Sched/SchedTypes.h.inc"

namespace smalti::sched {

/// On a kernel: its PlanAttr.
inline constexpr llvm::StringLiteral planAttrName = "sched.plan";
/// On a kernel: the shared memory that it has been allocated.
inline constexpr llvm::StringLiteral sharedBytesAttrName = "sched.shared_bytes";
/// On a loop: each step is a logical block, unordered with the others.
inline constexpr llvm::StringLiteral blockLoopAttrName = "sched.block_loop";
/// On a `tile.mma`: its MmaKind.
inline constexpr llvm::StringLiteral kindAttrName = "sched.kind";
/// On a load that the producer does: the type of the buffer that it fills.
inline constexpr llvm::StringLiteral fillAttrName = "sched.fill";
/// On a `tile.store` that the copy engine does.
inline constexpr llvm::StringLiteral tmaAttrName = "sched.tma";

inline constexpr unsigned laneBits = 5;
inline constexpr unsigned warpSize = 1 << laneBits;
inline constexpr unsigned warpgroupWarps = 4;
/// The widest access of one thread.
inline constexpr unsigned vectorBytes = 16;
/// Shared memory's banks, side by side.
inline constexpr unsigned bankRowBytes = 128;
/// Where the widest swizzle starts over.
inline constexpr unsigned swizzlePeriodBytes = 1024;
inline constexpr unsigned mbarrierBytes = 8;
inline constexpr unsigned maxCluster = 8;

/// The layout of a tile or a buffer, or null if `type` has none.
LayoutAttr getLayout(mlir::Type type);
inline LayoutAttr getLayout(mlir::Value value) {
  return getLayout(value.getType());
}

/// The tile that a value of `type`, a tile, buffer or pending tile, stands for.
mlir::RankedTensorType getTileType(mlir::Type type);

/// The plan of the kernel that is or holds `op`, or null if it has none.
PlanAttr getPlan(mlir::Operation *op);

/// How many warps run `op`.
unsigned getNumWarps(mlir::Operation *op);

} // namespace smalti::sched

#define GET_OP_CLASSES
#include "smalti/Dialect/Sched/SchedOps.h.inc"

#endif // SMALTI_DIALECT_SCHED_SCHEDDIALECT_H
