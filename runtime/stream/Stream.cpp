// Queues copies and callbacks through the driver, or does them at once.

#include "stream/Stream.h"
#include "memory/Reclaim.h"

#include <atomic>
#include <cstring>
#include <memory>

using namespace smalti::rt;
using cu::driver;

Stream::Stream(Device *device) : device(device), owned(device != nullptr) {
  if (!device) {
    // The handles 0, 1 and 2 name the default streams.
    static std::atomic<uintptr_t> next = 3;
    handle = reinterpret_cast<cu::Stream>(next++);
    return;
  }
  ContextScope scope(*device);
  driver().cuStreamCreate(&handle, 0);
}

Stream::~Stream() {
  if (owned)
    retireHandle(*device, [stream = handle] {
      driver().cuStreamDestroy.unchecked(stream);
    });
}

void Stream::synchronize() const {
  if (!device)
    return;
  ContextScope scope(*device);
  driver().cuStreamSynchronize(handle);
}

bool Stream::isDone() const {
  if (!device)
    return true;
  ContextScope scope(*device);
  return driver().cuStreamQuery.isReady(handle);
}

void Stream::copy(cu::Address to, cu::Address from, size_t bytes) const {
  if (bytes == 0)
    return;
  if (!device) {
    std::memmove(reinterpret_cast<void *>(to),
                 reinterpret_cast<const void *>(from), bytes);
    return;
  }
  ContextScope scope(*device);
  driver().cuMemcpyAsync(to, from, bytes, handle);
}

void Stream::fill(cu::Address to, uint8_t value, size_t bytes) const {
  if (bytes == 0)
    return;
  if (!device) {
    std::memset(reinterpret_cast<void *>(to), value, bytes);
    return;
  }
  ContextScope scope(*device);
  driver().cuMemsetD8Async(to, value, bytes, handle);
}

using Callback = std::function<void(cu::Result)>;

/// What a callback drops must not be freed from the driver's own thread.
static void runCallback(cu::Stream, cu::Result status, void *data) {
  pauseReclaiming();
  (*std::unique_ptr<Callback>(static_cast<Callback *>(data)))(status);
  resumeReclaiming();
}

void Stream::addCallback(Callback callback) const {
  if (!device) {
    callback(0);
    return;
  }
  ContextScope scope(*device);
  auto data = std::make_unique<Callback>(std::move(callback));
  driver().cuStreamAddCallback(handle, runCallback, data.get(), 0);
  [[maybe_unused]] Callback *nowTheDrivers = data.release();
}
