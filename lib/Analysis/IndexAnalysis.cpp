// Finds the regularities of index tiles that let accesses be wide.
//
// Facts flow forward through the kernel. A loop starts from those of its
// initial values and is visited again until they stop shrinking. All facts hold
// modulo the integers' width.

#include "smalti/Analysis/IndexAnalysis.h"
#include "smalti/Dialect/Sched/SchedDialect.h"

using namespace mlir;
using namespace smalti;

/// Stands for "any divisor", as of zero.
static constexpr int64_t maxDivisor = 1 << 30;

static int64_t getPowerOfTwoPart(int64_t value) {
  return value % maxDivisor ? value & -value : maxDivisor;
}

/// The shape of a tile. A scalar counts as a tile of one element.
static ArrayRef<int64_t> getShape(Value value) {
  static constexpr int64_t scalar = 1;
  auto tile = dyn_cast<RankedTensorType>(value.getType());
  return tile ? tile.getShape() : ArrayRef(scalar);
}

static IndexFacts intersect(IndexFacts a, IndexFacts b) {
  int64_t run = std::min(a.contiguity, b.contiguity);
  return {run, std::min(a.constancy, b.constancy),
          std::min(a.getDivisor(run), b.getDivisor(run))};
}

IndexAnalysis::IndexAnalysis(func::FuncOp kernel) {
  for (BlockArgument argument : kernel.getArguments())
    if (auto divisor = kernel.getArgAttrOfType<IntegerAttr>(
            argument.getArgNumber(), tile::divisorAttrName))
      facts[argument] = {{1, 1, getPowerOfTwoPart(divisor.getInt())}};
  visit(kernel.front());
}

IndexFacts IndexAnalysis::get(Value value, unsigned dim) const {
  auto found = facts.find(value);
  if (found == facts.end())
    return {};
  // A scalar among tiles, as the condition of a select, is the same everywhere.
  IndexFacts result =
      found->second[std::min<size_t>(dim, found->second.size() - 1)];
  if (!isa<RankedTensorType>(value.getType()))
    result.constancy = maxDivisor;
  return result;
}

unsigned IndexAnalysis::getVectorLength(Value base, Value offsets, unsigned dim,
                                        unsigned elementBytes) const {
  IndexFacts along = get(offsets, dim);
  int64_t alignment = std::min<int64_t>(get(base).divisor, sched::vectorBytes);
  return std::min({along.contiguity, along.divisor,
                   std::max<int64_t>(alignment / elementBytes, 1)});
}

std::optional<unsigned> IndexAnalysis::findContiguousDim(Value offsets) const {
  std::optional<unsigned> best;
  int64_t longest = 1;
  for (unsigned dim = getShape(offsets).size(); dim--;) {
    if (int64_t run = get(offsets, dim).contiguity; run > longest) {
      longest = run;
      best = dim;
    }
  }
  return best;
}

bool IndexAnalysis::assign(ValueRange targets, ValueRange sources, bool join) {
  SmallVector<Facts> updates;
  for (auto [target, source] : llvm::zip(targets, sources)) {
    Facts &update = updates.emplace_back();
    for (unsigned dim : llvm::seq(getShape(target).size()))
      update.push_back(join ? intersect(get(target, dim), get(source, dim))
                            : get(source, dim));
  }
  bool changed = false;
  for (auto [target, update] : llvm::zip(targets, updates))
    changed |= std::exchange(facts[target], update) != update;
  return changed;
}

void IndexAnalysis::visitLoop(Operation *loop) {
  if (auto op = dyn_cast<scf::ForOp>(loop)) {
    assign(op.getInductionVar(), op.getLowerBound(), false);
    assign(op.getInductionVar(), op.getStep(), true);
    assign(op.getRegionIterArgs(), op.getInitArgs(), false);
    do
      visit(*op.getBody());
    while (assign(op.getRegionIterArgs(), op.getYieldedValues(), true));
    assign(op.getResults(), op.getRegionIterArgs(), false);
    return;
  }
  auto op = cast<scf::WhileOp>(loop);
  assign(op.getBeforeArguments(), op.getInits(), false);
  do {
    visit(*op.getBeforeBody());
    assign(op.getAfterArguments(), op.getConditionOp().getArgs(), false);
    visit(*op.getAfterBody());
  } while (assign(op.getBeforeArguments(), op.getYieldOp().getResults(), true));
  assign(op.getResults(), op.getAfterArguments(), false);
}

