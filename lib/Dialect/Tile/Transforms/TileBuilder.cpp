// Builds arithmetic on tiles and scalars alike.

#include "TileBuilder.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;

Shape tile::splitAxis(ArrayRef<int64_t> shape, unsigned axis,
                      ArrayRef<int64_t> extents) {
  return llvm::to_vector(llvm::concat<const int64_t>(
      shape.take_front(axis), extents, shape.drop_front(axis + 1)));
}

Value TileBuilder::fill(Type type, TypedAttr element) {
  if (auto tile = dyn_cast<ShapedType>(type))
    element = DenseElementsAttr::get(tile, element);
  return arith::ConstantOp::create(*this, element);
}

Value TileBuilder::integer(Type type, int64_t value) {
  Type element = getElementTypeOrSelf(type);
  return fill(type,
              getIntegerAttr(element, APInt(64, value).trunc(
                                          element.getIntOrFloatBitWidth())));
}

Value TileBuilder::real(Type type, double value) {
  return fill(type, getFloatAttr(getElementTypeOrSelf(type), value));
}

Value TileBuilder::toBits(Value x) {
  if (getElementTypeOrSelf(x).isTF32())
    x = cast<arith::ExtFOp>(x, getF32Type());
  return cast<arith::BitcastOp>(
      x, getIntegerType(getElementTypeOrSelf(x).getIntOrFloatBitWidth()));
}

Value TileBuilder::fromBits(Value bits, Type element) {
  if (element.isTF32())
    return cast<arith::TruncFOp>(fromBits(bits, getF32Type()), element);
  return cast<arith::BitcastOp>(bits, element);
}

Value TileBuilder::reshape(Value x, ArrayRef<int64_t> shape) {
  return createOrFold<ReshapeOp>(
      RankedTensorType::get(shape, getElementTypeOrSelf(x)), x);
}

Value TileBuilder::broadcast(Value x, ArrayRef<int64_t> shape) {
  auto type = RankedTensorType::get(shape, getElementTypeOrSelf(x));
  return isTile(x) ? createOrFold<BroadcastOp>(type, x)
                   : createOrFold<SplatOp>(type, x);
}

Value TileBuilder::count(ArrayRef<int64_t> shape, unsigned axis) {
  Shape line(shape.size(), 1);
  line[axis] = shape[axis];
  return IotaOp::create(*this, RankedTensorType::get(line, getI32Type()));
}

Values
TileBuilder::reduce(ValueRange sources, unsigned axis,
                    function_ref<Values(ValueRange, ValueRange)> combine) {
  Shape shape = splitAxis(getShape(sources.front()), axis, 1);
  SmallVector<Type> elements, results;
  for (Value source : sources) {
    elements.push_back(getElementTypeOrSelf(source));
    results.push_back(RankedTensorType::get(shape, elements.back()));
  }
  auto op = ReduceOp::create(*this, results, sources, axis);
  InsertionGuard guard(*this);
  Block *body = createBlock(&op.getCombiner());
  for (Type element : llvm::concat<Type>(elements, elements))
    body->addArgument(element, getLoc());
  ValueRange arguments = body->getArguments();
  YieldOp::create(*this, combine(arguments.take_front(sources.size()),
                                 arguments.drop_front(sources.size())));
  return op.getResults();
}
