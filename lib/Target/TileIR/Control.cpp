// Translates the ops that have regions.
//
// scf has no early exits. Where only one branch of an `if` can go on, the ops
// that follow move into that branch. Where both can, the `if` also yields
// whether it has exited, and a second one guards what follows.

#include "Translator.h"

using namespace mlir;

namespace smalti::tileir {

using Types = SmallVector<mlir::Type>;

/// Values for a path on which they are not used.
static Values makeUnused(TileBuilder &b, TypeRange types) {
  return llvm::map_to_vector(types, [&](mlir::Type type) -> Value {
    return ub::PoisonOp::create(b, type);
  });
}

static Values join(Value flag, ValueRange first, ValueRange second) {
  Values all = {flag};
  llvm::append_range(all, first);
  llvm::append_range(all, second);
  return all;
}

static Types join(mlir::Type flag, TypeRange first, TypeRange second) {
  Types all = {flag};
  llvm::append_range(all, first);
  llvm::append_range(all, second);
  return all;
}

Types Translator::getPartTypes(ArrayRef<ValueId> targets) {
  Types types;
  for (ValueId target : targets) {
    const Type &carried = type(target);
    if (carried.isNumbers())
      types.push_back(convert(target));
    if (!carried.isPointer)
      continue;
    if (carried.shape.empty() || !origins.isScattered(target))
      types.push_back(getPointerType(b));
    if (!carried.shape.empty())
      types.push_back(getValueType(carried.shape, b.getI64Type()));
  }
  return types;
}

Values Translator::getParts(ArrayRef<ValueId> values,
                            ArrayRef<ValueId> targets) {
  Values parts;
  for (auto [value, target] : llvm::zip(values, targets)) {
    const Item &item = items[value];
    if (!item.base || !item.elements)
      parts.append(item.base || item.elements,
                   item.base ? item.base : item.elements);
    else if (origins.isScattered(target))
      parts.push_back(getAddresses(value));
    else
      parts.append({item.base, resize(b, item.elements, 64)});
  }
  return parts;
}

void Translator::setParts(ArrayRef<ValueId> targets, ValueRange parts) {
  auto next = parts.begin();
  for (ValueId target : targets) {
    Item &item = items[target] = {};
    for (mlir::Type part : getPartTypes(target))
      (isa<LLVM::LLVMPointerType>(part) ? item.base : item.elements) = *next++;
  }
}

Values Translator::branch(Value condition, TypeRange types,
                          function_ref<Values(unsigned side)> fill) {
  auto op = scf::IfOp::create(b, types, condition, false, false);
  for (Region *region : op.getRegions()) {
    b.createBlock(region);
    Values yielded = fill(region->getRegionNumber());
    scf::YieldOp::create(b, op.getLoc(), yielded);
  }
  b.setLoc(op.getLoc());
  b.setInsertionPointAfter(op);
  return op.getResults();
}

Values Translator::translate(ArrayRef<Op> ops, const Ending &ending) {
  for (;; ops = ops.drop_front()) {
    const Op &op = ops.front();
    b.setLoc(op.location);
    if (op.endsBlock())
      return op.isExit() ? ending.exit(op) : ending.yield(op);
    if (op.mayExit)
      return translateExitingIf(op, ops.drop_front(), ending);
    translate(op);
  }
}

void Translator::translateIf(const Op &op) {
  Types types = getPartTypes(op.results);
  auto yield = [&](const Op &end) { return getParts(end.rest, op.results); };
  setParts(op.results, branch(get(op.operands[0]), types, [&](unsigned side) {
             return translate(op.regions[side].ops, {types, yield});
           }));
}

Values Translator::translateExitingIf(const Op &op, ArrayRef<Op> rest,
                                      const Ending &ending) {
  Value condition = get(op.operands[0]);
  if (op.regions[0].ops.back().isExit() || op.regions[1].ops.back().isExit()) {
    auto goOn = [&](const Op &end) {
      setParts(op.results, getParts(end.rest, op.results));
      return translate(rest, ending);
    };
    return branch(condition, ending.types, [&](unsigned side) {
      return translate(op.regions[side].ops, {ending.types, goOn, ending.exit});
    });
  }

  Types own = getPartTypes(op.results);
  Types types = join(b.getI1Type(), ending.types, own);
  auto yield = [&](const Op &end) {
    return join(b.integer(b.getI1Type(), 0), makeUnused(b, ending.types),
                getParts(end.rest, op.results));
  };
  auto exit = [&](const Op &end) {
    return join(b.integer(b.getI1Type(), 1), ending.exit(end),
                makeUnused(b, own));
  };
  Values all = branch(condition, types, [&](unsigned side) {
    return translate(op.regions[side].ops, {types, yield, exit});
  });
  setParts(op.results, ArrayRef(all).take_back(own.size()));
  return branch(all[0], ending.types, [&](unsigned side) {
    return side ? translate(rest, ending)
                : Values(ArrayRef(all).slice(1, ending.types.size()));
  });
}

void Translator::translateFor(const Op &op) {
  const Block &body = op.regions[0];
  ArrayRef<ValueId> carried = ArrayRef(body.arguments).drop_front();
  unsigned bits = type(op.operands[0]).getBits(), width = std::max(bits, 32u);
  bool isSigned = !op.hasFlag(0);
  // Unsigned integers are in the order of signed ones with the top bit flipped.
  auto flip = [&](Value x) {
    return isSigned || bits < width
               ? x
               : b.apply<arith::XOrIOp>(x, int64_t(uint64_t(1) << (width - 1)));
  };
  Values bounds = get(op.operands);
  for (Value &bound : bounds)
    bound = resize(b, bound, width, isSigned);
  Value first = flip(bounds[0]), end = flip(bounds[1]);
  auto loop =
      scf::ForOp::create(b, first, end, bounds[2], getParts(op.rest, carried),
                         [](OpBuilder &, Location, Value, ValueRange) {});
  b.setInsertionPointToStart(loop.getBody());
  items[body.arguments[0]] = {resize(b, flip(loop.getInductionVar()), bits)};
  setParts(carried, loop.getRegionIterArgs());
  auto next = [&](const Op &end) { return getParts(end.rest, carried); };
  scf::YieldOp::create(
      b, translate(body.ops, {loop.getResultTypes(), nullptr, next}));
  b.setInsertionPointAfter(loop);
  setParts(op.results, loop.getResults());
}

/// The body gives whether to go on, the next values and the results. Those two
/// share their places if their types agree.
void Translator::translateLoop(const Op &op) {
  const Block &body = op.regions[0];
  Types carried = getPartTypes(body.arguments);
  Types results = getPartTypes(op.results);
  Types apart = results == carried ? Types() : results;
  Types types = join(b.getI1Type(), carried, apart);
  auto loop = scf::WhileOp::create(b, TypeRange(types).drop_front(),
                                   getParts(op.rest, body.arguments));
  auto enter = [&](Region &region, TypeRange arguments) {
    SmallVector<Location> locations(arguments.size(), op.location);
    return b.createBlock(&region, {}, arguments, locations)->getArguments();
  };
  ValueRange current = enter(loop.getBefore(), carried);
  setParts(body.arguments, current);
  auto exit = [&](const Op &end) {
    if (end.opcode == Opcode::Continue)
      return join(b.integer(b.getI1Type(), 1),
                  getParts(end.rest, body.arguments), makeUnused(b, apart));
    return join(b.integer(b.getI1Type(), 0),
                results == carried ? ValueRange() : current,
                getParts(end.rest, op.results));
  };
  Values all = translate(body.ops, {types, nullptr, exit});
  scf::ConditionOp::create(b, all[0], ValueRange(all).drop_front());
  scf::YieldOp::create(
      b,
      enter(loop.getAfter(), loop.getResultTypes()).take_front(carried.size()));
  b.setInsertionPointAfter(loop);
  setParts(op.results, loop.getResults().take_back(results.size()));
}

/// Whether `op` only adds or multiplies 16-bit floats. In f32 that is as fast,
/// and the order then matters little.
static bool accumulatesHalves(const Op &op, Element element) {
  const Block &body = op.regions[0];
  const Op &first = body.ops.front();
  return (element == Element::F16 || element == Element::BF16) &&
         op.rest.size() == 1 && body.ops.size() == 2 &&
         (first.opcode == Opcode::AddF || first.opcode == Opcode::MulF) &&
         first.rounding == Rounding::Nearest &&
         std::ranges::is_permutation(first.operands, body.arguments) &&
         body.ops.back().rest == first.results;
}

void Translator::translateCombination(const Op &op) {
  const Block &body = op.regions[0];
  Values sources = get(op.rest);
  if (accumulatesHalves(op, type(op.rest[0]).element))
    sources[0] = b.cast<arith::ExtFOp>(sources[0], b.getF32Type());
  Types results, elements;
  for (Value source : sources) {
    Shape shape(tile::getShape(source));
    if (op.opcode == Opcode::Reduce)
      shape[op.number] = 1;
    elements.push_back(getElementTypeOrSelf(source));
    results.push_back(getValueType(shape, elements.back()));
  }
  Operation *made =
      op.opcode == Opcode::Reduce
          ? tile::ReduceOp::create(b, results, sources, op.number)
                .getOperation()
          : tile::ScanOp::create(b, results, sources, op.number, op.isReversed);
  // Tile IR has the two of each source side by side.
  mlir::Block *combiner = b.createBlock(&made->getRegion(0));
  for (unsigned side : {0, 1})
    for (auto [index, element] : llvm::enumerate(elements))
      items[body.arguments[2 * index + side]] = {
          combiner->addArgument(element, op.location)};
  auto yield = [&](const Op &end) { return get(end.rest); };
  tile::YieldOp::create(b, translate(body.ops, {elements, yield}));
  b.setLoc(op.location);
  b.setInsertionPointAfter(made);
  for (auto [result, value] : llvm::zip(op.results, made->getResults()))
    items[result] = {reshape(
        b,
        b.cast<arith::TruncFOp>(value, getElementType(b, type(result).element)),
        type(result).shape)};
}

} // namespace smalti::tileir