void IndexAnalysis::visit(Block &block) {
  for (Operation &op : block) {
    if (isa<scf::ForOp, scf::WhileOp>(op)) {
      visitLoop(&op);
    } else if (isa<scf::IfOp, sched::RolesOp>(op)) {
      for (Region &region : op.getRegions()) {
        if (region.empty())
          continue;
        visit(region.front());
        if (op.getNumResults())
          assign(op.getResults(), region.front().back().getOperands(),
                 region.getRegionNumber() > 0);
      }
    } else if (op.getNumResults() == 1) {
      Facts result;
      for (auto [dim, extent] : llvm::enumerate(getShape(op.getResult(0)))) {
        IndexFacts along = infer(&op, dim);
        int64_t longest = getPowerOfTwoPart(extent);
        int64_t run = std::min(along.contiguity, longest);
        result.push_back({run, std::min(along.constancy, longest),
                          std::min(along.getDivisor(run), maxDivisor)});
      }
      facts[op.getResult(0)] = std::move(result);
    }
  }
}

IndexFacts IndexAnalysis::infer(Operation *op, unsigned dim) const {
  Value result = op->getResult(0);
  // What divides every element of `value`.
  auto getCommonDivisor = [&](Value value) {
    int64_t divisor = 1;
    for (unsigned any : llvm::seq(getShape(value).size()))
      divisor = std::max(divisor, get(value, any).getDivisor(1));
    return divisor;
  };
  // The distance between neighbours along `along`, in row-major order.
  auto getPitch = [](Value value, unsigned along) {
    return ShapedType::getNumElements(getShape(value).drop_front(along + 1));
  };

  Attribute constant;
  if (APInt value; matchPattern(result, m_ConstantInt(&value)))
    return {1, maxDivisor, getPowerOfTwoPart(value.getSExtValue())};
  if (matchPattern(result, m_Constant(&constant)))
    return {1, isa<SplatElementsAttr>(constant) ? maxDivisor : 1, 1};

  return TypeSwitch<Operation *, IndexFacts>(op)
      .Case([&](tile::IotaOp) {
        if (getPitch(result, dim) > 1)
          return IndexFacts();
        int64_t run = getPowerOfTwoPart(getShape(result)[dim]);
        bool isWhole =
            cast<ShapedType>(result.getType()).getNumElements() == run;
        return IndexFacts{run, 1, isWhole ? maxDivisor : run};
      })
      .Case<tile::SplatOp, tile::ItemOp>([&](auto op) {
        return IndexFacts{1, maxDivisor, getCommonDivisor(op.getSource())};
      })
      .Case([&](tile::AssumeOp op) {
        return IndexFacts{1, 1,
                          std::max(get(op.getSource()).divisor,
                                   getPowerOfTwoPart(op.getDivisor()))};
      })
      .Case([&](tile::BroadcastOp op) {
        IndexFacts along = get(op.getSource(), dim);
        if (getShape(op.getSource())[dim] == 1)
          along.constancy = maxDivisor;
        return along;
      })
      .Case([&](tile::PermuteOp op) {
        return get(op.getSource(), op.getOrder()[dim]);
      })
      .Case([&](tile::ReshapeOp op) {
        // Runs survive along the dimension that has the same pitch.
        Value source = op.getSource();
        for (auto [from, extent] : llvm::enumerate(getShape(source)))
          if (extent > 1 && getPitch(source, from) == getPitch(result, dim))
            return get(source, from);
        return IndexFacts{1, 1, getCommonDivisor(source)};
      })
      .Case([&](sched::ConvertLayoutOp op) { return get(op.getSource(), dim); })
      .Case([&](tile::GatherOp op) {
        return IndexFacts{1,
                          std::min({get(op.getOffsets(), dim).constancy,
                                    get(op.getMask(), dim).constancy,
                                    get(op.getOther(), dim).constancy}),
                          1};
      })
      .Case([&](LLVM::IntToPtrOp op) { return get(op.getArg()); })
      .Case([&](LLVM::GEPOp op) {
        if (op.getIndices().size() != 1 || !op.getElemType().isIntOrFloat())
          return IndexFacts();
        int64_t step = op.getDynamicIndices().empty()
                           ? getPowerOfTwoPart(op.getRawConstantIndices()[0])
                           : get(op.getDynamicIndices()[0]).divisor;
        return IndexFacts{
            1, 1,
            std::min(get(op.getBase()).divisor,
                     step * tile::getElementBytes(op.getElemType()))};
      })
      .Default([&](Operation *) {
        return op->hasTrait<OpTrait::Elementwise>() ? inferElementwise(op, dim)
                                                    : IndexFacts();
      });
}

