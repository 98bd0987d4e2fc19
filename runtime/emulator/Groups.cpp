// The ops by which threads that may have diverged or exited work together:
// collectives of some lanes of a warp, and barriers of whole blocks and grids.

#include "Machine.h"
#include "Ops.h"

#include <bit>

using namespace smalti::emu;

/// How many turns `activeMask` gives other lanes to catch up.
static constexpr unsigned turnsToConverge = 64;

template <typename Visit> static void forEachLane(uint32_t lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1)
    visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

namespace {
/// One lane's part in a collective of the lanes in `mask`.
struct Part {
  /// Gives this lane's result, once all of `lanes` have come. Lanes are at the
  /// same collective if this and their masks are equal.
  uint32_t (*finish)(const Warp &, uint32_t lanes, const Part &mine);
  uint32_t mask;
  uint64_t value = 0;
  /// A shuffle's source lane, or the kind of a vote or a match.
  uint32_t detail = 0;
  uint32_t result = 0;
};
} // namespace

/// Ends the collective that `lane` waits in, if nobody is missing.
static void tryToFinish(Warp &warp, unsigned lane) {
  const Part &first = warp.getOperands<Part>(lane);
  uint32_t lanes = first.mask & warp.live;
  if (lanes & ~warp.meeting)
    return;
  bool agree = true;
  forEachLane(lanes, [&](unsigned other) {
    const Part &part = warp.getOperands<Part>(other);
    agree &= part.finish == first.finish && part.mask == first.mask;
  });
  if (!agree)
    return;
  forEachLane(lanes, [&](unsigned other) {
    Part &part = warp.getOperands<Part>(other);
    part.result = part.finish(warp, lanes, part);
    wake(warp.lanes[other]);
  });
  warp.meeting &= ~lanes;
}

static uint32_t meet(Site at, Part part) {
  Thread &thread = enter(at);
  Warp &warp = *thread.inWarp;
  uint32_t self = 1u << thread.getLane();
  if (!(part.mask & self))
    fault(thread, "lane %u is not in its own mask, %#010x", thread.getLane(),
          part.mask);
  warp.operands[thread.getLane()] = &part;
  warp.meeting |= self;
  tryToFinish(warp, thread.getLane());
  if (warp.meeting & self)
    thread.inBlock->inCluster.wait(WaitKind::Lanes, part.mask);
  return part.result;
}

static uint32_t findEqual(const Warp &warp, uint32_t lanes, uint64_t value) {
  uint32_t equal = 0;
  forEachLane(lanes, [&](unsigned lane) {
    equal |= uint32_t{warp.getOperands<Part>(lane).value == value} << lane;
  });
  return equal;
}

void ops::syncLanes(Site at, uint32_t mask) {
  meet(at, {[](const Warp &, uint32_t, const Part &) { return 0u; }, mask});
}

uint32_t ops::shuffleLanes(Site at, ShuffleKind kind, uint32_t value,
                           uint32_t lane, uint32_t mask) {
  auto read = [](const Warp &warp, uint32_t lanes, const Part &mine) {
    if (!(lanes >> mine.detail & 1))
      return ~0u;
    return static_cast<uint32_t>(warp.getOperands<Part>(mine.detail).value);
  };
  return meet(at, {read, mask, value, findSourceLane(kind, lane)});
}

static uint32_t countVotes(const Warp &warp, uint32_t lanes, const Part &mine) {
  uint32_t ayes = findEqual(warp, lanes, 1);
  // In the order of VoteKind.
  const uint32_t results[] = {ayes == lanes, ayes != 0,
                              ayes == lanes || ayes == 0, ayes};
  return results[mine.detail];
}

uint32_t ops::vote(Site at, VoteKind kind, uint32_t mask, uint32_t holds) {
  return meet(at, {countVotes, mask, holds, static_cast<uint32_t>(kind)});
}

