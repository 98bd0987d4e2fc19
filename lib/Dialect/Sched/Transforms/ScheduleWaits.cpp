// Makes warpgroup products asynchronous, and waits and releases timely.
//
// Each block is walked in order with the queue of products in flight. They
// finish in order too, so a wait for one is a wait until only those behind it
// are left. Nothing is in flight on entering or leaving a block, but for the
// body of a loop that only accumulates, and a rotated loop's late part.

#include "smalti/Analysis/Slice.h"
#include "smalti/Conversion/TilePipeline.h"
#include "smalti/Dialect/Sched/Buffers.h"

#include <deque>

namespace smalti {
#define GEN_PASS_DEF_SCHEDULEWAITS
#include "smalti/Conversion/TilePasses.h.inc"
} // namespace smalti

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

static PendingType getPendingType(Value tile) {
  return PendingType::get(tile.getContext(), getTileType(tile.getType()));
}

/// Issues the products that need nothing computed right behind the first, so
/// that they run beside the arithmetic on its result.
static void issueEarly(Block &block) {
  auto isFree = [](Operation *op) {
    return isa<WaitOp, ViewOp, arith::ConstantOp>(op);
  };
  Operation *last = nullptr;
  for (MmaOp mma : llvm::to_vector(block.getOps<MmaOp>())) {
    if (!last || !isWarpgroupMma(mma)) {
      last = isWarpgroupMma(mma) ? mma : nullptr;
      continue;
    }
    SetVector<Operation *> moved;
    moved.insert(mma);
    for (size_t index = 0; index < moved.size(); ++index)
      for (Value operand : moved[index]->getOperands())
        if (Operation *op = operand.getDefiningOp();
            op && op->getBlock() == &block && !op->isBeforeInBlock(last))
          moved.insert(op);
    // A wait cannot pass a release that the producer may be waiting for.
    bool passesRelease =
        llvm::any_of(llvm::make_range(last->getIterator(), mma->getIterator()),
                     [](Operation &op) { return holds<ReleaseOp>(&op); });
    if (passesRelease || !matchPattern(mma.getAcc(), m_Constant()) ||
        !llvm::all_of(llvm::drop_begin(moved), isFree))
      continue;
    SmallVector<Operation *> ordered = moved.takeVector();
    llvm::sort(ordered, [](Operation *a, Operation *b) {
      return a->isBeforeInBlock(b);
    });
    for (Operation *op : ordered)
      op->moveAfter(std::exchange(last, op));
  }
}

/// Moves each wait for a slot down to its first use.
static void sinkSlotWaits(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (!isa<WaitOp, ViewOp>(op) || op.use_empty())
      continue;
    Operation *first = &block.back();
    for (Operation *user : op.getUsers())
      if (user = block.findAncestorOpInBlock(*user);
          user->isBeforeInBlock(first))
        first = user;
    op.moveBefore(first);
  }
}

/// Whether the products of `loop` can stay in flight from step to step: they
/// only add to carried values, from buffers that the loop does not write.
static bool onlyAccumulates(scf::ForOp loop) {
  size_t count = 0;
  WalkResult result = loop.getBody()->walk([&](MmaOp mma) {
    auto isSteady = [&](Value factor) {
      StageOp stage = findStage(factor);
      return isa<BufferType>(factor.getType()) &&
             !(stage && loop->isAncestor(stage));
    };
    // A chain of products leads from a carried value back to it.
    Value start = mma.getAcc();
    while (start.hasOneUse() && start.getDefiningOp<MmaOp>())
      start = start.getDefiningOp<MmaOp>().getAcc();
    auto carried = dyn_cast<BlockArgument>(start);
    if (!carried || carried.getOwner() != loop.getBody() ||
        !carried.hasOneUse() || !mma->hasOneUse())
      return WalkResult::interrupt();
    OpOperand &use = *mma->use_begin();
    bool continues = isa<MmaOp>(use.getOwner()) ||
                     &use == loop.getTiedLoopYieldedValue(carried);
    ++count;
    return continues && mma->getBlock() == loop.getBody() &&
                   isWarpgroupMma(mma) && isSteady(mma.getLhs()) &&
                   isSteady(mma.getRhs())
               ? WalkResult::advance()
               : WalkResult::interrupt();
  });
  // An inner loop, or a branch with products, waits for all that is in flight.
  return !result.wasInterrupted() && count && count <= maxInFlight &&
         !holds<MmaAsyncOp>(loop) &&
         llvm::none_of(llvm::make_pointer_range(*loop.getBody()), isLoop) &&
         (getPlan(loop).getDoubleBuffered() ||
          loop.getBody()->getOps<WaitOp>().empty());
}

namespace {
class BlockScheduler {
public:
  explicit BlockScheduler(Block &block) : block(block) {}
  void run();

private:
  struct Flight {
    MmaOp original;
    MmaAsyncOp product;
    /// The product's result, as this block sees it.
    Value pending = product;
  };

