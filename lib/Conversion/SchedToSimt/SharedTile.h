// Moves a tile between registers and a buffer, with the widest instructions
// that the two layouts allow.

#ifndef SMALTI_CONVERSION_SCHEDTOSIMT_SHAREDTILE_H
#define SMALTI_CONVERSION_SCHEDTOSIMT_SHAREDTILE_H

#include "Role.h"

namespace smalti::sched {

class SharedTile {
public:
  /// For the tile in `layout` and the `buffer` at `address`. With `matrices`,
  /// ldmatrix and stmatrix may be used. The last `roundBits` bits of the offset
  /// are left out of the addresses.
  SharedTile(ScalarBuilder &b, const Role &role, LayoutAttr layout,
             BufferType buffer, mlir::Value address, bool matrices,
             unsigned roundBits = 0);

  /// Moves the tile by `distance` along `dim`. That is a multiple of `step`, a
  /// power of two, and only the first `step` elements will be accessed.
  void shift(unsigned dim, mlir::Value distance, int64_t step);

  /// The value of register `index`. It is loaded when first asked for.
  mlir::Value read(unsigned index);

  /// Writes those of `values`, one per register, that belong to `round`. Where
  /// a role spans several blocks, each gets a copy.
  void write(mlir::ValueRange values, mlir::Value predicate,
             unsigned round = 0);

  unsigned getRound(unsigned index) const;
  mlir::Value getAddress(unsigned index);

private:
  void matchMatrices();
  bool isPlainRun(llvm::ArrayRef<uint32_t> bases) const;
  void addToGroup(uint32_t basis);
  llvm::SmallVector<unsigned> getGroup(unsigned index) const;

  ScalarBuilder &b;
  unsigned numBlocks;
  LayoutAttr layout;
  TileBits bits;
  SharedMap map;
  mlir::Type type;
  unsigned elementBytes;
  /// The bits of the offset that count in an address.
  unsigned offsetBits;

  enum { Vector, Matrices, TransposedMatrices } form = Vector;
  /// The bits of a register's index that one instruction spans, in its order.
  llvm::SmallVector<uint32_t> group;
  /// The bases of the lanes, as they supply addresses.
  llvm::SmallVector<uint32_t> lanes;

  /// An address is `base` plus the spread XOR of `variable` and a constant.
  mlir::Value base, variable;
  /// The bits that may be set in `variable`.
  uint32_t variableBits = 0;
  llvm::DenseMap<uint32_t, mlir::Value> starts;
  llvm::DenseMap<unsigned, mlir::Value> loaded;
};

} // namespace smalti::sched

#endif // SMALTI_CONVERSION_SCHEDTOSIMT_SHAREDTILE_H
