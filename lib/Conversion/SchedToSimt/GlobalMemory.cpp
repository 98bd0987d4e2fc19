// Lowers gathers, scatters and atomics.

#include "Emitter.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

/// A constant part of an offset up to this size becomes the access's immediate.
static constexpr int64_t maxImmediate = tile::maxTileElements;

Value Emitter::getPointer(Value base, Value offset, Type element) {
  auto [variable, fixed] = ScalarBuilder::splitConstant(offset);
  if (!variable || fixed < 0 || fixed > maxImmediate)
    std::tie(variable, fixed) = std::pair(offset, 0);
  Value pointer = getScalar(base);
  element = getStorageType(element);
  pointer =
      LLVM::GEPOp::create(b, pointer.getType(), element, pointer, variable);
  if (!fixed)
    return pointer;
  return LLVM::GEPOp::create(b, pointer.getType(), element, pointer,
                             ArrayRef<LLVM::GEPArg>(int32_t(fixed)));
}

Value Emitter::getOwnerPredicate(Value tile) {
  LayoutAttr layout = getLayout(tile);
  return layout ? role.isOwner(b, layout) : b.equals(role.thread, 0);
}

/// The registers of `layout`, in runs of `length` along `dim`.
static SmallVector<SmallVector<unsigned>>
getRuns(LayoutAttr layout, unsigned dim, unsigned length) {
  SmallVector<SmallVector<unsigned>> runs;
  for (unsigned index : llvm::seq(layout.getNumRegisters())) {
    Coordinates coordinates = layout.getCoordinates(index);
    if (coordinates[dim] % length)
      continue;
    for (SmallVector<unsigned> &run = runs.emplace_back(); run.size() < length;
         ++coordinates[dim])
      run.push_back(layout.getRegister(coordinates));
  }
  return runs;
}

/// Returns what the accesses give, in the order of the registers.
template <typename OpT>
Scalars Emitter::emitRuns(OpT op, Type element, RunEmitter emitRun) {
  Scalars masks = get(op.getMask());
  LayoutAttr layout = getLayout(op.getOffsets());
  if (!layout)
    return emitRun({0}, masks[0]);

  unsigned dim = 0, length = 1, bytes = tile::getElementBytes(element);
  for (unsigned along : llvm::seq(layout.getShape().size())) {
    unsigned possible = std::min(
        getThreadRun(layout, along),
        indices.getVectorLength(op.getBase(), op.getOffsets(), along, bytes));
    if (possible > length && op.getOrder() == simt::MemoryOrder::Weak)
      std::tie(dim, length) = std::pair(along, possible);
  }
  auto emitAll = [&](unsigned length, bool isMasked) {
    Scalars values(op->getNumResults() ? masks.size() : 0);
    for (ArrayRef<unsigned> run : getRuns(layout, dim, length))
      for (auto [index, value] :
           llvm::zip(run, emitRun(run, isMasked ? masks[run[0]] : Value())))
        values[index] = value;
    return values;
  };
  unsigned steady =
      std::min<int64_t>(indices.get(op.getMask(), dim).constancy, length);
  emitRemark(op.getLoc(), op->getNumResults() ? "load: " : "store: ")
      << length * bytes << " bytes at a time"
      << (steady < length ? ", less where the mask cuts" : "");
  if (steady == length)
    return emitAll(length, true);

  // The mask may cut a run. Threads in which it cuts nothing skip the check.
  Value isWhole = b.constant(b.getBoolAttr(true));
  for (Value mask : SetVector<Value>(masks.begin(), masks.end()))
    isWhole = b.createOrFold<arith::AndIOp>(mask, isWhole);
  auto branch =
      scf::IfOp::create(b, flattenTypes(op->getResultTypes()), isWhole, true);
  for (Block *block : {branch.thenBlock(), branch.elseBlock()}) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(block);
    bool isEdge = block == branch.elseBlock();
    Scalars values = emitAll(isEdge ? steady : length, isEdge);
    for (Value result : op->getResults()) {
      lowered[result] = values;
      scf::YieldOp::create(b, flatten(result));
    }
  }
  unflatten(op->getResults(), branch.getResults());
  return op->getNumResults() ? get(op->getResult(0)) : Scalars();
}

static Scalars pick(const Scalars &values, ArrayRef<unsigned> indices) {
  return llvm::map_to_vector<4>(indices,
                                [&](unsigned index) { return values[index]; });
}

void Emitter::lower(tile::GatherOp op) {
  Type element = getStorageType(op.getType());
  Scalars offsets = get(op.getOffsets()), others = get(op.getOther());
  bool isReadOnly = accesses.isFreeLoad(op) && accesses.getGridWaits().empty();
  Value isOwner;
  if (op.getOrder() != simt::MemoryOrder::Weak && getLayout(op))
    isOwner = getOwnerPredicate(op);
  Scalars values =
      emitRuns(op, element, [&](ArrayRef<unsigned> run, Value mask) {
        Value predicate = b.both(mask, isOwner);
        Value fallback = predicate ? b.join(pick(others, run)) : Value();
        return b.split(simt::LoadOp::create(
                           b, b.getJoinedType(element, run.size()),
                           getPointer(op.getBase(), offsets[run[0]], element),
                           predicate, fallback, op.getOrder(), op.getScope(),
                           isReadOnly),
                       element);
      });
  lowered[op] = std::move(values);
}

void Emitter::lower(tile::ScatterOp op) {
  Type element = getStorageType(op.getValue().getType());
  Scalars offsets = get(op.getOffsets()), values = get(op.getValue());
  Value isOwner = getOwnerPredicate(op.getValue());
  emitRuns(op, element, [&](ArrayRef<unsigned> run, Value mask) {
    Value joined = b.join(pick(values, run));
    Value pointer = getPointer(op.getBase(), offsets[run[0]], element);
    simt::StoreOp::create(b, joined, pointer, b.both(mask, isOwner),
                          op.getOrder(), op.getScope());
    return Scalars();
  });
}

void Emitter::lower(tile::AtomicOp op) {
  Scalars offsets = get(op.getOffsets()), masks = get(op.getMask());
  Scalars values = get(op.getValue()), expected(values.size());
  if (op.getExpected())
    expected = get(op.getExpected());
  Value isOwner = getOwnerPredicate(op);

  // A fence on either side orders a thread's updates for less than each would
  // cost by itself.
  bool usesFences = values.size() > 1;
  if (usesFences && releases(op))
    simt::MemoryFenceOp::create(b, op.getScope());
  for (auto [index, value] : llvm::enumerate(values)) {
    Value pointer = getPointer(op.getBase(), offsets[index], value.getType());
    value = simt::AtomicOp::create(
        b, op.getKind(), pointer, value, expected[index],
        b.both(masks[index], isOwner),
        usesFences ? simt::MemoryOrder::Relaxed : op.getOrder(), op.getScope());
  }
  if (usesFences && acquires(op))
    simt::MemoryFenceOp::create(b, op.getScope());
  lowered[op] = std::move(values);
}