  void issue(MmaOp mma);
  /// Waits, before `op`, for the oldest `count` products.
  void retire(Operation *op, size_t count);
  /// How many of the oldest products must be done before `op`.
  size_t countNeeded(Operation *op, Value except = {}) const;
  void issueLate(scf::IfOp branch);
  void drain(Operation *before);
  void carry(scf::ForOp loop);
  void placeRelease(ReleaseOp release);

  Block &block;
  std::deque<Flight> flights;
  DenseMap<Operation *, Operation *> retiredBy;
};
} // namespace

size_t BlockScheduler::countNeeded(Operation *op, Value except) const {
  if (holds<MmaAsyncOp>(op) || isLoop(op))
    return flights.size();
  size_t count = 0;
  for (auto [index, flight] : llvm::enumerate(flights)) {
    if (flight.original && flight.original->getResult(0) != except &&
        llvm::any_of(flight.original->getUsers(),
                     [&](Operation *user) { return op->isAncestor(user); }))
      count = index + 1;
    // A new factor can then take the bytes of those staged before it.
    if (isa<StageOp>(op) &&
        llvm::any_of(flight.product->getOperands(), [&](Value factor) {
          StageOp stage = findStage(factor);
          return stage && stage->getBlock() == &block;
        }))
      count = index + 1;
  }
  return count;
}

void BlockScheduler::retire(Operation *op, size_t count) {
  if (!count)
    return;
  SmallVector<Flight> done(flights.begin(), flights.begin() + count);
  flights.erase(flights.begin(), flights.begin() + count);
  SmallVector<Value> values, staged;
  SmallVector<Type> types;
  for (auto [original, product, pending] : done) {
    for (Value operand : product->getOperands())
      if (StageOp stage = findStage(operand))
        staged.push_back(stage);
    if (original) {
      values.push_back(pending);
      types.push_back(original.getType());
    }
  }
  OpBuilder b(op);
  auto wait = MmaWaitOp::create(b, done.back().product.getLoc(), types,
                                flights.size(), values, staged);
  auto result = wait->result_begin();
  for (auto [original, product, pending] : done) {
    retiredBy[product] = wait;
    if (original) {
      original.replaceAllUsesWith(*result++);
      original.erase();
    }
  }
}

void BlockScheduler::issue(MmaOp mma) {
  // A product can add to one that is still in flight. The operand is read
  // untyped, since it is already pending if the loop carries it.
  Value acc = mma.getAccMutable().get();
  size_t excess = flights.size() == maxInFlight;
  retire(mma,
         std::max(countNeeded(mma, acc.hasOneUse() ? acc : Value()), excess));
  acc = mma.getAccMutable().get();
  ImplicitLocOpBuilder b(mma.getLoc(), mma);
  auto previous = llvm::find_if(flights, [&](const Flight &flight) {
    return flight.original && flight.original->getResult(0) == acc;
  });
  if (previous != flights.end()) {
    acc = previous->pending;
    mma.getAccMutable().assign(acc);
    std::exchange(previous->original, nullptr).erase();
  } else if (!isa<PendingType>(acc.getType())) {
    acc = MmaStartOp::create(b, getPendingType(acc), acc);
  }
  flights.push_back({mma, MmaAsyncOp::create(
                              b, acc.getType(), mma.getLhs(), mma.getRhs(), acc,
                              mma.getUnsignedLhs(), mma.getUnsignedRhs())});
}

// ptxas follows products through a branch only if each side ends with the
// earlier ones done, and if the step starts with a wait, though it is for none.
void BlockScheduler::issueLate(scf::IfOp branch) {
  branch->removeAttr(overlapsAttrName);
  auto top = ImplicitLocOpBuilder::atBlockBegin(branch.getLoc(), &block);
  MmaWaitOp::create(top, TypeRange(), 0, ValueRange(), ValueRange());
  Block &late = *branch.thenBlock();
  sinkSlotWaits(late);
  size_t early = flights.size();
  for (MmaOp mma : llvm::to_vector(late.getOps<MmaOp>()))
    issue(mma);
  ImplicitLocOpBuilder taken(branch.getLoc(), branch.thenYield());
  ImplicitLocOpBuilder skipped(branch.getLoc(), branch.elseYield());
  MmaWaitOp::create(taken, TypeRange(), flights.size() - early, ValueRange(),
                    ValueRange());
  MmaWaitOp::create(skipped, TypeRange(), 0, ValueRange(), ValueRange());

  for (Flight &flight : llvm::drop_begin(flights, early)) {
    OpOperand &yielded = *flight.original->use_begin();
    OpResult result = branch->getResult(yielded.getOperandNumber());
    OpOperand &initial =
        branch.elseYield()->getOpOperand(result.getResultNumber());
    yielded.set(flight.product);
    initial.set(
        MmaStartOp::create(skipped, getPendingType(result), initial.get()));
    result.replaceAllUsesWith(flight.original);
    result.setType(flight.product.getType());
    flight.pending = result;
  }
}

