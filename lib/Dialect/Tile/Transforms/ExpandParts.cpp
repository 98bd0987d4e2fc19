// Writes the ops that cut and join tiles as reshapes, broadcasts, selects and
// reductions.
//
// An axis is split into one that counts parts and one within a part. Where a
// thread holds all parts, every select is on a constant and nothing is left.

#include "Expand.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;

/// Where the position along `axis` of `shape` is the scalar `index`.
static Value isAt(TileBuilder &b, ArrayRef<int64_t> shape, unsigned axis,
                  Value index) {
  Value positions = b.count(shape, axis);
  return b.broadcast(b.compare(arith::CmpIPredicate::eq, positions,
                               b.broadcast(index, getShape(positions))),
                     shape);
}

/// `part`, `count` times along `axis`, with that axis split in two.
static Value repeat(TileBuilder &b, Value part, unsigned axis, int64_t count) {
  ArrayRef<int64_t> shape = getShape(part);
  return b.broadcast(b.reshape(part, splitAxis(shape, axis, {1, shape[axis]})),
                     splitAxis(shape, axis, {count, shape[axis]}));
}

Values tile::expand(TileBuilder &b, ExtractOp op) {
  Value bits = b.toBits(op.getSource());
  for (auto [axis, extent] : llvm::enumerate(op.getType().getShape())) {
    ArrayRef<int64_t> whole = getShape(bits);
    Value index = op.getIndices()[axis];
    if (whole[axis] == extent && matchPattern(index, m_Zero()))
      continue;
    Shape split = splitAxis(whole, axis, {whole[axis] / extent, extent});
    bits = b.reshape(bits, split);
    bits = b.select(isAt(b, split, axis, index), bits,
                    b.integer(bits.getType(), 0));
    bits = b.reshape(b.reduce<arith::OrIOp>(bits, axis),
                     splitAxis(whole, axis, extent));
  }
  return {b.fromBits(bits, op.getType().getElementType())};
}

Values tile::expand(TileBuilder &b, InsertOp op) {
  ArrayRef<int64_t> whole = op.getType().getShape();
  Value part = op.getPart();
  Value isChosen = b.integer(getMaskType(op.getType()), 1);
  for (auto [axis, extent] : llvm::enumerate(getShape(op.getPart()))) {
    int64_t count = whole[axis] / extent;
    Value index = op.getIndices()[axis];
    if (count == 1 && matchPattern(index, m_Zero()))
      continue;
    Shape longer = splitAxis(getShape(part), axis, whole[axis]);
    part = b.reshape(repeat(b, part, axis, count), longer);
    Value along = isAt(b, splitAxis(whole, axis, {count, extent}), axis, index);
    isChosen = b.apply<arith::AndIOp>(b.reshape(along, whole), isChosen);
  }
  return {b.select(isChosen, part, op.getTarget())};
}

Values tile::expand(TileBuilder &b, CatOp op) {
  Value first = repeat(b, op.getFirst(), op.getAxis(), 2);
  Value second = repeat(b, op.getSecond(), op.getAxis(), 2);
  Value isFirst =
      isAt(b, getShape(first), op.getAxis(), b.integer(b.getI32Type(), 0));
  return {b.reshape(b.select(isFirst, first, second), op.getType().getShape())};
}

Values tile::expand(TileBuilder &b, RepackOp op) {
  RankedTensorType narrow = op.getSource().getType(), wide = op.getType();
  if (narrow == wide)
    return {op.getSource()};
  bool widens = narrow.getNumElements() > wide.getNumElements();
  if (!widens)
    std::swap(narrow, wide);
  int64_t count = narrow.getNumElements() / wide.getNumElements();
  Shape split = {wide.getNumElements(), count};
  Type element = wide.getElementType();
  Value shifts = b.apply<arith::MulIOp>(b.count(split, 1),
                                        narrow.getElementTypeBitWidth());
  shifts = b.broadcast(element.isInteger(64)
                           ? b.cast<arith::ExtUIOp>(shifts, element)
                           : b.cast<arith::TruncIOp>(shifts, element),
                       split);
  if (widens) {
    Value fields =
        b.reshape(b.cast<arith::ExtUIOp>(op.getSource(), element), split);
    fields = b.apply<arith::ShLIOp>(fields, shifts);
    return {b.reshape(b.reduce<arith::OrIOp>(fields, 1), wide.getShape())};
  }
  Value copies = b.broadcast(b.reshape(op.getSource(), {split[0], 1}), split);
  Value fields = b.apply<arith::ShRUIOp>(copies, shifts);
  return {b.cast<arith::TruncIOp>(b.reshape(fields, narrow.getShape()),
                                  narrow.getElementType())};
}
