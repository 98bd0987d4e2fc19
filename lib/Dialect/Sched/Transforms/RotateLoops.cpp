// Overlaps a loop's arithmetic with the previous step's product.
//
// The body is cut into an early part, and a late one that accumulates products
// which nothing else in the loop reads. With the early part cut again after its
// last product, into a head and a tail, the loop becomes:
//
//   if (there is a step) {
//     head(first); tail(first)
//     for each further step i { head(i); late(i - 1); tail(i) }
//     late(last)
//   }
//
// The tail waits only for the head's products, so it runs beside the late ones.

#include "smalti/Analysis/Hardware.h"
#include "smalti/Conversion/TilePipeline.h"
#include "smalti/Dialect/Sched/Buffers.h"
#include "smalti/Dialect/Sched/MmaLayouts.h"
#include "smalti/Dialect/Tile/Transforms.h"

namespace smalti {
#define GEN_PASS_DEF_ROTATELOOPS
#include "smalti/Conversion/TilePasses.h.inc"
} // namespace smalti

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

/// What a thread needs beside the operands of its products.
static constexpr unsigned spareRegisters = 28;

namespace {
struct Cut {
  SmallVector<Operation *> head, tail, late;
  /// What the late part takes from the early one.
  SetVector<Value> crossing;
  /// The channels whose next slot is filled before their last is released.
  SmallVector<Value> doubled;
  /// The positions of the carried values that belong to the late part.
  llvm::SmallDenseSet<unsigned> accumulators;
  /// The registers that each thread has left.
  unsigned freeRegisters = 0;
};
} // namespace

static unsigned countRegisters(Type type) {
  auto tile = dyn_cast<RankedTensorType>(type);
  if (!tile)
    return 0;
  return getLayout(tile).getNumRegisters() * tile::getElementBytes(tile) / 4;
}

static unsigned getRegisterBudget(Operation *op) {
  if (auto roles = op->getParentOfType<RolesOp>();
      roles && roles.getRegisters())
    return roles.getRegisters()->front();
  unsigned blocks = std::max(getPlan(op).getBlocks(), 1u);
  return std::min(Hardware::registers / (blocks * getNumWarps(op) * warpSize),
                  255u);
}

/// The ops of the loop's body that compute, within one step, from `sources`.
static DenseSet<Operation *> findDependents(Block &body, ValueRange sources) {
  DenseSet<Operation *> dependents;
  SmallVector<Value> pending(sources);
  while (!pending.empty())
    for (Operation *user : pending.pop_back_val().getUsers())
      if (Operation *op = body.findAncestorOpInBlock(*user);
          op != body.getTerminator() && dependents.insert(op).second)
        llvm::append_range(pending, op->getResults());
  return dependents;
}

/// Finds the late products, with what only they use of their accumulators.
static DenseSet<Operation *> findAccumulation(scf::ForOp loop, Cut &cut) {
  Block &body = *loop.getBody();
  SmallVector<Value> products;
  for (MmaOp mma : body.getOps<MmaOp>())
    products.push_back(mma);
  DenseSet<Operation *> chained = findDependents(body, products), late;
  for (auto [index, yielded] : llvm::enumerate(loop.getYieldedValues())) {
    auto mma = yielded.getDefiningOp<MmaOp>();
    if (!mma || !mma->hasOneUse() ||
        !chained.contains(mma.getLhs().getDefiningOp()))
      continue;
    DenseSet<Operation *> path =
        findDependents(body, loop.getRegionIterArg(index));
    bool isPrivate = llvm::all_of(path, [&](Operation *op) {
      return op == mma ||
             (op->hasTrait<OpTrait::Elementwise>() &&
              !llvm::is_contained(op->getUsers(), body.getTerminator()));
    });
    if (!isPrivate || !path.contains(mma) ||
        llvm::is_contained(loop.getYieldedValues(),
                           loop.getRegionIterArg(index)))
      continue;
    late.insert_range(path);
    cut.accumulators.insert(index);
  }
  return late;
}

