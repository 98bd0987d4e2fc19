// Plans of layout conversions: that they can be carried out, and at what cost.

#include "smalti/Dialect/Sched/ConversionPlan.h"
#include "LayoutTesting.h"
#include "smalti/Dialect/Sched/MmaLayouts.h"

#include <set>

using namespace mlir;
using namespace smalti::sched;

using ConversionPlans = LayoutTest;

/// Whether each `group` of neighbouring threads has in `from` all that it needs
/// for `to`.
static bool staysWithin(unsigned group, LayoutAttr from, LayoutAttr to,
                        unsigned numWarps) {
  for (unsigned first = 0; first < numWarps * warpSize; first += group) {
    std::set<int64_t> has, needs;
    for (unsigned thread : llvm::seq(first, first + group))
      for (auto [layout, set] : {std::pair(from, &has), std::pair(to, &needs)})
        for (const Coordinates &element : getHeld(layout, thread))
          set->insert(flatten(layout.getShape(), element));
    if (!std::ranges::includes(has, needs))
      return false;
  }
  return true;
}

/// The most words that one bank must serve at once when the first warp accesses
/// `scratch` in the widest vectors that `layout` allows.
static size_t countBankTurns(LayoutAttr layout, LayoutAttr scratch,
                             unsigned elementBytes) {
  SharedMap map(scratch);
  std::vector<int64_t> starts;
  for (unsigned lane : llvm::seq(warpSize))
    starts.push_back(map.getOffset(getHeld(layout, lane).front()) *
                     elementBytes);
  std::set<int64_t> own;
  for (const Coordinates &element : getHeld(layout, 0))
    own.insert(map.getOffset(element) * elementBytes);
  unsigned bytes = elementBytes;
  while (bytes < vectorBytes && own.contains(bytes) &&
         llvm::none_of(starts, [&](int64_t start) { return start & bytes; }))
    bytes *= 2;

  // The lanes go in as many phases as it takes to move 128 bytes in each.
  unsigned together = bankRowBytes / std::max(bytes, 4u);
  std::map<std::pair<unsigned, int64_t>, std::set<int64_t>> words;
  size_t most = 0;
  for (auto [lane, start] : llvm::enumerate(starts)) {
    std::set<int64_t> &inBank =
        words[{lane / together, start % bankRowBytes / 4}];
    inBank.insert(start / 4);
    most = std::max(most, inBank.size());
  }
  return most;
}

TEST_F(ConversionPlans, StayWithinAThreadOrAWarpOnlyIfTheyCan) {
  std::map<ConversionPlan::Kind, int> counts;
  for (int trial = 0; trial < 200; ++trial) {
    Coordinates shape = pickShape(256);
    unsigned warps = pick({1, 1, 2, 12});
    LayoutAttr from = pickLayout(shape, warps), to = pickLayout(shape, warps);
    SCOPED_TRACE(debugString(from) + " to " + debugString(to));
    ConversionPlan::Kind kind = planConversion(from, to, 4).kind;
    ++counts[kind];
    EXPECT_EQ(kind == ConversionPlan::Rename, staysWithin(1, from, to, warps));
    EXPECT_TRUE(kind == ConversionPlan::Shared ||
                staysWithin(warpSize, from, to, warps));
    EXPECT_EQ(planConversion(from, from, 4).kind, ConversionPlan::Rename);
  }
  EXPECT_EQ(counts.size(), 3u);
}

TEST_F(ConversionPlans, GiveEachElementItsOwnScratch) {
  for (int trial = 0; trial < 100; ++trial) {
    Coordinates shape = pickShape(8192);
    unsigned warps = pickWarps(), bytes = pick({1, 2, 4, 8});
    ConversionPlan plan =
        planConversion(pickLayout(shape, warps), pickLayout(shape, warps),
                       bytes, /*fromOwners=*/true);
    ASSERT_EQ(plan.kind, ConversionPlan::Shared);
    ASSERT_TRUE(fillsItsBuffer(plan.scratch)) << debugString(plan.scratch);
    ASSERT_EQ(plan.scratchBytes << plan.roundBits,
              ShapedType::getNumElements(shape) * bytes);
  }
}

TEST_F(ConversionPlans, TakeLargeTilesInRoundsThatFit) {
  for (int trial = 0; trial < 50; ++trial) {
    Coordinates shape = {pick({256, 192}), 256};
    LayoutAttr from = pickLayout(shape, 8), to = pickLayout(shape, 8);
    ConversionPlan plan = planConversion(from, to, 4);
    SCOPED_TRACE(debugString(from) + " to " + debugString(to));
    ASSERT_LE(plan.scratchBytes, 64u << 10);
    // A round is the same registers in every thread that writes.
    for (uint32_t basis : plan.scratch.getOffsets().take_back(plan.roundBits))
      ASSERT_TRUE(llvm::is_contained(from.getRegisters(), basis));
  }
}

TEST_F(ConversionPlans, AvoidBankConflictsBetweenTheUsualLayouts) {
  int trips = 0;
  for (int trial = 0; trial < 30; ++trial) {
    Coordinates shape = {pick({64, 128, 192}), pick({64, 128})};
    unsigned warps = pick({4, 8}), bytes = pick({2, 4, 8});
    auto acc = RankedTensorType::get(shape, Float32Type::get(&context));
    LayoutAttr usual[] = {
        getBlockedLayout(&context, shape, 0, vectorBytes / bytes, warps),
        getBlockedLayout(&context, shape, 1, vectorBytes / bytes, warps),
        getBlockedLayout(&context, shape, 1, 1, warps),
        getAccumulatorLayout(MmaKind::Warp, acc, warps, false),
        getAccumulatorLayout(MmaKind::Warpgroup, acc, warps, true)};
    for (LayoutAttr from : usual) {
      for (LayoutAttr to : usual) {
        LayoutAttr scratch = planConversion(from, to, bytes).scratch;
        if (!scratch)
          continue;
        ++trips;
        for (LayoutAttr side : {from, to})
          ASSERT_LE(countBankTurns(side, scratch, bytes), 1u)
              << bytes << "-byte elements from " << debugString(from) << " to "
              << debugString(to) << " through " << debugString(scratch);
      }
    }
  }
  EXPECT_GT(trips, 300);
}

TEST_F(ConversionPlans, ATranspositionNeedsItsSwizzle) {
  LayoutAttr columns = getBlockedLayout(&context, {64, 64}, 0, 1, 4);
  EXPECT_EQ(countBankTurns(columns,
                           getRowMajorBuffer(getTile({64, 64}, 4)).getLayout(),
                           4),
            32u);
}
