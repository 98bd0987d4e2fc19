// The part of a kernel that some of its values and ops depend on.

#include "smalti/Analysis/Slice.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace smalti;

bool smalti::isLoop(Operation *op) { return isa<scf::ForOp, scf::WhileOp>(op); }

bool smalti::isControlFlow(Operation *op) {
  return isLoop(op) || isa<scf::IfOp>(op);
}

Operation *smalti::getEnclosingLoop(Operation *op) {
  do
    op = op->getParentOp();
  while (op && !isLoop(op));
  return op;
}

unsigned smalti::getLoopDepth(Operation *op) {
  unsigned depth = 0;
  while ((op = getEnclosingLoop(op)))
    ++depth;
  return depth;
}

SmallVector<Carried> smalti::getCarried(Operation *op) {
  SmallVector<Carried> carried;
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    Operation *yield = loop.getBody()->getTerminator();
    for (unsigned i : llvm::seq(loop.getNumResults()))
      carried.push_back(
          {{loop.getResult(i), loop.getRegionIterArg(i)},
           {&loop.getInitArgsMutable()[i], &yield->getOpOperand(i)}});
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    for (auto [i, argument] : llvm::enumerate(loop.getBeforeArguments()))
      carried.push_back(
          {{argument},
           {&loop->getOpOperand(i), &loop.getYieldOp()->getOpOperand(i)}});
    for (auto [i, argument] : llvm::enumerate(loop.getAfterArguments()))
      carried.push_back({{loop.getResult(i), argument},
                         {&loop.getConditionOp().getArgsMutable()[i]}});
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    for (unsigned i : llvm::seq(branch.getNumResults()))
      carried.push_back({{branch.getResult(i)},
                         {&branch.thenYield()->getOpOperand(i),
                          &branch.elseYield()->getOpOperand(i)}});
  }
  return carried;
}

void Slice::add(Value value) {
  pending.push_back(value);
  finish();
}

void Slice::addControl(Operation *op) {
  push(op->getParentOp());
  finish();
}

void Slice::add(Operation *op) {
  push(op);
  finish();
}

void Slice::push(Operation *op) {
  for (; !isa<func::FuncOp>(op) && ops.insert(op); op = op->getParentOp()) {
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      pending.append(
          {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()});
    } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
      pending.push_back(loop.getConditionOp().getCondition());
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      pending.push_back(branch.getCondition());
    } else if (!inputs.contains(op)) {
      llvm::append_range(pending, op->getOperands());
      visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *operand) {
        pending.push_back(operand->get());
      });
    }
  }
}

void Slice::pushSources(Value value) {
  Operation *owner = isa<OpResult>(value)
                         ? value.getDefiningOp()
                         : value.getParentBlock()->getParentOp();
  push(owner);
  for (const Carried &carried : getCarried(owner)) {
    if (!llvm::is_contained(carried.targets, value))
      continue;
    values.insert_range(carried.targets);
    for (OpOperand *source : carried.sources)
      pending.push_back(source->get());
  }
}

void Slice::finish() {
  while (!pending.empty())
    if (Value value = pending.pop_back_val(); values.insert(value).second)
      pushSources(value);
}

void Slice::clone(Block &block, OpBuilder &builder, IRMapping &mapping) const {
  for (Operation &op : block.without_terminator()) {
    if (!contains(&op))
      continue;
    if (isControlFlow(&op))
      cloneControlFlow(&op, builder, mapping);
    else
      builder.clone(op, mapping);
  }
}

void Slice::cloneControlFlow(Operation *op, OpBuilder &builder,
                             IRMapping &mapping) const {
  DenseSet<Value> droppedValues;
  DenseSet<OpOperand *> droppedOperands;
  for (const Carried &carried : getCarried(op)) {
    if (!values.contains(carried.targets.front())) {
      droppedValues.insert_range(carried.targets);
      droppedOperands.insert_range(carried.sources);
    }
  }
  auto getKept = [&](ValueRange range) {
    SmallVector<Value> kept;
    for (Value value : range)
      if (!droppedValues.contains(value))
        kept.push_back(value);
    return kept;
  };
  auto cloneShell = [&](Operation *original) {
    OperationState state(original->getLoc(), original->getName());
    for (OpOperand &operand : original->getOpOperands())
      if (!droppedOperands.contains(&operand))
        state.addOperands(mapping.lookupOrDefault(operand.get()));
    SmallVector<Value> results = getKept(original->getResults());
    state.addTypes(ValueRange(results).getTypes());
    state.addAttributes(original->getAttrs());
    for ([[maybe_unused]] Region &region : original->getRegions())
      state.addRegion();
    Operation *copy = builder.create(state);
    mapping.map(results, copy->getResults());
    mapping.map(original, copy);
    return copy;
  };

  Operation *copy = cloneShell(op);
  OpBuilder::InsertionGuard guard(builder);
  for (auto [from, to] : llvm::zip(op->getRegions(), copy->getRegions())) {
    if (from.empty())
      continue;
    Block *block = builder.createBlock(&to);
    for (Value argument : getKept(from.getArguments()))
      mapping.map(argument,
                  block->addArgument(argument.getType(), argument.getLoc()));
    clone(from.front(), builder, mapping);
    cloneShell(from.front().getTerminator());
  }
}
