// The rewrites of `tile-expand`. Each builds what its op stands for, and
// returns the values that replace the op's results.

#ifndef SMALTI_DIALECT_TILE_TRANSFORMS_EXPAND_H
#define SMALTI_DIALECT_TILE_TRANSFORMS_EXPAND_H

#include "TileBuilder.h"

namespace smalti::tile {

// ExpandConstants.cpp
bool needsExpansion(mlir::arith::ConstantOp op);
Values expand(TileBuilder &b, mlir::arith::ConstantOp op);

// ExpandParts.cpp
Values expand(TileBuilder &b, ExtractOp op);
Values expand(TileBuilder &b, InsertOp op);
Values expand(TileBuilder &b, CatOp op);
Values expand(TileBuilder &b, RepackOp op);

// ExpandSort.cpp
Values expand(TileBuilder &b, SortOp op);

// ExpandFloats.cpp
/// Whether one instruction cannot be counted on to do `op`.
bool needsExpansion(mlir::arith::TruncFOp op);
Values expand(TileBuilder &b, mlir::arith::TruncFOp op);
Values expand(TileBuilder &b, EncodeOp op);
Values expand(TileBuilder &b, DecodeOp op);

// ExpandReports.cpp
Values expand(TileBuilder &b, PrintOp op);
Values expand(TileBuilder &b, AssertOp op);

} // namespace smalti::tile

#endif // SMALTI_DIALECT_TILE_TRANSFORMS_EXPAND_H
