// A thread's place among the warps that run an op.

#ifndef SMALTI_CONVERSION_SCHEDTOSIMT_ROLE_H
#define SMALTI_CONVERSION_SCHEDTOSIMT_ROLE_H

#include "ScalarBuilder.h"
#include "smalti/Dialect/Sched/Layouts.h"

namespace smalti::sched {

struct Role {
  unsigned numWarps;
  /// The named barrier that is this role's own.
  unsigned barrier;
  /// Counted from the role's first.
  mlir::Value thread, warp;
  /// Whether this is the role's first warp; null if no other runs.
  mlir::Value isFirstWarp;
  /// The blocks, of one cluster, over which the warps are spread.
  unsigned numBlocks = 1;

  /// Which of the repeats that lie over warps this thread has.
  mlir::Value getWarpRepeat(ScalarBuilder &b) const {
    return b.shiftRight(warp, llvm::countr_zero(numWarps));
  }

  /// Whether this is the first of the warps, or with `byLane` the threads, that
  /// hold the same elements of `layout`. Null if there are no others.
  mlir::Value isOwner(ScalarBuilder &b, LayoutAttr layout,
                      bool byLane = true) const;

  /// The coordinate along `dim` of what this thread holds in register zero, or,
  /// without `byLane`, of what its warp's first thread does.
  mlir::Value getCoordinate(ScalarBuilder &b, LayoutAttr layout, unsigned dim,
                            bool byLane = true) const;

  void synchronize(ScalarBuilder &b) const;
};

} // namespace smalti::sched

#endif // SMALTI_CONVERSION_SCHEDTOSIMT_ROLE_H
