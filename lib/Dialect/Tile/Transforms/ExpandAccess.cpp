// Writes an access to a box of an array as a gather or a scatter.

#include "TileBuilder.h"
#include "smalti/Dialect/Tile/Transforms.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;

/// The offsets of the elements of the box that `op` accesses, and which of them
/// are inside the array.
template <typename OpT>
static std::pair<Value, Value> locateBox(TileBuilder &b, OpT op,
                                         RankedTensorType tile) {
  auto array = op.getArray().template getDefiningOp<ArrayOp>();
  Type index = array.getIndexType();
  bool isWide = array->hasAttr(wideAttrName) && index.isInteger(32);
  auto nsw = isWide ? arith::IntegerOverflowFlags::none
                    : arith::IntegerOverflowFlags::nsw;
  Value offsets, mask;
  for (auto [dim, extent] : llvm::enumerate(tile.getShape())) {
    SmallVector<int64_t> shape(tile.getRank(), 1);
    shape[dim] = extent;
    auto line = RankedTensorType::get(shape, index);
    auto widen = [&](Value value) {
      return b.createOrFold<BroadcastOp>(
          tile.clone(getElementTypeOrSelf(value)), value);
    };

    // The positions from the scalar `start` on.
    auto countFrom = [&](Value start) {
      auto type = line.clone(start.getType());
      Value first = b.createOrFold<SplatOp>(type, start);
      if (extent == 1)
        return first;
      Value steps =
          b.cast<arith::ExtUIOp>(b.count(shape, dim), start.getType());
      return b.createOrFold<arith::AddIOp>(first, steps, nsw);
    };

    Value start = op.getOffsets()[dim], stride = array.getStrides()[dim];
    Value position = countFrom(start), factor = position;
    if (isWide) {
      // A start is unsigned, unless it is so little below zero that the box
      // reaches the array.
      Value end = b.apply<arith::AddIOp>(start, extent);
      factor = countFrom(b.apply<arith::SubIOp>(
          b.cast<arith::ExtUIOp>(end, b.getI64Type()), extent));
      stride = b.createOrFold<arith::ExtUIOp>(b.getI64Type(), stride);
    }
    Value offset = widen(
        b.createOrFold<arith::MulIOp>(factor, b.broadcast(stride, shape), nsw));
    offsets =
        offsets ? b.createOrFold<arith::AddIOp>(offsets, offset, nsw) : offset;
    if (op.getInBounds())
      continue;
    Value inside =
        widen(arith::CmpIOp::create(b, arith::CmpIPredicate::ult, position,
                                    b.broadcast(array.getShape()[dim], shape)));
    mask = mask ? arith::AndIOp::create(b, mask, inside) : inside;
  }
  if (!mask)
    mask = arith::ConstantOp::create(
        b, DenseElementsAttr::get(tile.clone(b.getI1Type()), true));
  return {offsets, mask};
}

GatherOp tile::expandLoad(LoadOp load) {
  TileBuilder b(load.getLoc(), load);
  RankedTensorType tile = load.getType();
  auto [offsets, mask] = locateBox(b, load, tile);
  Attribute padding =
      load.getPadding().value_or(b.getZeroAttr(tile.getElementType()));
  auto gather = GatherOp::create(
      b, tile, load.getArray().getDefiningOp<ArrayOp>().getBase(), offsets,
      mask, arith::ConstantOp::create(b, DenseElementsAttr::get(tile, padding)),
      load.getAlias(), load.getOrder(), load.getScope(), load.getLatencyAttr());
  load.replaceAllUsesWith(gather.getResult());
  load.erase();
  return gather;
}

ScatterOp tile::expandStore(StoreOp store) {
  TileBuilder b(store.getLoc(), store);
  auto [offsets, mask] = locateBox(b, store, store.getValue().getType());
  auto scatter = ScatterOp::create(
      b, store.getValue(), store.getArray().getDefiningOp<ArrayOp>().getBase(),
      offsets, mask, store.getAlias(), store.getOrder(), store.getScope(),
      store.getLatencyAttr());
  store.erase();
  return scatter;
}
