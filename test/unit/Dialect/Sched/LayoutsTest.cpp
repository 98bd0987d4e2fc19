// The algebra of layouts in registers, against each thread's elements.

#include "LayoutTesting.h"

#include <set>

using namespace mlir;
using namespace smalti::sched;

using Layouts = LayoutTest;

static std::set<int64_t> getHeldSet(LayoutAttr layout, unsigned thread) {
  std::set<int64_t> indices;
  for (const Coordinates &element : getHeld(layout, thread))
    indices.insert(flatten(layout.getShape(), element));
  return indices;
}

TEST_F(Layouts, HoldEveryElementEquallyOften) {
  for (int trial = 0; trial < 100; ++trial) {
    Coordinates shape = pickShape(512);
    unsigned warps = pickWarps();
    LayoutAttr layout = pickLayout(shape, warps);
    SCOPED_TRACE(debugString(layout));
    std::vector<int> holders(ShapedType::getNumElements(shape));
    for (unsigned thread : llvm::seq(warps * warpSize))
      for (const Coordinates &element : getHeld(layout, thread))
        ++holders.at(flatten(shape, element));
    EXPECT_TRUE(llvm::all_equal(holders));
    EXPECT_EQ(hasCopies(layout, warps), holders.front() > 1);
  }
}

TEST_F(Layouts, FindTheRegisterOfAnElement) {
  for (int trial = 0; trial < 300; ++trial) {
    unsigned warps = pickWarps();
    LayoutAttr layout = pickLayout(pickShape(), warps);
    std::vector<Coordinates> held =
        getHeld(layout, random() % (warps * warpSize));
    for (auto [index, element] : llvm::enumerate(held))
      ASSERT_EQ(layout.getRegister(element), index) << debugString(layout);
  }
}

TEST_F(Layouts, BlockedOnesPutNeighboursSideBySide) {
  for (int trial = 0; trial < 100; ++trial) {
    unsigned run = 1 << random() % 4, inner = random() % 2;
    Coordinates shape(2, pick({32, 96}));
    shape[inner] = 256;
    LayoutAttr layout =
        getBlockedLayout(&context, shape, inner, run, pickWarps());
    ASSERT_EQ(getThreadRun(layout, inner), run) << debugString(layout);
    for (unsigned lane : llvm::seq(warpSize))
      ASSERT_EQ(getHeld(layout, lane).front()[inner], lane * run);
  }
}

TEST_F(Layouts, PermutingMovesNothing) {
  for (int trial = 0; trial < 300; ++trial) {
    Coordinates shape = pickShape();
    unsigned warps = pickWarps(), thread = random() % (warps * warpSize);
    LayoutAttr layout = pickLayout(shape, warps);
    SmallVector<int32_t> order = pickOrder(shape.size());
    std::set<int64_t> expected;
    for (const Coordinates &element : getHeld(layout, thread))
      expected.insert(flatten(permute(shape, order), permute(element, order)));
    ASSERT_EQ(getHeldSet(permuteLayout(layout, order), thread), expected)
        << debugString(layout);
  }
}

TEST_F(Layouts, ReshapingMovesNothing) {
  int reshaped = 0;
  for (int trial = 0; trial < 300; ++trial) {
    Coordinates shape = pickShape();
    int64_t elements = ShapedType::getNumElements(shape);
    int64_t columns = std::gcd(elements, pick({1, 3}) << random() % 6);
    unsigned warps = pickWarps(), thread = random() % (warps * warpSize);
    LayoutAttr layout = pickLayout(shape, warps);
    LayoutAttr result = reshapeLayout(layout, {elements / columns, columns});
    ASSERT_TRUE(result || !llvm::isPowerOf2_64(elements));
    if (!result)
      continue;
    ++reshaped;
    ASSERT_EQ(getHeldSet(result, thread), getHeldSet(layout, thread))
        << debugString(layout) << " to " << debugString(result);
  }
  EXPECT_GT(reshaped, 100);
}

TEST_F(Layouts, ASliceHoldsWhatItsBroadcastNeeds) {
  for (int trial = 0; trial < 300; ++trial) {
    Coordinates shape = pickShape();
    unsigned warps = pickWarps(), thread = random() % (warps * warpSize);
    unsigned axis = random() % shape.size();
    LayoutAttr layout = pickLayout(shape, warps);
    shape[axis] = 1;
    std::set<int64_t> expected;
    for (Coordinates element : getHeld(layout, thread)) {
      element[axis] = 0;
      expected.insert(flatten(shape, element));
    }
    ASSERT_EQ(getHeldSet(sliceLayout(layout, shape), thread), expected)
        << debugString(layout);
  }
}

TEST_F(Layouts, ThePartsOfAReductionCoverTheAxisOnce) {
  for (int trial = 0; trial < 50; ++trial) {
    Coordinates shape = pickShape(512);
    unsigned warps = pickWarps(), axis = random() % shape.size();
    LayoutAttr layout = pickLayout(shape, warps);
    LayoutAttr partial = getPartialLayout(layout, axis);
    std::vector<std::set<int64_t>> parts(shape[axis]);
    for (unsigned thread : llvm::seq(warps * warpSize)) {
      int64_t part = getHeld(partial, thread).front()[axis];
      for (const Coordinates &element : getHeld(layout, thread))
        parts[element[axis]].insert(part);
    }
    std::set<int64_t> used;
    for (const std::set<int64_t> &ofElement : parts) {
      ASSERT_EQ(ofElement.size(), 1u) << debugString(layout);
      used.insert(*ofElement.begin());
    }
    ASSERT_EQ(int64_t(used.size()), partial.getShape()[axis]);
  }
}
