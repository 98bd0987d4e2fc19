// Lowers scans.
//
// Going up the bits of the axis, each pair of stretches is combined into the
// total of one twice as long: within a thread if registers hold the bit, by a
// shuffle if lanes do. At the first bit that warps hold, the totals of all
// segments are folded in order. Coming back down, the later of each pair adds
// the earlier one's total to what precedes them both. So each element costs
// about three combinations, and no identity is needed.

#include "Emitter.h"
#include "SharedTile.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

namespace {
/// The combination of all that precedes a stretch.
struct Carry {
  /// Empty if nothing does, in any thread.
  Scalars values;
  /// Whether anything does in this thread. Null means yes.
  Value exists;
};
} // namespace

class Emitter::Scanner {
public:
  Scanner(Emitter &emitter, ScanOp op)
      : emitter(emitter), b(emitter.b), op(op), axis(op.getAxis()),
        layout(getLayout(op.getResult(0))), bits(layout.getShape()),
        segments(getSegmentLayout(layout, axis)),
        length(layout.getShape()[axis] / segments.getShape()[axis]) {}

  LogicalResult run();

private:
  /// Both are by register. One of those of each stretch is in use: its lowest.
  using Totals = SmallVector<Scalars>;
  using Carries = SmallVector<Carry>;

  /// Given the totals of the stretches of 2^bit elements, finds their carries.
  Carries findCarries(const Totals &totals, unsigned bit);
  Carries pairRegisters(const Totals &totals, unsigned bit, unsigned distance);
  Carries pairLanes(const Totals &totals, unsigned bit, unsigned distance);
  Carries foldSegments(const Totals &totals);
  /// Gives each thread the totals of its lines, by the registers of `whole`.
  Totals shareTotals(const Totals &totals, LayoutAttr whole);

  Scalars combine(const Scalars &earlier, const Scalars &later) {
    return emitter.combine(op.getCombiner(), earlier, later, hasFailed);
  }
  Scalars select(Value condition, const Scalars &x, const Scalars &y);
  Scalars extend(const Carry &carry, const Scalars &next);

  Emitter &emitter;
  ScalarBuilder &b;
  ScanOp op;
  unsigned axis;
  LayoutAttr layout;
  TileBits bits;
  LayoutAttr segments;
  /// The elements of a segment.
  int64_t length;
  bool hasFailed = false;
};

Scalars Emitter::Scanner::select(Value condition, const Scalars &x,
                                 const Scalars &y) {
  if (!condition || y.empty())
    return x;
  Scalars chosen;
  for (auto [first, second] : llvm::zip(x, y))
    chosen.push_back(b.select(condition, first, second));
  return chosen;
}

Scalars Emitter::Scanner::extend(const Carry &carry, const Scalars &next) {
  if (carry.values.empty())
    return next;
  return select(carry.exists, combine(carry.values, next), next);
}

auto Emitter::Scanner::findCarries(const Totals &totals, unsigned bit)
    -> Carries {
  if (int64_t(1) << bit == length)
    return foldSegments(totals);
  uint32_t basis = bits.getBit(axis, bit);
  ArrayRef<uint32_t> lanes = layout.getLanes();
  if (const auto *lane = llvm::find(lanes, basis); lane != lanes.end())
    return pairLanes(totals, bit, 1u << (lane - lanes.begin()));
  return pairRegisters(totals, bit, layout.getRegister(bits.unpack(basis)));
}

auto Emitter::Scanner::pairRegisters(const Totals &totals, unsigned bit,
                                     unsigned distance) -> Carries {
  unsigned earlier = op.getReverse() ? distance : 0, later = distance ^ earlier;
  Totals joined(totals.size());
  for (auto [index, total] : llvm::enumerate(joined))
    if (!(index & distance) && !totals[index].empty())
      total = combine(totals[index | earlier], totals[index | later]);
  Carries carries = findCarries(joined, bit + 1);
  for (auto [index, total] : llvm::enumerate(joined)) {
    if (total.empty())
      continue;
    Carry both = carries[index];
    carries[index | later] = {extend(both, totals[index | earlier]), {}};
    carries[index | earlier] = both;
  }
  return carries;
}

