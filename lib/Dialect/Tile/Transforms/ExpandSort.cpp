// Writes a sort as a bitonic network.
//
// In each step an element meets the one whose position differs in one bit. It
// finds that one as the XOR of itself and the pair's XOR, which is a reduction
// over two: free within a thread, and one shuffle within a warp. To keep k of n
// elements, runs of k are sorted in alternate directions; the lesser of each
// two then form one run, until one is left.

#include "Expand.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;
using arith::CmpIPredicate;

/// `shape`, with the bit of `axis` that is worth `weight` as dimension
/// `axis + 1`.
static Shape isolateBit(ArrayRef<int64_t> shape, unsigned axis,
                        int64_t weight) {
  return splitAxis(shape, axis, {shape[axis] / weight / 2, 2, weight});
}

/// Where the position along `axis` has the bit that is worth `weight`.
static Value hasBit(TileBuilder &b, ArrayRef<int64_t> shape, unsigned axis,
                    int64_t weight) {
  Shape split = isolateBit(shape, axis, weight);
  Value bit = b.compare(CmpIPredicate::ne, b.count(split, axis + 1), 0);
  return b.reshape(b.broadcast(bit, split), shape);
}

/// The lesser of `x` and `y`, or the greater where `wantsGreater`, if given.
static Values choose(TileBuilder &b, ValueRange x, ValueRange y,
                     Value wantsGreater) {
  // The hardware has the least and the greatest of up to 32 bits.
  if (x.size() == 1 && getElementBytes(x[0].getType()) <= 4) {
    Value least = b.apply<arith::MinUIOp>(x[0], y[0]);
    return {wantsGreater ? b.select(wantsGreater,
                                    b.apply<arith::MaxUIOp>(x[0], y[0]), least)
                         : least};
  }
  Value takesX = b.compare(CmpIPredicate::ult, x.back(), y.back());
  for (size_t key = x.size() - 1; key--;) {
    Value isEqual = b.compare(CmpIPredicate::eq, x[key], y[key]);
    takesX = b.apply<arith::AndIOp>(isEqual, takesX);
    takesX = b.apply<arith::OrIOp>(
        b.compare(CmpIPredicate::ult, x[key], y[key]), takesX);
  }
  if (wantsGreater)
    takesX = b.apply<arith::XOrIOp>(takesX, wantsGreater);
  Values chosen;
  for (auto [first, second] : llvm::zip(x, y))
    chosen.push_back(b.select(takesX, first, second));
  return chosen;
}

/// Sorts each bitonic run of `length`, every second one downwards.
static void merge(TileBuilder &b, Values &keys, unsigned axis, int64_t length) {
  ArrayRef<int64_t> shape = getShape(keys.front());
  for (int64_t distance = length / 2; distance; distance /= 2) {
    Shape split = isolateBit(shape, axis, distance);
    Values partners;
    for (Value key : keys) {
      Value both = b.reduce<arith::XOrIOp>(b.reshape(key, split), axis + 1);
      partners.push_back(b.apply<arith::XOrIOp>(
          key, b.reshape(b.broadcast(both, split), shape)));
    }
    Value wantsGreater = hasBit(b, shape, axis, distance);
    if (length < shape[axis])
      wantsGreater =
          b.apply<arith::XOrIOp>(wantsGreater, hasBit(b, shape, axis, length));
    keys = choose(b, keys, partners, wantsGreater);
  }
}

Values tile::expand(TileBuilder &b, SortOp op) {
  unsigned axis = op.getAxis();
  int64_t kept = getShape(op.getResult(0))[axis];
  Values keys = op.getKeys();
  for (int64_t length = 2; length <= kept; length *= 2)
    merge(b, keys, axis, length);
  for (Shape shape(getShape(keys.front())); shape[axis] > kept;) {
    for (Value &key : keys)
      key = b.reshape(key, isolateBit(shape, axis, kept));
    keys = b.reduce(keys, axis + 1, [&](ValueRange x, ValueRange y) {
      return choose(b, x, y, {});
    });
    shape[axis] /= 2;
    for (Value &key : keys)
      key = b.reshape(key, shape);
    merge(b, keys, axis, kept);
  }
  return keys;
}
