// What a kernel's accesses to global memory allow of each other.

#ifndef SMALTI_ANALYSIS_ACCESSES_H
#define SMALTI_ANALYSIS_ACCESSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "smalti/Dialect/Tile/TileDialect.h"

namespace smalti {

bool writes(tile::AccessOpInterface access);
bool acquires(tile::AccessOpInterface access);
bool releases(tile::AccessOpInterface access);

class Accesses {
public:
  explicit Accesses(mlir::func::FuncOp kernel);

  /// Whether `op` is a load that may run at any time since the last grid wait,
  /// or twice: the kernel never writes its alias group, and cannot wait for it
  /// to be written.
  bool isFreeLoad(mlir::Operation *op) const;

  /// Whether `access` is a free load that no release has to wait for either.
  bool isUnordered(tile::AccessOpInterface access) const {
    return isFreeLoad(access) && llvm::none_of(all, releases);
  }

  /// Whether nothing but `store` itself, run again, waits for it to be done.
  bool isFinalStore(tile::AccessOpInterface store) const;

  /// Whether a block might wait for another, or learn the order they run in.
  bool mayCommunicate() const;

  llvm::ArrayRef<tile::AccessOpInterface> getAll() const { return all; }

  /// Where the kernel waits for the one before it. Even a free load must not
  /// pass these, and what it reads may change until then.
  llvm::ArrayRef<mlir::Operation *> getGridWaits() const { return gridWaits; }

private:
  llvm::SmallVector<mlir::Operation *> gridWaits;
  llvm::SmallVector<tile::AccessOpInterface> all, acquirers;
  llvm::SmallDenseSet<uint32_t> writtenGroups;
};

} // namespace smalti

#endif // SMALTI_ANALYSIS_ACCESSES_H
