// Finds the regularities of index tiles that let accesses be wide.

#ifndef SMALTI_ANALYSIS_INDEXANALYSIS_H
#define SMALTI_ANALYSIS_INDEXANALYSIS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace smalti {

/// What is known of a value along one dimension. Each figure is a power of two,
/// and a run of n elements starts at a coordinate that is a multiple of n.
struct IndexFacts {
  /// Within runs of this length, each element is one more than the last.
  int64_t contiguity = 1;
  /// Within runs of this length, the elements are equal.
  int64_t constancy = 1;
  /// The first element of each contiguous run is a multiple of this.
  int64_t divisor = 1;

  /// What divides the first element of each run of `length`.
  int64_t getDivisor(int64_t length) const {
    return length >= contiguity ? divisor : std::min(divisor, length);
  }
  bool operator==(const IndexFacts &) const = default;
};

class IndexAnalysis {
public:
  explicit IndexAnalysis(mlir::func::FuncOp kernel);

  /// The facts of `value` along `dim`. A scalar has one dimension; for a
  /// pointer, the divisor counts bytes.
  IndexFacts get(mlir::Value value, unsigned dim = 0) const;

  /// How many elements of `elementBytes` along `dim`, up to 16 bytes, are
  /// contiguous and aligned in memory at `offsets` from `base`.
  unsigned getVectorLength(mlir::Value base, mlir::Value offsets, unsigned dim,
                           unsigned elementBytes) const;

  /// The dimension along which `offsets` are contiguous for longest, if any.
  std::optional<unsigned> findContiguousDim(mlir::Value offsets) const;

private:
  using Facts = llvm::SmallVector<IndexFacts, 2>;

  void visit(mlir::Block &block);
  void visitLoop(mlir::Operation *loop);
  IndexFacts infer(mlir::Operation *op, unsigned dim) const;
  IndexFacts inferElementwise(mlir::Operation *op, unsigned dim) const;
  /// Makes the facts of `targets` those of `sources`, or, with `join`, what
  /// holds of both. Returns whether any changed.
  bool assign(mlir::ValueRange targets, mlir::ValueRange sources, bool join);

  llvm::DenseMap<mlir::Value, Facts> facts;
};

} // namespace smalti

#endif // SMALTI_ANALYSIS_INDEXANALYSIS_H
