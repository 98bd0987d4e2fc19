// Overlaps a loop's arithmetic with the previous step's product.
//
// The body is cut into an early part, and a late one that accumulates products
// which nothing else in the loop reads. With the early part cut again after its
// last product, into a head and a tail, the loop becomes:
//
//   if (there is a step) {
//     for each step i { head(i); if (i is not the first) late(i - 1); tail(i) }
//     late(last)
//   }
//
// The tail waits only for the head's products, so it runs beside the late ones.
// The first step is not peeled off, since ptxas takes long over each wgmma.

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
  SetVector<unsigned> accumulators;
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

  // The first step takes the accumulators from their initial values.
  for (unsigned index : cut.accumulators)
    if (Value initial = loop.getInitArgs()[index];
        !matchPattern(initial, m_Constant()))
      registers += countRegisters(initial.getType());
  if (cut.head.empty() ||
      llvm::range_size(body.getOps<MmaOp>()) > maxInFlight ||
      registers > getRegisterBudget(loop))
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
  bool takesTurns() const;
  SmallVector<Value> emitStep(Value index, ValueRange state);
  void emitLate(MutableArrayRef<Value> state, OpBuilder &products,
                bool releases);
  scf::IfOp emitLateIf(Value follows, MutableArrayRef<Value> state);

  scf::ForOp loop;
  const Cut &cut;
  ImplicitLocOpBuilder b;
};
} // namespace

/// Emits the late part, its waits and products at `products`, and updates the
/// accumulators in `state`.
void Rotator::emitLate(MutableArrayRef<Value> state, OpBuilder &products,
                       bool releases) {
  IRMapping mapping;
  mapping.map(loop.getRegionIterArgs(), state);
  mapping.map(cut.crossing, state.drop_front(loop.getNumResults()));
  for (Operation *op : cut.late)
    if (releases || !isa<ReleaseOp>(op))
      (isa<SchedDialect>(op->getDialect()) ? products : b).clone(*op, mapping);
  for (unsigned index : cut.accumulators)
    state[index] = mapping.lookup(loop.getYieldedValues()[index]);
}

/// Emits the late part for a step that `follows` another. Any other step gives
/// the accumulators their initial values.
scf::IfOp Rotator::emitLateIf(Value follows, MutableArrayRef<Value> state) {
  auto pick = [&](ValueRange values) {
    return llvm::map_to_vector(cut.accumulators,
                               [&](unsigned index) { return values[index]; });
  };
  SmallVector<Value> initial = pick(loop.getInitArgs());
  auto branch =
      scf::IfOp::create(b, ValueRange(initial).getTypes(), follows, true);
  OpBuilder taken = branch.getThenBodyBuilder();
  OpBuilder skipped = branch.getElseBodyBuilder();
  // Arithmetic stays ahead of the branch, where it also runs in the first step.
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(branch);
  emitLate(state, taken, /*releases=*/false);
  scf::YieldOp::create(taken, b.getLoc(), pick(state));
  scf::YieldOp::create(skipped, b.getLoc(), initial);
  for (auto [index, result] : llvm::zip(cut.accumulators, branch.getResults()))
    state[index] = result;
  return branch;
}

bool Rotator::takesTurns() const {
  // A turn must not wait at a barrier for those who wait for the turn.
  auto maySynchronize = [](Operation *op) {
    return op->getNumRegions() ||
           isa<ScratchOpInterface, tile::AccessOpInterface>(op) ||
           llvm::any_of(op->getOperands(), [&](Value operand) {
             StageOp stage = findStage(operand);
             return stage && stage->getBlock() == op->getBlock();
           });
  };
  return getNumWarps(loop) > warpgroupWarps &&
         std::none_of(llvm::find_if(cut.head, llvm::IsaPred<MmaOp>),
                      cut.head.end(), maySynchronize) &&
         llvm::none_of(cut.late, maySynchronize);
}

/// Emits the early part of step `index`, and within it the late part of the
/// step before.
SmallVector<Value> Rotator::emitStep(Value index, ValueRange state) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), index);
  mapping.map(loop.getRegionIterArgs(), state);
  Value follows = arith::CmpIOp::create(b, arith::CmpIPredicate::ne, index,
                                        loop.getLowerBound());
  Operation *first = *llvm::find_if(cut.head, llvm::IsaPred<MmaOp>);
  for (Operation *op : cut.head) {
    if (op == first && takesTurns())
      TakeTurnOp::create(b);
    b.clone(*op, mapping);
  }
  SmallVector<Value> next(state);
  scf::IfOp late = emitLateIf(follows, next);
  late->setAttr(overlapsAttrName, b.getUnitAttr());
  if (takesTurns()) {
    for (Operation *yield : {late.thenYield(), late.elseYield()}) {
      OpBuilder before(yield);
      PassTurnOp::create(before, b.getLoc());
    }
  }
  for (Operation *op : cut.tail)
    b.clone(*op, mapping);
  for (Operation *op : cut.late)
    if (auto release = dyn_cast<ReleaseOp>(op))
      createReleaseIf(b, follows, release.getChannel());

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
  SmallVector<Value> state(loop.getInitArgs());
  for (Value value : cut.crossing)
    state.push_back(
        isa<BufferType>(value.getType())
            ? Value(ub::PoisonOp::create(b, value.getType()))
            : arith::ConstantOp::create(b, b.getZeroAttr(value.getType())));
  auto rotated = scf::ForOp::create(
      b, loop.getLowerBound(), loop.getUpperBound(), loop.getStep(), state);
  rotated.setUnsignedCmp(loop.getUnsignedCmp());
  b.setInsertionPointToStart(rotated.getBody());
  scf::YieldOp::create(
      b, emitStep(rotated.getInductionVar(), rotated.getRegionIterArgs()));

  b.setInsertionPointAfter(rotated);
  state = rotated.getResults();
  emitLate(state, b, /*releases=*/true);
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
