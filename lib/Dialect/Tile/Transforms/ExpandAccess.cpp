// Writes an access to a box of an array as a gather or a scatter.

#include "smalti/Dialect/Tile/Transforms.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;

/// The offsets of the elements of the box that `op` accesses, and which of them
/// are inside the array.
template <typename OpT>
static std::pair<Value, Value> locateBox(ImplicitLocOpBuilder &b, OpT op,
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
    auto splat = [&](Value scalar) {
      return b.createOrFold<SplatOp>(line, scalar);
    };
    auto widen = [&](Value value) {
      return b.createOrFold<BroadcastOp>(
          tile.clone(getElementTypeOrSelf(value)), value);
    };

    Value position = splat(op.getOffsets()[dim]);
    if (extent > 1) {
      Value steps = IotaOp::create(b, line.clone(b.getI32Type()));
      if (steps.getType() != line)
        steps = arith::ExtUIOp::create(b, line, steps);
      position = b.createOrFold<arith::AddIOp>(position, steps, nsw);
    }
    Value factors[] = {position, splat(array.getStrides()[dim])};
    if (isWide)
      for (Value &factor : factors)
        factor =
            b.createOrFold<arith::ExtUIOp>(line.clone(b.getI64Type()), factor);
    Value offset =
        widen(b.createOrFold<arith::MulIOp>(factors[0], factors[1], nsw));
    offsets =
        offsets ? b.createOrFold<arith::AddIOp>(offsets, offset, nsw) : offset;
    if (op.getInBounds())
      continue;
    Value inside = widen(arith::CmpIOp::create(
        b, arith::CmpIPredicate::ult, position, splat(array.getShape()[dim])));
    mask = mask ? arith::AndIOp::create(b, mask, inside) : inside;
  }
  if (!mask)
    mask = arith::ConstantOp::create(
        b, DenseElementsAttr::get(tile.clone(b.getI1Type()), true));
  return {offsets, mask};
}

GatherOp tile::expandLoad(LoadOp load) {
  ImplicitLocOpBuilder b(load.getLoc(), load);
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
  ImplicitLocOpBuilder b(store.getLoc(), store);
  auto [offsets, mask] = locateBox(b, store, store.getValue().getType());
  auto scatter = ScatterOp::create(
      b, store.getValue(), store.getArray().getDefiningOp<ArrayOp>().getBase(),
      offsets, mask, store.getAlias(), store.getOrder(), store.getScope(),
      store.getLatencyAttr());
  store.erase();
  return scatter;
}