static std::optional<Cut> findCut(scf::ForOp loop) {
  Block &body = *loop.getBody();
  auto isObstacle = [&](Operation *op) {
    bool isNested = op->getBlock() != &body && isa<MmaOp, WaitOp>(op);
    return isNested || (isa<MmaOp>(op) && !isWarpgroupMma(op))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  if (body.walk(isObstacle).wasInterrupted())
    return std::nullopt;
  Cut cut;
  DenseSet<Operation *> late = findAccumulation(loop, cut), copied;
  if (late.empty())
    return std::nullopt;

  // Free ops are in both parts, and a slot is held until its last part.
  auto isLate = [&](Operation *op) { return late.contains(op); };
  for (Operation &op : llvm::reverse(body)) {
    if (isa<ViewOp, tile::BroadcastOp, tile::SplatOp, arith::ConstantOp>(op) &&
        llvm::any_of(op.getUsers(), [&](Operation *user) {
          return isLate(user) || copied.contains(user);
        }))
      (llvm::all_of(op.getUsers(), isLate) ? late : copied).insert(&op);
  }
  for (ReleaseOp release : body.getOps<ReleaseOp>()) {
    SmallVector<Operation *> readers = getReaders(release.getBuffers());
    if (llvm::none_of(readers, isLate))
      continue;
    late.insert(release);
    if (llvm::all_of(readers, isLate))
      late.insert(release.getBuffers().front().getDefiningOp());
  }

  DenseSet<Operation *> inLatePart = late;
  inLatePart.insert_range(copied);
  unsigned registers = spareRegisters;
  for (Operation &op : body.without_terminator()) {
    if (auto mma = dyn_cast<MmaOp>(op))
      registers += countRegisters(mma.getType());
    if (!isLate(&op)) {
      cut.tail.push_back(&op);
      if (isa<MmaOp>(op))
        cut.head.append(std::exchange(cut.tail, {}));
    }
    if (!inLatePart.contains(&op))
      continue;
    cut.late.push_back(&op);
    for (Value operand : op.getOperands()) {
      auto argument = dyn_cast<BlockArgument>(operand);
      if (operand.getParentBlock() == &body &&
          !inLatePart.contains(operand.getDefiningOp()) &&
          !(argument && cut.accumulators.contains(argument.getArgNumber() - 1)))
        cut.crossing.insert(operand);
    }
  }
  for (Value value : cut.crossing) {
    registers += countRegisters(value.getType());
    if (auto wait = value.getDefiningOp<WaitOp>())
      cut.doubled.push_back(wait.getChannel());
    else if (isa<BufferType>(value.getType()))
      return std::nullopt;
  }
  // The producer keeps the loads' order, so an early load cannot come until the
  // late ones before it have a slot.
  bool precedesEarly = false;
  for (Operation &op : llvm::reverse(body)) {
    auto wait = dyn_cast<WaitOp>(op);
    if (wait && isLate(wait) && precedesEarly)
      cut.doubled.push_back(wait.getChannel());
    precedesEarly |= wait && !isLate(wait);
  }
  if (!cut.doubled.empty() && !getPlan(loop).getDoubleBuffered())
    return std::nullopt;

  if (cut.head.empty() || registers > getRegisterBudget(loop))
    return std::nullopt;
  cut.freeRegisters = getRegisterBudget(loop) - registers;
  return cut;
}

/// Reads the left factors that all steps share into registers, as far as there
/// are any. That spares shared memory, and frees their slots early.
static void holdFactors(scf::ForOp loop, unsigned registers) {
  for (MmaOp mma : loop.getBody()->getOps<MmaOp>()) {
    auto buffer = dyn_cast<BufferType>(mma.getLhs().getType());
    if (!buffer || !loop.isDefinedOutsideOfLoop(mma.getLhs()))
      continue;
    RankedTensorType tile = buffer.getTileType();
    tile = tile.cloneWithEncoding(getFactorLayout(
        mma.getKind(), getLayout(mma.getResult()), Factor::Lhs, tile));
    if (countRegisters(tile) > registers)
      continue;
    registers -= countRegisters(tile);
    ImplicitLocOpBuilder b(mma.getLoc(), loop);
    mma.getLhsMutable().assign(ReadOp::create(b, tile, mma.getLhs()));
  }
}

namespace {
/// Emits the parts of a loop. A state is the loop's carried values, followed by
/// the crossing ones.
class Rotator {
public:
  Rotator(scf::ForOp loop, const Cut &cut)
      : loop(loop), cut(cut), b(loop.getLoc(), loop) {}

  void rotate();

private:
  SmallVector<Value> emitStep(Value index, ValueRange state);
  void emitLate(MutableArrayRef<Value> state);

  scf::ForOp loop;
  const Cut &cut;
  ImplicitLocOpBuilder b;
};
} // namespace

void Rotator::emitLate(MutableArrayRef<Value> state) {
  IRMapping mapping;
  mapping.map(loop.getRegionIterArgs(), state);
  mapping.map(cut.crossing, state.drop_front(loop.getNumResults()));
  for (Operation *op : cut.late)
    b.clone(*op, mapping);
  for (unsigned index : cut.accumulators)
    state[index] = mapping.lookup(loop.getYieldedValues()[index]);
}

/// Emits the early part of step `index`, and within it the late part of the
/// step before, if `state` has crossing values.
SmallVector<Value> Rotator::emitStep(Value index, ValueRange state) {
  bool overlaps = state.size() > loop.getNumResults();
  bool takesTurns = overlaps && getNumWarps(loop) > warpgroupWarps;
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), index);
  mapping.map(loop.getRegionIterArgs(), state);
  // A turn must not wait at a barrier for those who wait for the turn.
  Operation *first = *llvm::find_if(cut.head, llvm::IsaPred<MmaOp>);
  takesTurns &= llvm::none_of(
      llvm::concat<Operation *const>(
          llvm::make_range(llvm::find(cut.head, first), cut.head.end()),
          cut.late),
      [](Operation *op) {
        return op->getNumRegions() ||
               isa<ScratchOpInterface, tile::AccessOpInterface>(op) ||
               llvm::any_of(op->getOperands(), [&](Value operand) {
                 StageOp stage = findStage(operand);
                 return stage && stage->getBlock() == op->getBlock();
               });
      });
  for (Operation *op : cut.head) {
    if (takesTurns && op == first)
      TakeTurnOp::create(b);
    b.clone(*op, mapping);
  }
  SmallVector<Value> next(state);
  if (overlaps)
    emitLate(next);
  if (takesTurns)
    PassTurnOp::create(b);
  for (Operation *op : cut.tail)
    b.clone(*op, mapping);

  next.truncate(loop.getNumResults());
  for (auto [position, yielded] : llvm::enumerate(loop.getYieldedValues()))
    if (!cut.accumulators.contains(position))
      next[position] = mapping.lookupOrDefault(yielded);
  for (Value value : cut.crossing)
    next.push_back(mapping.lookup(value));
  return next;
}

