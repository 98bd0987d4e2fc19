// Gives several passes over the same tiles a version for when there is only one
// tile, which then stays in registers.

#include "mlir/Transforms/CSE.h"
#include "smalti/Analysis/Accesses.h"
#include "smalti/Analysis/Slice.h"
#include "smalti/Conversion/TilePipeline.h"

namespace smalti {
#define GEN_PASS_DEF_VERSIONLOOPS
#include "smalti/Conversion/TilePasses.h.inc"
} // namespace smalti

using namespace mlir;
using namespace smalti;

/// The loops of the block of `first`, from it on, that take the same steps.
static SmallVector<scf::ForOp> findPasses(scf::ForOp first) {
  auto getSteps = [](scf::ForOp loop) {
    return std::tuple(loop.getLowerBound(), loop.getUpperBound(),
                      loop.getStep(), loop.getUnsignedCmp());
  };
  SmallVector<scf::ForOp> passes;
  for (Operation *op = first; op; op = op->getNextNode())
    if (auto loop = dyn_cast<scf::ForOp>(op))
      if (getSteps(loop) == getSteps(first))
        passes.push_back(loop);
  return passes;
}

static Value createHasOneStep(ImplicitLocOpBuilder &b, scf::ForOp loop) {
  using enum arith::CmpIPredicate;
  Value start = loop.getLowerBound(), end = loop.getUpperBound();
  Value runs =
      arith::CmpIOp::create(b, loop.getUnsignedCmp() ? ult : slt, start, end);
  Value length = b.createOrFold<arith::SubIOp>(end, start);
  return arith::AndIOp::create(
      b, runs, arith::CmpIOp::create(b, ule, length, loop.getStep()));
}

static void cloneFirstStep(OpBuilder &b, scf::ForOp loop, IRMapping &mapping) {
  mapping.map(loop.getInductionVar(), loop.getLowerBound());
  for (auto [argument, initial] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs()))
    mapping.map(argument, mapping.lookupOrDefault(initial));
  for (Operation &op : loop.getBody()->without_terminator())
    b.clone(op, mapping);
  for (auto [result, yielded] :
       llvm::zip(loop.getResults(), loop.getYieldedValues()))
    mapping.map(result, mapping.lookupOrDefault(yielded));
}

static bool loadsTile(Operation &op) {
  return isa<tile::LoadOp, tile::GatherOp>(op) && tile::isTile(op.getResult(0));
}

/// Merges the equal ops of `block`, and loads across writes to other arrays.
static void mergeLoads(func::FuncOp kernel, Block &block) {
  IRRewriter rewriter(kernel.getContext());
  auto mergePureOps = [&] {
    DominanceInfo dominance(kernel);
    eliminateCommonSubExpressions(rewriter, dominance, block.getParentOp());
  };
  mergePureOps();
  Accesses accesses(kernel);
  SmallVector<Operation *> loads;
  for (Operation &op : block) {
    if (llvm::any_of(accesses.getGridWaits(),
                     [&](Operation *wait) { return op.isAncestor(wait); }))
      loads.clear();
    if (!loadsTile(op) || !accesses.isFreeLoad(&op))
      continue;
    auto *same = llvm::find_if(loads, [&](Operation *earlier) {
      return OperationEquivalence::isEquivalentTo(
          earlier, &op, OperationEquivalence::exactValueMatch, nullptr,
          OperationEquivalence::IgnoreLocations);
    });
    if (same == loads.end())
      loads.push_back(&op);
    else
      op.replaceAllUsesWith(*same);
  }
  // What is left of the repeats is dead, and goes with this.
  mergePureOps();
}

/// Returns the last of what stands for the passes afterwards.
static Operation *version(func::FuncOp kernel, ArrayRef<scf::ForOp> passes) {
  scf::ForOp first = passes.front(), last = passes.back();
  Block *block = first->getBlock();
  auto span =
      llvm::make_range(first->getIterator(), std::next(last->getIterator()));
  SmallVector<OpOperand *> laterUses;
  SetVector<Value> results;
  for (Operation &op : span) {
    for (OpOperand &use : op.getUses()) {
      if (last->isBeforeInBlock(
              block->findAncestorOpInBlock(*use.getOwner()))) {
        laterUses.push_back(&use);
        results.insert(use.get());
      }
    }
  }
  TypeRange types = ValueRange(results.getArrayRef()).getTypes();
  if (llvm::any_of(types, llvm::IsaPred<tile::ArrayType>))
    return last;

  ImplicitLocOpBuilder b(first.getLoc(), first);
  auto branch = scf::IfOp::create(b, types, createHasOneStep(b, first),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  IRMapping mapping;
  for (Operation &op : span) {
    if (llvm::is_contained(passes, &op))
      cloneFirstStep(b, cast<scf::ForOp>(op), mapping);
    else
      b.clone(op, mapping);
  }
  scf::YieldOp::create(b, llvm::map_to_vector(results, [&](Value result) {
                         return mapping.lookup(result);
                       }));
  auto loads = llvm::count_if(*branch.thenBlock(), loadsTile);
  mergeLoads(kernel, *branch.thenBlock());
  if (llvm::count_if(*branch.thenBlock(), loadsTile) == loads) {
    branch.erase();
    return last;
  }

  for (OpOperand *use : laterUses)
    use->set(
        branch.getResult(llvm::find(results, use->get()) - results.begin()));
  branch.elseBlock()->getOperations().splice(branch.elseBlock()->end(),
                                             block->getOperations(),
                                             span.begin(), span.end());
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, results.getArrayRef());
  emitRemark(first.getLoc(), "loops: if ")
      << passes.size() << " of them take one step, its tiles are loaded once";
  return branch;
}

namespace {
struct VersionLoops : smalti::impl::VersionLoopsBase<VersionLoops> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (!isUnplanned(kernel) || holds<tile::MmaOp>(kernel))
      return;
    for (Operation *op = &kernel.front().front(); op; op = op->getNextNode())
      if (auto loop = dyn_cast<scf::ForOp>(op))
        if (SmallVector<scf::ForOp> passes = findPasses(loop);
            passes.size() > 1)
          op = version(kernel, passes);
  }
};
} // namespace
