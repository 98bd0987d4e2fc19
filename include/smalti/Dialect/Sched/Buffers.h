// What the passes share about buffers and the loops that use them.

#ifndef SMALTI_DIALECT_SCHED_BUFFERS_H
#define SMALTI_DIALECT_SCHED_BUFFERS_H

#include "smalti/Dialect/Sched/SchedDialect.h"

namespace smalti::sched {

/// The most products that a wait can leave in flight.
inline constexpr size_t maxInFlight = 7;

/// On an `scf.if` that yields the products of its first branch: they may stay
/// in flight after it.
inline constexpr llvm::StringLiteral overlapsAttrName = "sched.overlaps";

/// The buffer that `value` is a view of, or `value` itself.
inline mlir::Value stripViews(mlir::Value value) {
  while (auto view = value.getDefiningOp<ViewOp>())
    value = view.getSource();
  return value;
}

/// The op that staged `value`, if it is such a buffer or a view of one.
inline StageOp findStage(mlir::Value value) {
  return stripViews(value).getDefiningOp<StageOp>();
}

/// The ops that use `buffers` or views of them, the views aside.
inline llvm::SmallVector<mlir::Operation *>
getReaders(mlir::ValueRange buffers) {
  llvm::SmallVector<mlir::Operation *> readers;
  for (mlir::Value buffer : buffers) {
    for (mlir::Operation *user : buffer.getUsers()) {
      if (mlir::isa<ViewOp>(user))
        llvm::append_range(readers, getReaders(user->getResults()));
      else
        readers.push_back(user);
    }
  }
  return readers;
}

/// Makes sure that the producer can fill a slot while the consumer holds one.
inline void holdTwoSlots(mlir::Value channel) {
  auto op = channel.getDefiningOp<ChannelOp>();
  op.setMinStages(std::max(op.getMinStages(), 2u));
  op.setStages(std::max(op.getStages(), 2u));
}

/// Releases the oldest slot of `channel` if `condition` holds.
inline void createReleaseIf(mlir::ImplicitLocOpBuilder &b,
                            mlir::Value condition, mlir::Value channel) {
  mlir::OpBuilder then =
      mlir::scf::IfOp::create(b, condition).getThenBodyBuilder();
  ReleaseOp::create(then, b.getLoc(), channel, mlir::ValueRange());
}

/// Whether `loop` runs at all.
inline mlir::Value createHasSteps(mlir::ImplicitLocOpBuilder &b,
                                  mlir::scf::ForOp loop) {
  using mlir::arith::CmpIPredicate;
  return b.createOrFold<mlir::arith::CmpIOp>(
      loop.getUnsignedCmp() ? CmpIPredicate::ult : CmpIPredicate::slt,
      loop.getLowerBound(), loop.getUpperBound());
}

inline bool isWarpgroupMma(mlir::Operation *op) {
  auto mma = mlir::dyn_cast<MmaOp>(op);
  return mma && mma.getKind() == MmaKind::Warpgroup;
}

/// Whether `op` reads its buffers through the asynchronous proxy.
inline bool isAsyncReader(mlir::Operation *op) {
  return mlir::isa<MmaAsyncOp>(op) || isWarpgroupMma(op);
}

} // namespace smalti::sched

#endif // SMALTI_DIALECT_SCHED_BUFFERS_H
