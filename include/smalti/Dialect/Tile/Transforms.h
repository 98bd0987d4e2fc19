// Rewrites of tile kernels that several passes use.

#ifndef SMALTI_DIALECT_TILE_TRANSFORMS_H
#define SMALTI_DIALECT_TILE_TRANSFORMS_H

#include "smalti/Dialect/Tile/TileDialect.h"

namespace smalti::tile {

/// On a `tile.array`: its extents, strides and offsets are unsigned, and the
/// offset of an element may need 64 bits.
inline constexpr llvm::StringLiteral wideAttrName = "tile.wide";

/// Replaces `load` by the gather that does the same.
GatherOp expandLoad(LoadOp load);

/// Replaces `store` by the scatter that does the same.
ScatterOp expandStore(StoreOp store);

/// Erases the ops within `root` that have neither uses nor effects.
void eraseDeadOps(mlir::Operation *root);

} // namespace smalti::tile

#endif // SMALTI_DIALECT_TILE_TRANSFORMS_H
