// Bounds the integers of a function whose control flow is scf.if and scf.while.

#ifndef SMALTI_LIB_DIALECT_SIMT_TRANSFORMS_RANGES_H
#define SMALTI_LIB_DIALECT_SIMT_TRANSFORMS_RANGES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/IR/ConstantRange.h"

namespace smalti::simt {

using llvm::ConstantRange;

/// The integers from `least` to `most`, both signed and both included.
ConstantRange getRange(unsigned width, int64_t least, int64_t most);

/// Unlike upstream's analysis, this one learns from conditions: within
/// `if i < n`, `i` is below the most that `n` can be. So a value has a range
/// where it is defined, and perhaps a tighter one at each use. An empty range
/// belongs to code that never runs.
class Ranges {
public:
  explicit Ranges(mlir::func::FuncOp function);

  ConstantRange getAtDefinition(mlir::Value value) const;
  ConstantRange getAtUse(mlir::OpOperand &use) const;

private:
  void visit(mlir::Block &block);
  void visit(mlir::scf::IfOp branch);
  void visit(mlir::scf::WhileOp loop);
  bool widen(mlir::Value value, const ConstantRange &more, bool jumps);
  ConstantRange compute(mlir::Operation *op) const;
  ConstantRange getCurrent(mlir::Value value) const;

  /// Tightens ranges, for as long as `then` runs, by what `condition` says.
  void assuming(mlir::Value condition, bool holds,
                llvm::function_ref<void()> then);
  void assume(mlir::Value condition, bool holds);
  void assumeChoice(mlir::Value selector, mlir::OpOperand &ifTrue,
                    mlir::OpOperand &ifFalse, bool holds);
  void tighten(mlir::Value value, const ConstantRange &range);

  bool hasSmallGrid;
  llvm::DenseMap<mlir::Value, ConstantRange> values;
  llvm::DenseMap<mlir::OpOperand *, ConstantRange> uses;
  /// What the assumptions in force have replaced.
  llvm::SmallVector<std::pair<mlir::Value, ConstantRange>> replaced;
  /// How many more conditions the present assumption may look into.
  unsigned budget = 0;
};

} // namespace smalti::simt

#endif // SMALTI_LIB_DIALECT_SIMT_TRANSFORMS_RANGES_H
