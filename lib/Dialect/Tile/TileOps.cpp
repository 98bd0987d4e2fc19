// The verifiers and memory effects of the ops in TileOps.td and
// TileMemoryOps.td.

#include "smalti/Dialect/Tile/TileDialect.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

LogicalResult ItemOp::verify() {
  if (getSource().getType().getNumElements() != 1)
    return emitOpError("needs a tile of one element");
  return success();
}

LogicalResult BroadcastOp::verify() {
  ArrayRef<int64_t> from = getSource().getType().getShape();
  ArrayRef<int64_t> to = getType().getShape();
  if (from.size() != to.size())
    return emitOpError("cannot change the rank");
  for (auto [before, after] : llvm::zip(from, to))
    if (before != after && before != 1)
      return emitOpError("cannot stretch an extent of ")
             << before << " to " << after;
  return success();
}

LogicalResult ReshapeOp::verify() {
  if (getSource().getType().getNumElements() != getType().getNumElements())
    return emitOpError("cannot change the number of elements");
  return success();
}

LogicalResult PermuteOp::verify() {
  ShapedType source = getSource().getType();
  if (!llvm::equal(llvm::seq<int32_t>(source.getRank()), [&] {
        SmallVector<int32_t> sorted(getOrder());
        llvm::sort(sorted);
        return sorted;
      }()))
    return emitOpError("needs an order that names each dimension once");
  auto shape = llvm::map_range(
      getOrder(), [&](int32_t dim) { return source.getDimSize(dim); });
  if (!llvm::equal(shape, getType().getShape()))
    return emitOpError("has a result whose shape is not the permuted one");
  return success();
}

LogicalResult tile::verifyCombiner(Operation *op, TypeRange sources,
                                   Region &combiner) {
  auto getElementTypes = [](TypeRange tiles) {
    return llvm::map_to_vector(
        tiles, [](Type type) { return getElementTypeOrSelf(type); });
  };
  SmallVector<Type> elements = getElementTypes(sources);
  if (sources.empty() || elements != getElementTypes(op->getResultTypes()))
    return op->emitOpError("needs one result, of its element type, per source");
  if (failed(verifyCompatibleShapes(sources)) ||
      failed(verifyCompatibleShapes(op->getResultTypes())))
    return op->emitOpError("needs sources of one shape, and results likewise");
  Block &body = combiner.front();
  if (!llvm::equal(body.getArgumentTypes(),
                   llvm::concat<Type>(elements, elements)))
    return op->emitOpError("needs a combiner that takes each element twice");
  auto yield = dyn_cast<YieldOp>(body.back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), elements))
    return op->emitOpError("needs a combiner that yields each element once");
  return success();
}

LogicalResult ReduceOp::verifyRegions() {
  if (failed(verifyCombiner(*this, getSources().getTypes(), getCombiner())))
    return failure();
  SmallVector<int64_t> shape(
      cast<ShapedType>(getSources().front().getType()).getShape());
  if (getAxis() >= shape.size())
    return emitOpError("has an axis beyond the rank");
  shape[getAxis()] = 1;
  if (cast<ShapedType>(getType(0)).getShape() != ArrayRef(shape))
    return emitOpError("needs results of extent one along the axis alone");
  return success();
}

LogicalResult tile::verifyScan(Operation *op, unsigned axis, Region &combiner) {
  if (failed(verifyCombiner(op, op->getOperandTypes(), combiner)))
    return failure();
  if (!llvm::equal(op->getOperandTypes(), op->getResultTypes()))
    return op->emitOpError("needs results of the sources' types");
  if (axis >= getShape(op->getOperand(0)).size())
    return op->emitOpError("has an axis beyond the rank");
  return success();
}

LogicalResult ScanOp::verifyRegions() {
  return verifyScan(*this, getAxis(), getCombiner());
}

LogicalResult tile::verifyProduct(Operation *op, ShapedType lhs, ShapedType rhs,
                                  ShapedType acc) {
  int64_t rank = acc.getRank();
  if (rank < 2 || lhs.getRank() != rank || rhs.getRank() != rank)
    return op->emitOpError("needs operands of one rank, two or more");
  if (lhs.getShape().drop_back() != acc.getShape().drop_back() ||
      rhs.getShape().drop_back(2) != acc.getShape().drop_back(2) ||
      rhs.getShape().back() != acc.getShape().back() ||
      lhs.getShape().back() != rhs.getDimSize(rank - 2))
    return op->emitOpError("needs shapes MxK, KxN and MxN");
  Type a = lhs.getElementType(), b = rhs.getElementType();
  if (a != b && !(a.isFloat(8) && b.isFloat(8)))
    return op->emitOpError("cannot multiply ") << a << " by " << b;
  Type sum = acc.getElementType();
  if (a.isInteger() != sum.isInteger() ||
      a.getIntOrFloatBitWidth() > sum.getIntOrFloatBitWidth())
    return op->emitOpError("cannot accumulate ") << a << " in " << sum;
  return success();
}