void BlockScheduler::drain(Operation *before) {
  if (flights.empty())
    return;
  // The next step's factor is made after the wait, in this one's registers.
  SmallVector<Operation *> factors;
  if (auto loop = dyn_cast<scf::ForOp>(block.getParentOp()))
    for (Flight &flight : flights)
      if (auto carried = dyn_cast<BlockArgument>(flight.product.getLhs()))
        if (OpOperand *next = loop.getTiedLoopYieldedValue(carried))
          if (Operation *op = next->get().getDefiningOp();
              op && op->getBlock() == &block && op->hasOneUse() &&
              op->hasTrait<OpTrait::Elementwise>())
            factors.push_back(op);
  retire(before, flights.size());
  for (Operation *op : factors)
    op->moveBefore(&block.back());
}

/// Ends a step with its products in flight, and those of the step before done.
void BlockScheduler::carry(scf::ForOp loop) {
  ImplicitLocOpBuilder inside(loop.getLoc(), block.getTerminator());
  ImplicitLocOpBuilder after(loop.getLoc(), loop.getContext());
  after.setInsertionPointAfter(loop);
  SmallVector<Value> outer;
  for (auto [original, product, pending] : flights) {
    for (Value factor : {product.getLhs(), Value(product.getRhs())})
      if (Value buffer = stripViews(factor);
          loop.isDefinedOutsideOfLoop(buffer))
        outer.push_back(buffer);
    if (original) {
      original->replaceAllUsesWith(product);
      original.erase();
    }
  }
  MmaWaitOp::create(inside, TypeRange(), flights.size(), ValueRange(),
                    ValueRange());
  flights.clear();

  SmallVector<Value> sums =
      llvm::filter_to_vector(ValueRange(loop.getResults()), [](Value result) {
        return isa<PendingType>(result.getType());
      });
  SmallVector<Type> types;
  for (Value sum : sums)
    types.push_back(getTileType(sum.getType()));
  auto wait = MmaWaitOp::create(after, types, 0, sums, outer);
  for (auto [sum, result] : llvm::zip(sums, wait.getResults()))
    sum.replaceAllUsesExcept(result, wait);

  for (ReleaseOp release : llvm::to_vector(block.getOps<ReleaseOp>())) {
    if (llvm::none_of(getReaders(release.getBuffers()),
                      llvm::IsaPred<MmaAsyncOp>))
      continue;
    holdTwoSlots(release.getChannel());
    createReleaseIf(inside,
                    arith::CmpIOp::create(inside, arith::CmpIPredicate::ne,
                                          loop.getInductionVar(),
                                          loop.getLowerBound()),
                    release.getChannel());
    createReleaseIf(after, createHasSteps(after, loop), release.getChannel());
    release.erase();
  }
}

void BlockScheduler::placeRelease(ReleaseOp release) {
  if (release.getBuffers().empty())
    return;
  Operation *last = release.getBuffers().front().getDefiningOp();
  if (last)
    last = block.findAncestorOpInBlock(*last);
  for (Operation *reader : getReaders(release.getBuffers())) {
    reader = block.findAncestorOpInBlock(*retiredBy.lookup_or(reader, reader));
    if (reader && reader != release && (!last || last->isBeforeInBlock(reader)))
      last = reader;
  }
  if (last)
    release->moveAfter(last);
}

void BlockScheduler::run() {
  issueEarly(block);
  sinkSlotWaits(block);
  auto loop = dyn_cast<scf::ForOp>(block.getParentOp());
  bool carries = loop && onlyAccumulates(loop);
  if (carries) {
    ImplicitLocOpBuilder b(loop.getLoc(), loop);
    for (auto [init, carried, result] :
         llvm::zip(loop.getInitArgsMutable(), loop.getRegionIterArgs(),
                   loop.getResults())) {
      if (!carried.hasOneUse() || !isa<MmaOp>(*carried.user_begin()))
        continue;
      init.set(MmaStartOp::create(b, getPendingType(carried), init.get()));
      carried.setType(init.get().getType());
      result.setType(init.get().getType());
    }
  }

  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (isWarpgroupMma(op))
      issue(cast<MmaOp>(op));
    else if (op->hasAttr(overlapsAttrName))
      issueLate(cast<scf::IfOp>(op));
    else if (!carries && isa<scf::IfOp>(op) && holds<ReleaseOp>(op))
      drain(op);
    else if (!op->hasTrait<OpTrait::IsTerminator>())
      retire(op, countNeeded(op));
  }
  if (carries)
    carry(loop);
  else
    drain(&block.back());
  for (ReleaseOp release : llvm::to_vector(block.getOps<ReleaseOp>()))
    placeRelease(release);
}

namespace {
struct ScheduleWaits : smalti::impl::ScheduleWaitsBase<ScheduleWaits> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (!isPlanned(kernel) || holds<MmaAsyncOp>(kernel))
      return;
    SmallVector<Block *> blocks;
    kernel.walk([&](Block *block) {
      if (!block->getParentOp()->hasAttr(overlapsAttrName))
        blocks.push_back(block);
    });
    for (Block *block : blocks)
      BlockScheduler(*block).run();
  }
};
} // namespace
