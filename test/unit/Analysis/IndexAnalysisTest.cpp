// Builds random index arithmetic, evaluates it, and checks every fact that the
// analysis states against the values.

#include "smalti/Analysis/IndexAnalysis.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Support/DebugStringHelper.h"
#include "smalti/Dialect/Sched/SchedDialect.h"

#include <gtest/gtest.h>
#include <random>

using namespace mlir;
using namespace smalti;

namespace {
/// A tile of rank two, with its elements in one execution.
struct Sample {
  Value value;
  std::vector<APInt> elements;
};

struct Binary {
  StringRef name;
  APInt (*evaluate)(APInt, APInt);
  /// If any, the constants that the right operand may be.
  std::vector<int> constants = {};
};

#define EVALUATE(expression)                                                   \
  [](APInt x, APInt y) -> APInt { return expression; }
const Binary binaries[] = {
    {"arith.addi", EVALUATE(x + y)},
    {"arith.addi", EVALUATE(x + y), {1, 4, 64, -8, 120}},
    {"arith.subi", EVALUATE(x - y)},
    {"arith.muli", EVALUATE((x * y))},
    {"arith.andi", EVALUATE((x & y))},
    {"arith.andi", EVALUATE((x & y)), {1, 7, 63, -8, 12, -1}},
    {"arith.xori", EVALUATE(x ^ y)},
    {"arith.minsi", EVALUATE(llvm::APIntOps::smin(x, y))},
    {"arith.maxui", EVALUATE(llvm::APIntOps::umax(x, y))},
    {"arith.shli", EVALUATE(x.shl(y)), {0, 1, 3, 28}},
    {"arith.shrsi", EVALUATE(x.ashr(y)), {0, 1, 3, 28}},
    {"arith.shrui", EVALUATE(x.lshr(y)), {0, 1, 3, 28}},
    {"arith.divui", EVALUATE(x.udiv(y)), {1, 4, 6, 16, -4}},
    {"arith.remui", EVALUATE(x.urem(y)), {1, 4, 6, 16, -4}},
    {"arith.divsi", EVALUATE(x.sdiv(y)), {4, 6, -4}},
    {"arith.remsi", EVALUATE(x.srem(y)), {4, 6, -4}},
    {"arith.floordivsi",
     EVALUATE(llvm::APIntOps::RoundingSDiv(x, y, APInt::Rounding::DOWN)),
     {4, 6, 16, -4}},
};
#undef EVALUATE

class RandomKernel {
public:
  RandomKernel(MLIRContext *context, unsigned seed);

  OwningOpRef<func::FuncOp> kernel;
  /// The tiles of i32, and those of other types or shapes.
  std::vector<Sample> indices, others;

private:
  template <typename F> Sample make(Value value, F getElement) {
    Sample sample = {value, {}};
    for (int64_t index :
         llvm::seq(cast<ShapedType>(value.getType()).getNumElements()))
      sample.elements.push_back(getElement(index));
    return sample;
  }
  static APInt i32(int64_t value) { return APInt(32, value, true); }
  RankedTensorType getType(ArrayRef<int64_t> shape, unsigned width = 32) {
    return RankedTensorType::get(shape, b.getIntegerType(width));
  }
  Sample pick() { return indices[random() % indices.size()]; }

  Sample makeConstant(int value);
  Sample makeBinary(const Sample &x);
  Sample makeSelect(const Sample &x);
  Sample makeCasts(const Sample &x);
  Sample makeShapeChanges(const Sample &x);
  Sample makeLoop(const Sample &x);

  std::mt19937 random;
  ImplicitLocOpBuilder b;
  int64_t rows, columns;
};
} // namespace

