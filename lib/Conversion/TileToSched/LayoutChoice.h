// Chooses the layout of each tile, without changing the kernel.

#ifndef SMALTI_CONVERSION_TILETOSCHED_LAYOUTCHOICE_H
#define SMALTI_CONVERSION_TILETOSCHED_LAYOUTCHOICE_H

#include "smalti/Analysis/IndexAnalysis.h"
#include "smalti/Dialect/Sched/Layouts.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace smalti::sched {

/// The layout in which `op` takes its tile `operand`, if it is to make its
/// result in `layout` with no communication.
LayoutAttr getOperandLayout(mlir::Operation *op, mlir::Value operand,
                            LayoutAttr layout);

/// A layout for the tile `value` where nothing asks for another.
LayoutAttr getDefaultLayout(mlir::Value value, unsigned numWarps);

class LayoutChoice {
public:
  explicit LayoutChoice(mlir::func::FuncOp kernel);

  /// Whether the tile `value` has no layout of its own, because it is cheaper
  /// to make it again in each layout that wants it.
  bool isRecomputed(mlir::Value value) const { return depths.contains(value); }

  /// The layout of a tile that is not recomputed.
  LayoutAttr get(mlir::Value value) const { return layouts.lookup(value); }

  /// The layout in which a product, access, reduction or scan does its work.
  LayoutAttr get(mlir::Operation *op) const { return opLayouts.lookup(op); }

private:
  void classify(mlir::Operation *op);
  void unite(mlir::ValueRange values);
  void propose(mlir::Value value, LayoutAttr layout);
  void proposeToOperands(mlir::Operation *op, LayoutAttr layout);
  void spread(mlir::Value value, LayoutAttr layout);
  void settle();
  void chooseForProduct(tile::MmaOp op, bool wholeRows);
  void chooseForScan(tile::ScanOp op);
  void chooseForAccess(mlir::Operation *op);

  IndexAnalysis indices;
  /// For each recomputed tile, the longest chain of ops that makes it.
  llvm::DenseMap<mlir::Value, unsigned> depths;
  /// Tiles that share a layout, because they meet element by element.
  llvm::EquivalenceClasses<mlir::Value> classes;
  llvm::SmallVector<mlir::Value> tiles;
  llvm::DenseMap<mlir::Value, LayoutAttr> layouts;
  llvm::DenseMap<mlir::Operation *, LayoutAttr> opLayouts;
  llvm::SetVector<std::pair<mlir::Value, LayoutAttr>> proposals;
  size_t nextProposal = 0;
};

} // namespace smalti::sched

#endif // SMALTI_CONVERSION_TILETOSCHED_LAYOUTCHOICE_H