uint32_t ops::match(Site at, uint32_t all, uint32_t mask, uint64_t value) {
  auto compare = [](const Warp &warp, uint32_t lanes, const Part &mine) {
    uint32_t equal = findEqual(warp, lanes, mine.value);
    return mine.detail && equal != lanes ? 0 : equal;
  };
  return meet(at, {compare, mask, value, all});
}

namespace {
struct Convergence {
  uint32_t op;
  uint32_t lanes = 0;
};
} // namespace

/// Lets the lanes at the earliest op go on, since the hardware too would bring
/// them up to those that are ahead.
static void releaseEarliest(Warp &warp) {
  uint32_t earliest = absent, lanes = 0;
  forEachLane(warp.converging, [&](unsigned lane) {
    uint32_t op = warp.getOperands<Convergence>(lane).op;
    if (op < earliest)
      std::tie(earliest, lanes) = std::pair(op, 0);
    lanes |= uint32_t{op == earliest} << lane;
  });
  forEachLane(lanes, [&](unsigned lane) {
    warp.getOperands<Convergence>(lane).lanes = lanes;
  });
  warp.converging &= ~lanes;
}

uint32_t ops::activeMask(Site at, uint32_t op) {
  Thread &thread = enter(at);
  Warp &warp = *thread.inWarp;
  Convergence mine = {op};
  warp.operands[thread.getLane()] = &mine;
  warp.converging |= 1u << thread.getLane();
  for (unsigned turn = 0; !mine.lanes; ++turn) {
    if (turn >= turnsToConverge ||
        !((warp.ready | warp.yielded) & ~warp.converging))
      releaseEarliest(warp);
    if (!mine.lanes)
      thread.inBlock->inCluster.yield();
  }
  return mine.lanes;
}

static void tryToRelease(Block &block) {
  BlockBarrier &barrier = block.barrier;
  if (barrier.arrived == 0 || barrier.arrived != block.liveThreads)
    return;
  barrier.lastArrived = std::exchange(barrier.arrived, 0);
  barrier.lastCount = std::exchange(barrier.count, 0);
  // As yielded lanes, so that priority picks who goes on, not order of arrival.
  for (Warp &warp : block.warps)
    warp.yielded = warp.live;
}

uint32_t ops::syncThreads(Site at, BarrierReduction kind, uint32_t holds) {
  Block &block = *enter(at).inBlock;
  BlockBarrier &barrier = block.barrier;
  ++barrier.arrived;
  barrier.count += holds;
  tryToRelease(block);
  block.inCluster.wait(WaitKind::BlockBarrier);
  // In the order of BarrierReduction.
  const uint32_t results[] = {barrier.lastCount,
                              barrier.lastCount == barrier.lastArrived,
                              barrier.lastCount != 0};
  return results[static_cast<uint32_t>(kind)];
}

void ops::gridSync(Site at) {
  Thread &thread = enter(at);
  Cluster &owner = thread.inBlock->inCluster;
  if (!getConfig(thread).cooperative)
    fault(thread, "waiting for the whole grid needs a cooperative launch");
  syncThreads(at, BarrierReduction::Count, 0);
  if (thread.index == 0) {
    auto [x, y, z] = getConfig(thread).grid;
    uint64_t blocks = uint64_t{x} * y * z;
    std::atomic<uint64_t> &arrivals = owner.inGrid.arrivals;
    uint64_t awaited = (arrivals++ / blocks + 1) * blocks;
    owner.progressed = true;
    while (arrivals < awaited)
      owner.poll(&arrivals, /*changed=*/false);
  }
  syncThreads(at, BarrierReduction::Count, 0);
}

void ops::pause(Site at) {
  Thread &thread = enter(at);
  thread.inBlock->inCluster.poll(&thread, /*changed=*/false);
}

void smalti::emu::leaveGroups(Thread &thread) {
  Warp &warp = *thread.inWarp;
  forEachLane(warp.meeting, [&](unsigned lane) {
    if (warp.meeting >> lane & 1)
      tryToFinish(warp, lane);
  });
  tryToRelease(*thread.inBlock);
}
