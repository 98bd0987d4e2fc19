// Times the work on a GPU's stream with a pair of events.

#include "bindings.h"
#include "driver/Device.h"
#include "interchange.h"

#include <memory>

using namespace smalti;
using rt::cu::driver;

namespace {

class Stopwatch {
public:
  explicit Stopwatch(int ordinal) {
    rt::Device &device = rt::Device::get(ordinal);
    context = device.getPrimaryContext();
    scratchBytes =
        2 * size_t(device.getAttribute(rt::cu::DeviceAttribute::L2CacheSize));
    rt::ContextScope scope(context);
    for (Event *event : {&begin, &end}) {
      rt::cu::Event created = nullptr;
      driver().cuEventCreate(&created, 0);
      event->reset(created);
    }
    driver().cuMemAlloc(&scratch, scratchBytes);
  }
  ~Stopwatch() { driver().cuMemFree.unchecked(scratch); }

  /// First fills a buffer. That empties the L2 cache, and keeps the GPU busy
  /// while the host queues the work, so the time of launching is left out.
  void start(nb::handle streamObject) {
    rt::cu::Stream stream = python::readStream(streamObject).value_or(nullptr);
    rt::ContextScope scope(context);
    for (unsigned char pass = 0; pass < 4; ++pass)
      driver().cuMemsetD8Async(scratch, pass, scratchBytes, stream);
    driver().cuEventRecord(begin.get(), stream);
  }

  /// Waits for the stream, and returns the microseconds since `start`.
  double stop(nb::handle streamObject) {
    rt::cu::Stream stream = python::readStream(streamObject).value_or(nullptr);
    rt::ContextScope scope(context);
    driver().cuEventRecord(end.get(), stream);
    nb::gil_scoped_release unlocked;
    driver().cuEventSynchronize(end.get());
    float milliseconds = 0;
    driver().cuEventElapsedTime(&milliseconds, begin.get(), end.get());
    return milliseconds * 1e3;
  }

private:
  struct DestroyEvent {
    void operator()(rt::cu::Event event) const {
      driver().cuEventDestroy.unchecked(event);
    }
  };
  using Event = std::unique_ptr<rt::cu::OpaqueEvent, DestroyEvent>;

  rt::cu::Context context = nullptr;
  Event begin, end;
  rt::cu::Address scratch = 0;
  size_t scratchBytes = 0;
};

} // namespace

void smalti::python::bindStopwatch(nb::module_ &module) {
  nb::class_<Stopwatch>(module, "Stopwatch")
      .def(nb::init<int>())
      .def("start", &Stopwatch::start, nb::arg("stream").none())
      .def("stop", &Stopwatch::stop, nb::arg("stream").none());
}