LogicalResult MmaOp::verify() {
  return verifyProduct(*this, getLhs().getType(), getRhs().getType(),
                       getType());
}

LogicalResult ArrayOp::verify() {
  unsigned rank = getType().getRank();
  if (rank == 0 || getShape().size() != rank || getStrides().size() != rank)
    return emitOpError("needs an extent and a stride for each of one or more "
                       "dimensions");
  if (!llvm::all_equal(getOperands().drop_front().getTypes()))
    return emitOpError("needs extents and strides of one type");
  return success();
}

/// Checks that the elements of `type`, a scalar or a tile, can be in memory.
static LogicalResult verifyInMemory(Operation *op, Type type) {
  Type element = getElementTypeOrSelf(type);
  if (element.isInteger(1))
    return op->emitOpError("cannot access i1, which is i8 in memory");
  if (!element.isTF32() &&
      !llvm::is_contained({8u, 16u, 32u, 64u}, element.getIntOrFloatBitWidth()))
    return op->emitOpError("needs elements of 1, 2, 4 or 8 bytes, not ")
           << element;
  return success();
}

/// Checks that a load or store is weak, relaxed or has its own `direction`.
static LogicalResult verifyOrder(AccessOpInterface op,
                                 simt::MemoryOrder direction) {
  if (op.getOrder() > simt::MemoryOrder::Relaxed && op.getOrder() != direction)
    return op.emitOpError("cannot have the order ")
           << stringifyEnum(op.getOrder());
  return success();
}

LogicalResult tile::verifyBox(Operation *op, Value array, ValueRange offsets,
                              ShapedType tile) {
  auto description = array.getDefiningOp<ArrayOp>();
  if (!description)
    return op->emitOpError("must take its array straight from tile.array");
  ArrayType type = description.getType();
  if (offsets.size() != type.getRank() || tile.getRank() != type.getRank())
    return op->emitOpError("needs offsets and a tile of the array's rank");
  if (tile.getElementType() != type.getElementType())
    return op->emitOpError("needs a tile of the array's element type");
  if (!llvm::equal(offsets.getTypes(), description.getShape().getTypes()))
    return op->emitOpError("needs offsets of the array's index type");
  return verifyInMemory(op, tile);
}

/// Checks that `value` is laid out like `offsets`, and can be in memory.
static LogicalResult verifyIndexed(Operation *op, Value offsets, Value value) {
  if (getMaskType(offsets.getType()) != getMaskType(value.getType()))
    return op->emitOpError("needs a value in the shape of the offsets");
  return verifyInMemory(op, value.getType());
}

LogicalResult LoadOp::verify() {
  if (std::optional<TypedAttr> padding = getPadding())
    if (!isa<IntegerAttr, FloatAttr>(*padding) ||
        padding->getType() != getType().getElementType())
      return emitOpError("needs padding of the element type");
  if (failed(verifyOrder(*this, simt::MemoryOrder::Acquire)))
    return failure();
  return verifyBox(*this, getArray(), getOffsets(), getType());
}

LogicalResult StoreOp::verify() {
  if (failed(verifyOrder(*this, simt::MemoryOrder::Release)))
    return failure();
  return verifyBox(*this, getArray(), getOffsets(), getValue().getType());
}

LogicalResult GatherOp::verify() {
  if (failed(verifyOrder(*this, simt::MemoryOrder::Acquire)))
    return failure();
  return verifyIndexed(*this, getOffsets(), getResult());
}

LogicalResult ScatterOp::verify() {
  if (failed(verifyOrder(*this, simt::MemoryOrder::Release)))
    return failure();
  return verifyIndexed(*this, getOffsets(), getValue());
}

LogicalResult AtomicOp::verify() {
  using enum simt::AtomicKind;
  if ((getKind() == Cas) != bool(getExpected()))
    return emitOpError("takes an expected value if, and only if, it is cas");
  Type element = getElementTypeOrSelf(getValue());
  bool needsFloat = llvm::is_contained({FAdd, FMin, FMax}, getKind());
  if (getKind() != Cas && getKind() != Xchg && needsFloat != element.isFloat())
    return emitOpError() << stringifyEnum(getKind()) << " does not apply to "
                         << element;
  return verifyIndexed(*this, getOffsets(), getValue());
}

/// A load that orders other accesses also counts as a write, so that it is
/// neither merged with another nor removed.
static void addLoadEffects(simt::MemoryOrder order, Effects &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  if (order != simt::MemoryOrder::Weak)
    effects.emplace_back(MemoryEffects::Write::get());
}

void LoadOp::getEffects(Effects &effects) {
  addLoadEffects(getOrder(), effects);
}

void GatherOp::getEffects(Effects &effects) {
  addLoadEffects(getOrder(), effects);
}

void StoreOp::getEffects(Effects &effects) {
  effects.emplace_back(MemoryEffects::Write::get());
}

void ScatterOp::getEffects(Effects &effects) {
  effects.emplace_back(MemoryEffects::Write::get());
}

void AtomicOp::getEffects(Effects &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  effects.emplace_back(MemoryEffects::Write::get());
}
