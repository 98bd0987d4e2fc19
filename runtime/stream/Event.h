// A point in a stream's work. On the emulator it is a reading of the clock.

#ifndef SMALTI_RUNTIME_STREAM_EVENT_H
#define SMALTI_RUNTIME_STREAM_EVENT_H

#include "stream/Stream.h"

#include <chrono>
#include <optional>

namespace smalti::rt {

class Event {
public:
  Event(Device *device, bool timing);
  Event(const Event &) = delete;
  Event &operator=(const Event &) = delete;
  ~Event();

  cu::Event getHandle() const { return handle; }

  void record(const Stream &stream);
  /// Makes the later work of `stream` wait for this event.
  void holdUp(const Stream &stream) const;
  void synchronize() const;
  bool isDone() const;
  /// Both events must have timing, and be recorded and done.
  float getMillisecondsUntil(const Event &end) const;

private:
  Device *device;
  cu::Event handle = nullptr;
  bool timing;
  std::optional<std::chrono::steady_clock::time_point> recorded;
};

} // namespace smalti::rt

#endif // SMALTI_RUNTIME_STREAM_EVENT_H
