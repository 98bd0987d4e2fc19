// The tile ops' folds.

#include "smalti/Dialect/Tile/TileDialect.h"

using namespace mlir;
using namespace smalti::tile;

OpFoldResult SplatOp::fold(FoldAdaptor adaptor) {
  if (!isa_and_nonnull<IntegerAttr, FloatAttr>(adaptor.getSource()))
    return {};
  return DenseElementsAttr::get(getType(), adaptor.getSource());
}

OpFoldResult ItemOp::fold(FoldAdaptor adaptor) {
  if (auto constant = dyn_cast_or_null<SplatElementsAttr>(adaptor.getSource()))
    return constant.getSplatValue<Attribute>();
  if (auto splat = getSource().getDefiningOp<SplatOp>())
    return splat.getSource();
  return {};
}

/// Folds an op whose result follows from its source and its type, given the
/// source's value if that is `constant`.
template <typename OpT>
static OpFoldResult foldShapeChange(OpT op, Attribute constant) {
  if (op.getSource().getType() == op.getType())
    return op.getSource();
  if (auto splat = dyn_cast_or_null<SplatElementsAttr>(constant))
    return splat.resizeSplat(op.getType());
  if (auto previous = op.getSource().template getDefiningOp<OpT>()) {
    op.getSourceMutable().assign(previous.getSource());
    return op.getResult();
  }
  return {};
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  return foldShapeChange(*this, adaptor.getSource());
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  return foldShapeChange(*this, adaptor.getSource());
}

OpFoldResult PermuteOp::fold(FoldAdaptor adaptor) {
  if (llvm::is_sorted(getOrder()) && getSource().getType() == getType())
    return getSource();
  if (auto splat = dyn_cast_or_null<SplatElementsAttr>(adaptor.getSource()))
    return splat.resizeSplat(getType());
  auto previous = getSource().getDefiningOp<PermuteOp>();
  if (!previous)
    return {};
  setOrder(llvm::map_to_vector(
      getOrder(), [&](int32_t dim) { return previous.getOrder()[dim]; }));
  getSourceMutable().assign(previous.getSource());
  return getResult();
}