/// The runs within which the contiguous `value` does not cross a multiple of
/// `step`, which stays the same within runs of `constancy`.
static int64_t getSteadyRun(IndexFacts value, int64_t step, int64_t constancy) {
  return std::min({value.contiguity, value.divisor, step, constancy});
}

IndexFacts IndexAnalysis::inferElementwise(Operation *op, unsigned dim) const {
  IndexFacts result = {1, maxDivisor, 1};
  for (Value operand : op->getOperands())
    result.constancy = std::min(result.constancy, get(operand, dim).constancy);
  IndexFacts a = get(op->getOperand(0), dim);
  IndexFacts b = get(op->getOperands().back(), dim);
  auto setRun = [&](int64_t run) {
    result.contiguity = run;
    result.divisor = std::min(a.getDivisor(run), b.getDivisor(run));
  };
  auto holdFor = [&](int64_t run) {
    result.constancy = std::max(result.constancy, run);
  };
  APInt constant;
  bool isConstant =
      matchPattern(op->getOperands().back(), m_ConstantInt(&constant));
  int64_t power =
      isConstant ? int64_t(1) << constant.getLimitedValue(30) : int64_t(1);

  TypeSwitch<Operation *>(op)
      .Case([&](arith::AddIOp) {
        setRun(std::max(std::min(a.contiguity, b.constancy),
                        std::min(b.contiguity, a.constancy)));
      })
      .Case([&](arith::SubIOp) { setRun(std::min(a.contiguity, b.constancy)); })
      .Case([&](arith::MulIOp) {
        result.divisor = a.getDivisor(1) * b.getDivisor(1);
      })
      .Case([&](arith::ShLIOp) { result.divisor = a.getDivisor(1) * power; })
      .Case<arith::ShRSIOp, arith::ShRUIOp>([&](auto) {
        holdFor(getSteadyRun(a, power, b.constancy));
        result.divisor =
            isConstant ? std::max<int64_t>(a.getDivisor(1) / power, 1) : 1;
      })
      .Case([&](arith::DivUIOp) {
        holdFor(getSteadyRun(a, b.getDivisor(1), b.constancy));
      })
      .Case([&](arith::RemUIOp) {
        setRun(getSteadyRun(a, b.getDivisor(1), b.constancy));
      })
      .Case([&](arith::FloorDivSIOp) {
        // A negative divisor puts the step just after each multiple.
        if (isConstant && constant.isStrictlyPositive())
          holdFor(getSteadyRun(a, b.getDivisor(1), b.constancy));
      })
      .Case([&](arith::AndIOp) {
        if (isConstant && constant.isMask()) {
          int64_t modulus = int64_t(1) << std::min(constant.countr_one(), 30u);
          result.contiguity = getSteadyRun(a, modulus, maxDivisor);
          result.divisor = a.getDivisor(result.contiguity);
        } else {
          result.divisor = std::max(a.getDivisor(1), b.getDivisor(1));
        }
      })
      .Case<arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp>(
          [&](auto) { setRun(1); })
      .Case([&](arith::SelectOp op) {
        int64_t run = std::min(a.constancy, b.contiguity);
        a = get(op.getTrueValue(), dim);
        setRun(std::min(run, a.contiguity));
      })
      .Case<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>([&](auto op) {
        // The narrower integer may wrap within a run that is not aligned.
        unsigned width =
            std::min(getElementTypeOrSelf(op.getIn()).getIntOrFloatBitWidth(),
                     getElementTypeOrSelf(op.getOut()).getIntOrFloatBitWidth());
        setRun(getSteadyRun(a, int64_t(1) << std::min(width - 1, 30u),
                            maxDivisor));
      })
      .Case([&](arith::CmpIOp op) {
        using enum arith::CmpIPredicate;
        if (llvm::is_contained({sgt, sle, ugt, ule}, op.getPredicate()))
          std::swap(a, b);
        if (op.getPredicate() != eq && op.getPredicate() != ne)
          holdFor(getSteadyRun(a, b.getDivisor(1), b.constancy));
      });
  return result;
}
