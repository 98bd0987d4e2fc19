// A queue of work. A null device means the emulator, which does all work as it
// is queued.

#ifndef SMALTI_RUNTIME_STREAM_STREAM_H
#define SMALTI_RUNTIME_STREAM_STREAM_H

#include "driver/Device.h"

#include <functional>

namespace smalti::rt {

class Stream {
public:
  /// Creates a stream that is ordered with the legacy default stream.
  explicit Stream(Device *device);
  /// Uses a default stream or another library's, without owning it.
  Stream(Device *device, cu::Stream handle) : device(device), handle(handle) {}
  Stream(const Stream &) = delete;
  Stream &operator=(const Stream &) = delete;
  ~Stream();

  Device *getDevice() const { return device; }
  cu::Stream getHandle() const { return handle; }

  void synchronize() const;
  bool isDone() const;

  /// Queues a copy between any two kinds of memory, the host's included.
  void copy(cu::Address to, cu::Address from, size_t bytes) const;
  void fill(cu::Address to, uint8_t value, size_t bytes) const;

  /// Calls `callback` with the stream's status when the work before it is done.
  /// It holds up later work, and must neither call the driver nor throw.
  void addCallback(std::function<void(cu::Result)> callback) const;

private:
  Device *device;
  cu::Stream handle = nullptr;
  bool owned = false;
};

} // namespace smalti::rt

#endif // SMALTI_RUNTIME_STREAM_STREAM_H
