// Tests launches, the order in which threads run, and barriers.

#include "Harness.h"

#include <atomic>
#include <set>

using namespace smalti::emu;
using namespace smalti::emu::test;
using testing::AllOf;
using testing::HasSubstr;

static uint32_t update(AtomicKind kind, uint32_t &cell, uint32_t value,
                       uint32_t expected = 0) {
  return ops::atomic(line1, kind, Format::Integer, 4, &cell, value, expected,
                     1);
}

TEST(EmulatorLaunch, RunsEveryThreadOnce) {
  std::vector<int> visits(3 * 2 * 2 * 5 * 4 * 3);
  auto body = [&](uint32_t) {
    size_t index = 0;
    // The registers of positions come six before those of their extents.
    for (uint32_t axis = 0; axis < 6; ++axis)
      index = index * ops::specialRegister(Register(axis + 6)) +
              ops::specialRegister(Register(axis));
    ++visits[index];
  };
  EXPECT_EQ(run({.grid = {3, 2, 2}, .threads = {5, 4, 3}}, body), "");
  EXPECT_THAT(visits, testing::Each(1));
}

TEST(EmulatorLaunch, RefusesWhatAGpuWould) {
  auto body = [](uint32_t) {};
  EXPECT_THAT(run(oneBlock(1025), body), HasSubstr("1 to 1024 threads"));
  EXPECT_THAT(run({.grid = {1, 65536, 1}}, body), HasSubstr("a grid is"));
  EXPECT_THAT(run({.grid = {3, 1, 1}, .cluster = 2}, body),
              HasSubstr("divide the grid"));
  EXPECT_THAT(run({.sharedBytes = 232449}, body), HasSubstr("shared memory"));
  EXPECT_EQ(run({.grid = {0, 1, 1}}, body), "");
}

TEST(EmulatorSchedule, DependsOnlyOnTheSeed) {
  auto getOrder = [](uint64_t seed) {
    std::vector<uint32_t> order;
    run(oneBlock(128, seed), [&](uint32_t thread) {
      ops::barrier(line1, 0, 128);
      order.push_back(thread);
    });
    return order;
  };
  EXPECT_EQ(getOrder(1), getOrder(1));
  std::set<uint32_t> firstWarps;
  for (uint64_t seed = 0; seed < 32; ++seed)
    firstWarps.insert(getOrder(seed).front() / 32);
  EXPECT_EQ(firstWarps.size(), 4u);
}

TEST(EmulatorSchedule, ShowsAMissingBarrierUnderEverySeed) {
  for (bool synchronize : {false, true})
    for (uint64_t seed = 0; seed < 8; ++seed) {
      unsigned wrong = 0;
      run(oneBlock(64, seed), [&](uint32_t thread) {
        writeShared(4 * thread, thread);
        if (synchronize)
          ops::barrier(line1, 0, 64);
        else
          ops::warpSync(line1);
        wrong += readShared(4 * (thread ^ 32)) != (thread ^ 32);
      });
      EXPECT_EQ(wrong, synchronize ? 0u : 32u);
    }
}

TEST(EmulatorSchedule, LetsThreadsAndBlocksShareASpinLock) {
  uint32_t lock = 0, counter = 0;
  auto body = [&](uint32_t) {
    while (update(AtomicKind::Cas, lock, 1, 0))
      ;
    uint32_t seen = update(AtomicKind::Or, counter, 0);
    update(AtomicKind::Xchg, counter, seen + 1);
    update(AtomicKind::Xchg, lock, 0);
  };
  EXPECT_EQ(run({.grid = {6, 1, 1}, .threads = {40, 1, 1}}, body), "");
  EXPECT_EQ(counter, 240u);
}

TEST(EmulatorSchedule, LetsBlocksWaitForLaterBlocks) {
  uint32_t arrived = 0;
  auto body = [&](uint32_t thread) {
    if (thread == 0) {
      update(AtomicKind::Add, arrived, 1);
      while (update(AtomicKind::Add, arrived, 0) < 40)
        ;
    }
    ops::barrier(line1, 0, 64);
  };
  EXPECT_EQ(run({.grid = {40, 1, 1}, .threads = {64, 1, 1}}, body), "");
}