void Rotator::rotate() {
  llvm::for_each(cut.doubled, holdTwoSlots);
  auto branch = scf::IfOp::create(b, loop.getResultTypes(),
                                  createHasSteps(b, loop), true);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, loop.getInitArgs());

  b.setInsertionPointToStart(branch.thenBlock());
  SmallVector<Value> state = emitStep(loop.getLowerBound(), loop.getInitArgs());
  Value second = arith::AddIOp::create(b, loop.getLowerBound(), loop.getStep());
  auto steady = scf::ForOp::create(b, second, loop.getUpperBound(),
                                   loop.getStep(), state);
  steady.setUnsignedCmp(loop.getUnsignedCmp());
  b.setInsertionPointToStart(steady.getBody());
  scf::YieldOp::create(
      b, emitStep(steady.getInductionVar(), steady.getRegionIterArgs()));

  b.setInsertionPointAfter(steady);
  state = steady.getResults();
  emitLate(state);
  scf::YieldOp::create(b, ArrayRef(state).take_front(loop.getNumResults()));

  emitRemark(loop.getLoc(), "loop: each step's arithmetic runs beside the "
                            "previous step's last product");
  loop.replaceAllUsesWith(branch.getResults());
  loop.erase();
}

namespace {
struct RotateLoops : smalti::impl::RotateLoopsBase<RotateLoops> {
  void runOnOperation() override {
    if (!isPlanned(getOperation()))
      return;
    getOperation().walk([](scf::ForOp loop) {
      if (std::optional<Cut> cut = findCut(loop)) {
        holdFactors(loop, cut->freeRegisters);
        Rotator(loop, *cut).rotate();
      }
    });
    tile::eraseDeadOps(getOperation());
  }
};
} // namespace
