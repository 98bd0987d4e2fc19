// Keeps the batch of retired resources.

#include "memory/Reclaim.h"

#include <atomic>
#include <map>
#include <utility>
#include <vector>

using namespace smalti::rt;
using cu::driver;

static constexpr size_t MaxBatchCount = 64;
static constexpr size_t MaxBatchBytes = size_t(256) << 20;

namespace {
struct Batch {
  std::map<cu::Context, std::vector<Release>> releases;
  size_t count = 0;
  size_t bytes = 0;
};
} // namespace

static std::mutex batchMutex;
static std::atomic<int> pauses;

/// Never destroyed: buffers may be retired while the process ends.
static Batch &getBatch() {
  static auto *const batch = new Batch;
  return *batch;
}

/// The calls fail if the process is ending and the driver has gone first, or
/// after a kernel's fault, which the next checked call reports.
static void run(cu::Context context, const std::vector<Release> &releases,
                bool wait) {
  if (driver().cuCtxPushCurrent.unchecked(context) != 0)
    return;
  if (wait)
    driver().cuCtxSynchronize.unchecked();
  for (const Release &release : releases)
    release();
  driver().cuCtxPopCurrent.unchecked(&context);
}

/// Returns whether the batch is now large enough to free.
static bool add(Device &device, size_t bytes, Release release) {
  std::scoped_lock lock(batchMutex);
  Batch &batch = getBatch();
  batch.releases[device.getPrimaryContext()].push_back(std::move(release));
  batch.bytes += bytes;
  return ++batch.count >= MaxBatchCount || batch.bytes >= MaxBatchBytes;
}

void smalti::rt::retireMemory(Device &device, size_t bytes, Release release) {
  if (add(device, bytes, std::move(release)))
    reclaim();
}

void smalti::rt::retireHandle(Device &device, Release release) {
  if (pauses > 0)
    add(device, 0, std::move(release));
  else
    run(device.getPrimaryContext(), {std::move(release)}, /*wait=*/false);
}

bool smalti::rt::reclaim() {
  if (pauses > 0)
    return false;
  std::unique_lock lock(batchMutex);
  Batch batch = std::exchange(getBatch(), {});
  lock.unlock();
  for (const auto &[context, releases] : batch.releases)
    run(context, releases, /*wait=*/true);
  return batch.count > 0;
}

void smalti::rt::pauseReclaiming() { ++pauses; }
void smalti::rt::resumeReclaiming() { --pauses; }