RandomKernel::RandomKernel(MLIRContext *context, unsigned seed)
    : random(seed), b(UnknownLoc::get(context), context),
      rows(seed % 3 ? 4 : 6), columns(seed % 4 ? 16 : 24) {
  kernel = func::FuncOp::create(
      b, "kernel", b.getFunctionType(SmallVector<Type>(2, b.getI32Type()), {}));
  b.setInsertionPointToStart(kernel->addEntryBlock());
  RankedTensorType type = getType({rows, columns});
  for (BlockArgument parameter : kernel->getArguments()) {
    int divisor = std::array{1, 2, 4, 16, 12}[random() % 5];
    // Some runs cross zero, and some the largest integer.
    int64_t value = random() % 4 ? int(random() % 9) - 4 : INT32_MAX / divisor;
    kernel->setArgAttr(parameter.getArgNumber(), tile::divisorAttrName,
                       b.getI32IntegerAttr(divisor));
    indices.push_back(make(tile::SplatOp::create(b, type, parameter),
                           [&](int64_t) { return i32(value * divisor); }));
  }
  auto broadcastIota = [&](ArrayRef<int64_t> shape) -> Value {
    Value iota = tile::IotaOp::create(b, getType(shape));
    return tile::BroadcastOp::create(b, type, iota);
  };
  indices.push_back(make(broadcastIota({rows, columns}), i32));
  indices.push_back(make(broadcastIota({rows, 1}),
                         [&](int64_t index) { return i32(index / columns); }));
  indices.push_back(make(broadcastIota({1, columns}),
                         [&](int64_t index) { return i32(index % columns); }));

  using Self = RandomKernel;
  std::array makers = {&Self::makeBinary,       &Self::makeBinary,
                       &Self::makeBinary,       &Self::makeSelect,
                       &Self::makeCasts,        &Self::makeLoop,
                       &Self::makeShapeChanges, &Self::makeBinary};
  for (int step = 0; step < 16; ++step) {
    auto maker = makers[random() % makers.size()];
    indices.push_back((this->*maker)(pick()));
  }
  func::ReturnOp::create(b);
}

Sample RandomKernel::makeConstant(int value) {
  auto attr = DenseElementsAttr::get(getType({rows, columns}), value);
  return make(arith::ConstantOp::create(b, attr),
              [&](int64_t) { return i32(value); });
}

Sample RandomKernel::makeBinary(const Sample &x) {
  const Binary &op = binaries[random() % std::size(binaries)];
  Sample y = op.constants.empty()
                 ? pick()
                 : makeConstant(op.constants[random() % op.constants.size()]);
  Operation *result =
      b.OpBuilder::create(b.getLoc(), b.getStringAttr(op.name),
                          {x.value, y.value}, x.value.getType());
  return make(result->getResult(0), [&](int64_t index) {
    return op.evaluate(x.elements[index], y.elements[index]);
  });
}

Sample RandomKernel::makeSelect(const Sample &x) {
  auto predicate = arith::CmpIPredicate(random() % 10);
  Sample lhs = pick(), rhs = pick(), y = pick();
  Value condition = arith::CmpIOp::create(b, predicate, lhs.value, rhs.value);
  auto holds = [&](int64_t index) {
    return arith::applyCmpPredicate(predicate, lhs.elements[index],
                                    rhs.elements[index]);
  };
  others.push_back(
      make(condition, [&](int64_t index) { return APInt(1, holds(index)); }));
  return make(
      arith::SelectOp::create(b, condition, x.value, y.value),
      [&](int64_t index) { return (holds(index) ? x : y).elements[index]; });
}

Sample RandomKernel::makeCasts(const Sample &x) {
  Sample narrow = others.emplace_back(
      make(arith::TruncIOp::create(b, getType({rows, columns}, 8), x.value),
           [&](int64_t index) { return x.elements[index].trunc(8); }));
  if (random() % 2)
    return make(arith::ExtUIOp::create(b, x.value.getType(), narrow.value),
                [&](int64_t index) { return narrow.elements[index].zext(32); });
  return make(arith::ExtSIOp::create(b, x.value.getType(), narrow.value),
              [&](int64_t index) { return narrow.elements[index].sext(32); });
}