TEST(EmulatorSchedule, ReportsASpinThatNothingEnds) {
  uint32_t flag = 0;
  auto body = [&](uint32_t) {
    while (!*static_cast<uint32_t *>(ops::pollGlobal(line2, &flag, 4, 1)))
      ;
  };
  EXPECT_THAT(run({.grid = {3, 1, 1}}, body),
              AllOf(HasSubstr("k.py:2"), HasSubstr("spins on global memory")));
}

TEST(EmulatorBarrier, DeadlockSaysWhoWaitsForWhat) {
  auto body = [](uint32_t thread) {
    if (thread < 32)
      return ops::barrier(line1, 3, 64);
    ops::mbarrierInit(line1, shared(8), 2, thread == 32);
    ops::warpSync(line1);
    ops::mbarrierWait(line2, shared(8), 0);
  };
  EXPECT_EQ(run(oneBlock(64), body),
            "k.py:1: block (0, 0, 0), thread (0, 0, 0): deadlock: every thread "
            "waits\n"
            "  block (0, 0, 0), threads 0 to 31: for barrier 3, which 32 "
            "threads have reached, at k.py:1\n"
            "  block (0, 0, 0), threads 32 to 63: for parity 0 of the mbarrier "
            "at shared offset 8, which lacks 2 of 2 arrivals and 0 bytes, at "
            "k.py:2");
}

TEST(EmulatorBarrier, AnArrivalMayBeLeftAtExit) {
  EXPECT_EQ(run(oneBlock(64),
                [](uint32_t thread) {
                  if (thread < 32)
                    ops::barrierArrive(line1, 1, 64);
                }),
            "");
}

TEST(EmulatorBarrier, RefusesDivergence) {
  EXPECT_THAT(run(oneBlock(32),
                  [](uint32_t thread) { ops::barrier(line1, thread % 2, 32); }),
              HasSubstr("different barriers"));
  EXPECT_THAT(run(oneBlock(32),
                  [](uint32_t thread) {
                    thread ? ops::warpSync(line1) : ops::barrier(line2, 0, 32);
                  }),
              HasSubstr("the warp diverges"));
  EXPECT_THAT(run(oneBlock(64),
                  [](uint32_t thread) {
                    ops::barrier(line1, 0, thread < 32 ? 64 : 96);
                  }),
              HasSubstr("warps disagree"));
}

TEST(EmulatorBarrier, RegistersMustBeReleasedBeforeTheyAreTaken) {
  auto split = [](uint32_t producer) {
    return run(oneBlock(384), [&](uint32_t thread) {
      ops::setRegisters(line1, thread < 128 ? producer : 240, thread >= 128, 1);
    });
  };
  EXPECT_EQ(split(24), "");
  EXPECT_THAT(split(40), HasSubstr("to release registers"));
}

TEST(EmulatorMBarrier, ARemoteArrivalNeedsALiveInitializedBlock) {
  auto signal = [](bool syncBefore, bool syncAfter) {
    return runSeeds(clusterOfTwo(1), [&](uint32_t) {
      ops::mbarrierInit(line1, shared(0), 1, 1);
      if (syncBefore)
        ops::clusterBarrier(line1);
      ops::mbarrierArrive(line2, shared(0), 0, getRank() ^ 1, 1);
      if (syncAfter)
        ops::clusterBarrier(line1);
    });
  };
  EXPECT_EQ(signal(true, true), "");
  EXPECT_THAT(signal(false, true), HasSubstr("is not initialized"));
  EXPECT_THAT(signal(true, false), HasSubstr("which has exited"));
}

TEST(EmulatorMBarrier, NoticesBeingOverwritten) {
  EXPECT_THAT(run(oneBlock(1),
                  [](uint32_t) {
                    ops::mbarrierInit(line1, shared(0), 1, 1);
                    writeShared(4, 0);
                    ops::mbarrierWait(line1, shared(0), 1);
                  }),
              HasSubstr("has been overwritten"));
}
