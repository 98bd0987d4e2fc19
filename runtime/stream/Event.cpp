// Records, awaits and times events.

#include "stream/Event.h"
#include "memory/Reclaim.h"

using namespace smalti::rt;
using cu::driver;

static constexpr unsigned DisableTiming = 2;

Event::Event(Device *device, bool timing) : device(device), timing(timing) {
  if (!device)
    return;
  ContextScope scope(*device);
  driver().cuEventCreate(&handle, timing ? 0 : DisableTiming);
}

Event::~Event() {
  if (device)
    retireHandle(*device, [event = handle] {
      driver().cuEventDestroy.unchecked(event);
    });
}

void Event::record(const Stream &stream) {
  if (device) {
    ContextScope scope(*device);
    driver().cuEventRecord(handle, stream.getHandle());
  }
  recorded = std::chrono::steady_clock::now();
}

void Event::holdUp(const Stream &stream) const {
  if (!device || !stream.getDevice())
    return;
  ContextScope scope(*stream.getDevice());
  driver().cuStreamWaitEvent(stream.getHandle(), handle, 0);
}

void Event::synchronize() const {
  if (!device)
    return;
  ContextScope scope(*device);
  driver().cuEventSynchronize(handle);
}

bool Event::isDone() const {
  if (!device)
    return true;
  ContextScope scope(*device);
  return driver().cuEventQuery.isReady(handle);
}

float Event::getMillisecondsUntil(const Event &end) const {
  if (!timing || !end.timing)
    throw std::runtime_error("an event that was made without timing has no "
                             "time; make both with timing=True");
  if (device) {
    ContextScope scope(*device);
    float milliseconds = 0;
    driver().cuEventElapsedTime(&milliseconds, handle, end.handle);
    return milliseconds;
  }
  if (!recorded || !end.recorded)
    throw std::runtime_error("an event has no time until it is recorded");
  return std::chrono::duration<float, std::milli>(*end.recorded - *recorded)
      .count();
}