/// Reshapes `x` to the transposed shape, and transposes that.
Sample RandomKernel::makeShapeChanges(const Sample &x) {
  Value reshaped =
      tile::ReshapeOp::create(b, getType({columns, rows}), x.value);
  others.push_back({reshaped, x.elements});
  return make(tile::PermuteOp::create(b, x.value.getType(), reshaped,
                                      ArrayRef<int32_t>{1, 0}),
              [&](int64_t index) {
                return x.elements[index % columns * rows + index / columns];
              });
}

/// Carries a pair, which each step turns into its second and its sum, so that
/// facts are lost one step after another.
Sample RandomKernel::makeLoop(const Sample &x) {
  Sample first = x, second = pick();
  int steps = random() % 4;
  auto constant = [&](int value) -> Value {
    return arith::ConstantIntOp::create(b, value, 32);
  };
  Value start = constant(0), end = constant(steps), step = constant(1);
  auto loop = scf::ForOp::create(b, start, end, step,
                                 ValueRange{first.value, second.value});
  ValueRange carried = loop.getRegionIterArgs();
  b.setInsertionPointToStart(loop.getBody());
  Value sum = arith::AddIOp::create(b, carried[0], carried[1]);
  scf::YieldOp::create(b, ValueRange{carried[1], sum});
  b.setInsertionPointAfter(loop);
  while (steps--) {
    others.push_back({carried[0], first.elements});
    Sample next = make(sum, [&](int64_t index) {
      return first.elements[index] + second.elements[index];
    });
    first = std::exchange(second, others.emplace_back(next));
  }
  return {loop.getResult(0), first.elements};
}

static testing::AssertionResult holds(IndexFacts facts, const Sample &sample,
                                      unsigned dim) {
  ArrayRef<int64_t> shape = cast<ShapedType>(sample.value.getType()).getShape();
  int64_t pitch = dim ? 1 : shape[1];
  for (auto [index, element] : llvm::enumerate(sample.elements)) {
    int64_t coordinate = index / pitch % shape[dim];
    const APInt &previous = sample.elements[coordinate ? index - pitch : index];
    auto fail = [&](const char *fact, int64_t figure) {
      return testing::AssertionFailure()
             << "element " << index << " breaks the " << fact << " of "
             << figure;
    };
    if (coordinate % facts.constancy && element != previous)
      return fail("constancy", facts.constancy);
    if (coordinate % facts.contiguity == 0) {
      if (element.getZExtValue() % facts.divisor)
        return fail("divisor", facts.divisor);
    } else if (element != previous + 1) {
      return fail("contiguity", facts.contiguity);
    }
  }
  return testing::AssertionSuccess();
}

TEST(IndexAnalysis, StatesOnlyWhatIsTrue) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<sched::SchedDialect, func::FuncDialect>();
  int contiguous = 0, constant = 0, divisible = 0;
  for (unsigned seed : llvm::seq(500)) {
    RandomKernel random(&context, seed);
    ASSERT_TRUE(succeeded(verify(*random.kernel)));
    IndexAnalysis analysis(*random.kernel);
    for (Sample &sample : llvm::concat<Sample>(random.indices, random.others)) {
      for (unsigned dim : {0, 1}) {
        IndexFacts facts = analysis.get(sample.value, dim);
        ASSERT_TRUE(holds(facts, sample, dim))
            << "along " << dim << " of " << debugString(sample.value) << " in\n"
            << debugString(*random.kernel.get().getOperation());
        if (sample.value.getDefiningOp<arith::AddIOp>()) {
          contiguous += facts.contiguity > 1;
          constant += facts.constancy > 1;
          divisible += facts.divisor > 1;
        }
      }
    }
  }
  // To know nothing would be true too.
  EXPECT_GT(std::min({contiguous, constant, divisible}), 100);
}