auto Emitter::Scanner::pairLanes(const Totals &totals, unsigned bit,
                                 unsigned distance) -> Carries {
  Value isLater = b.equals(b.mask(emitter.role.thread, distance),
                           op.getReverse() ? 0 : distance);
  Totals earlier(totals.size()), joined(totals.size());
  for (auto [index, own] : llvm::enumerate(totals)) {
    if (own.empty())
      continue;
    Scalars other;
    for (Value value : own)
      other.push_back(
          emitter.shuffle(simt::ShuffleKind::Xor, value, b.i32(distance)));
    earlier[index] = select(isLater, other, own);
    joined[index] = combine(earlier[index], select(isLater, own, other));
  }
  Carries carries = findCarries(joined, bit + 1);
  for (auto [carry, first] : llvm::zip(carries, earlier)) {
    if (first.empty())
      continue;
    Value exists = carry.values.empty() ? isLater : carry.exists;
    if (exists)
      exists = b.createOrFold<arith::OrIOp>(exists, isLater);
    carry = {select(isLater, extend(carry, first), carry.values), exists};
  }
  return carries;
}

auto Emitter::Scanner::shareTotals(const Totals &totals, LayoutAttr whole)
    -> Totals {
  Totals own;
  for (unsigned index : llvm::seq(segments.getNumRegisters())) {
    Coordinates coordinates = segments.getCoordinates(index);
    coordinates[axis] *= length;
    own.push_back(totals[layout.getRegister(coordinates)]);
  }
  if (!hasWarpsAlong(layout, axis))
    return own;

  auto access = [&](unsigned source, LayoutAttr by) {
    unsigned offset = *op.getOffset();
    for (unsigned before : llvm::seq(source))
      offset += op.getTotalsBytes(before);
    BufferType buffer = getRowMajorBuffer(RankedTensorType::get(
        whole.getShape(), getElementTypeOrSelf(op.getType(source))));
    return SharedTile(b, emitter.role, by, buffer,
                      emitter.getSharedAddress(offset), false);
  };
  Value isOwner = emitter.role.isOwner(b, segments);
  for (unsigned source : llvm::seq(op.getNumResults()))
    access(source, segments)
        .write(llvm::map_to_vector(
                   own, [&](const Scalars &total) { return total[source]; }),
               isOwner);
  emitter.role.synchronize(b);
  Totals shared(whole.getNumRegisters());
  for (unsigned source : llvm::seq(op.getNumResults())) {
    SharedTile reader = access(source, whole);
    for (auto [index, total] : llvm::enumerate(shared))
      total.push_back(reader.read(index));
  }
  return shared;
}

auto Emitter::Scanner::foldSegments(const Totals &totals) -> Carries {
  ArrayRef<int64_t> shape = segments.getShape();
  uint32_t along = TileBits(shape).getMask(axis);
  auto offAxis = [&](ArrayRef<uint32_t> bases) {
    return llvm::map_to_vector(bases,
                               [&](uint32_t basis) { return basis & ~along; });
  };
  int repeat = segments.getWarpRepeat();
  LayoutAttr whole = getRegisterLayout(
      b.getContext(), shape, offAxis(segments.getLanes()),
      offAxis(segments.getWarps()), repeat == int(axis) ? -1 : repeat);
  Totals all = shareTotals(totals, whole);

  // What precedes each segment.
  Totals before(all.size());
  int64_t step = op.getReverse() ? -1 : 1;
  int64_t first = op.getReverse() ? shape[axis] - 1 : 0;
  for (unsigned index : llvm::seq(all.size())) {
    Coordinates place = whole.getCoordinates(index);
    if (place[axis] != first)
      continue;
    for (int64_t left = shape[axis]; --left;) {
      unsigned previous = whole.getRegister(place);
      place[axis] += step;
      before[whole.getRegister(place)] =
          extend({before[previous], {}}, all[previous]);
    }
  }

  // Each thread picks those of its own segments.
  Value ownPart = emitter.role.getCoordinate(b, segments, axis);
  Carries carries(totals.size());
  for (unsigned index : llvm::seq(all.size())) {
    Coordinates place = whole.getCoordinates(index);
    Coordinates held = segments.getCoordinates(segments.getRegister(place));
    Value isOwn = b.equals(ownPart, place[axis] - held[axis]);
    held[axis] *= length;
    Carry &carry = carries[layout.getRegister(held)];
    if (place[axis] == first)
      carry.exists = b.flip(isOwn, -1);
    else
      carry.values = select(isOwn, before[index], carry.values);
  }
  return carries;
}

LogicalResult Emitter::Scanner::run() {
  Totals items = emitter.getItems(op.getSources());
  Carries carries = findCarries(items, 0);
  for (auto [item, carry] : llvm::zip(items, carries))
    item = extend(carry, item);
  emitter.setItems(op.getResults(), items);
  return failure(hasFailed);
}

LogicalResult Emitter::emitScan(ScanOp op) { return Scanner(*this, op).run(); }
