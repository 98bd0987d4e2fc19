// The part of a kernel that some of its values and ops depend on.

#ifndef SMALTI_ANALYSIS_SLICE_H
#define SMALTI_ANALYSIS_SLICE_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"

namespace smalti {

/// A backward slice that follows both data and control, through `scf.for`,
/// `scf.while` and `scf.if`, one carried value at a time.
class Slice {
public:
  /// Leaves the operands of `sources` out of the slice. A copy of one keeps the
  /// original's operands, and must be replaced.
  void treatAsInputs(llvm::ArrayRef<mlir::Operation *> sources) {
    inputs.insert_range(sources);
  }
  /// Adds what computes `value`.
  void add(mlir::Value value);
  /// Adds what decides whether, and how often, `op` runs.
  void addControl(mlir::Operation *op);
  /// Adds `op`, with its operands and its control.
  void add(mlir::Operation *op);

  bool contains(mlir::Operation *op) const { return ops.contains(op); }
  bool contains(mlir::Value value) const { return values.contains(value); }
  llvm::ArrayRef<mlir::Operation *> getOps() const { return ops.getArrayRef(); }

  /// Copies the slice's part of `block`, less the terminator. Control flow
  /// carries only the slice's values.
  void clone(mlir::Block &block, mlir::OpBuilder &builder,
             mlir::IRMapping &mapping) const;

private:
  void push(mlir::Operation *op);
  void pushSources(mlir::Value value);
  void finish();
  void cloneControlFlow(mlir::Operation *op, mlir::OpBuilder &builder,
                        mlir::IRMapping &mapping) const;

  llvm::SetVector<mlir::Operation *> ops;
  llvm::DenseSet<mlir::Operation *> inputs;
  llvm::DenseSet<mlir::Value> values;
  llvm::SmallVector<mlir::Value> pending;
};

/// Values between which control flow passes one quantity, so that they must
/// have one type.
struct Carried {
  /// Results and block arguments.
  llvm::SmallVector<mlir::Value, 2> targets;
  /// The operands that flow into them.
  llvm::SmallVector<mlir::OpOperand *, 2> sources;
};

/// What `op` carries, if it is `scf.for`, `scf.while` or `scf.if`.
llvm::SmallVector<Carried> getCarried(mlir::Operation *op);

/// Whether `op` is an `OpT`, or has one within it.
template <typename OpT> bool holds(mlir::Operation *op) {
  return op->walk([](OpT) { return mlir::WalkResult::interrupt(); })
      .wasInterrupted();
}

bool isControlFlow(mlir::Operation *op);
bool isLoop(mlir::Operation *op);

/// The innermost loop around `op`, or null.
mlir::Operation *getEnclosingLoop(mlir::Operation *op);
unsigned getLoopDepth(mlir::Operation *op);

} // namespace smalti

#endif // SMALTI_ANALYSIS_SLICE_H
