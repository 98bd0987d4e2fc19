// The verifiers of the ops in TileRearrangeOps.td.

#include "smalti/Dialect/Tile/TileDialect.h"

using namespace mlir;
using namespace smalti::tile;

static LogicalResult verifyPart(Operation *op, Value whole, Value part,
                                ValueRange indices) {
  if (!llvm::equal(getShape(whole), getShape(part),
                   [](int64_t x, int64_t y) { return y && x % y == 0; }))
    return op->emitOpError("needs a part whose extents divide the tile's");
  if (indices.size() != getShape(whole).size())
    return op->emitOpError("needs an index for each dimension");
  return success();
}

LogicalResult ExtractOp::verify() {
  return verifyPart(*this, getSource(), getResult(), getIndices());
}

LogicalResult InsertOp::verify() {
  return verifyPart(*this, getTarget(), getPart(), getIndices());
}

LogicalResult CatOp::verify() {
  SmallVector<int64_t> shape(getShape(getFirst()));
  if (getAxis() >= shape.size())
    return emitOpError("has an axis beyond the rank");
  shape[getAxis()] *= 2;
  if (getType().getShape() != ArrayRef(shape))
    return emitOpError("needs a result twice as long along the axis alone");
  return success();
}

LogicalResult RepackOp::verify() {
  RankedTensorType from = getSource().getType(), to = getType();
  unsigned fromWidth = from.getElementTypeBitWidth();
  unsigned toWidth = to.getElementTypeBitWidth();
  if (from.getRank() != 1 || to.getRank() != 1 ||
      from.getNumElements() * fromWidth != to.getNumElements() * toWidth)
    return emitOpError("needs tiles of one dimension with as many bits");
  if (!llvm::isPowerOf2_32(fromWidth) || !llvm::isPowerOf2_32(toWidth))
    return emitOpError("needs widths that are powers of two");
  return success();
}

LogicalResult TakeOp::verify() {
  if (getShape(getResult()) != getShape(getPositions()))
    return emitOpError("needs a result in the shape of the positions");
  return success();
}

LogicalResult SortOp::verify() {
  if (getKeys().empty() ||
      !llvm::equal(getKeys(), getResults(), [](Value key, Value result) {
        return getElementTypeOrSelf(key) == getElementTypeOrSelf(result);
      }))
    return emitOpError("needs one result, of its element type, per key");
  if (failed(verifyCompatibleShapes(getOperandTypes())) ||
      failed(verifyCompatibleShapes(getResultTypes())))
    return emitOpError("needs keys of one shape, and results likewise");
  SmallVector<int64_t> shape(getShape(getKeys().front()));
  ArrayRef<int64_t> kept = getShape(getResult(0));
  if (getAxis() >= std::min(shape.size(), kept.size()))
    return emitOpError("has an axis beyond the rank");
  int64_t extent = std::exchange(shape[getAxis()], kept[getAxis()]);
  if (kept != ArrayRef(shape) || !llvm::isPowerOf2_64(extent) ||
      !llvm::isPowerOf2_64(kept[getAxis()]) || kept[getAxis()] > extent)
    return emitOpError("can only keep a power of two of a power of two "
                       "elements along the axis");
  return success();
}
