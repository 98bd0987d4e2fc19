// Binds the runtime's streams, events, buffers and contexts. Whatever may wait
// for the GPU lets go of the GIL, which a stream's callback may need.

#include "bindings.h"
#include "memory/Buffer.h"
#include "stream/Event.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <cstring>

using namespace smalti;
using rt::cu::driver;

/// A GPU's ordinal, or nothing for the emulator.
using Ordinal = std::optional<int>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

static rt::Device *getDevice(Ordinal ordinal) {
  return ordinal ? &rt::Device::get(*ordinal) : nullptr;
}

static uintptr_t toInteger(const void *handle) {
  return reinterpret_cast<uintptr_t>(handle);
}

static void bindError(nb::module_ &module) {
  nb::object type = nb::steal(PyErr_NewExceptionWithDoc(
      "smalti.cuda.CudaAPIError",
      "A call to the NVIDIA driver failed; `code` is its CUresult.",
      PyExc_RuntimeError, nullptr));
  module.attr("CudaAPIError") = type;
  nb::register_exception_translator(
      [](const std::exception_ptr &thrown, void *payload) {
        try {
          std::rethrow_exception(thrown);
        } catch (const rt::cu::DriverError &error) {
          nb::handle errorType = static_cast<PyObject *>(payload);
          nb::object instance = errorType(error.what());
          instance.attr("code") = error.code;
          PyErr_SetObject(errorType.ptr(), instance.ptr());
        }
      },
      type.ptr());
}

static void addCallback(const rt::Stream &stream, nb::callable callable) {
  nb::handle callback = callable.release();
  nb::gil_scoped_release unlocked;
  stream.addCallback([callback](rt::cu::Result status) {
    if (!nb::is_alive())
      return;
    nb::gil_scoped_acquire locked;
    try {
      nb::steal(callback)(status);
    } catch (nb::python_error &error) {
      error.discard_as_unraisable("a stream's callback");
    }
  });
}

static void bindStreams(nb::module_ &module) {
  using rt::Event;
  using rt::Stream;
  nb::class_<Stream>(module, "Stream")
      .def(
          "__init__",
          [](Stream *self, Ordinal ordinal, std::optional<uintptr_t> handle) {
            if (handle)
              new (self) Stream(getDevice(ordinal),
                                reinterpret_cast<rt::cu::Stream>(*handle));
            else
              new (self) Stream(getDevice(ordinal));
          },
          nb::arg().none(), nb::arg().none())
      .def_prop_ro(
          "_handle",
          [](const Stream &self) { return toInteger(self.getHandle()); })
      .def("_synchronize", &Stream::synchronize, Unlocked())
      .def("_is_done", &Stream::isDone)
      .def("_copy", &Stream::copy, Unlocked())
      .def("_fill", &Stream::fill, Unlocked())
      .def("_add_callback", addCallback);

  nb::class_<Event>(module, "Event")
      .def(
          "__init__",
          [](Event *self, Ordinal ordinal, bool timing) {
            new (self) Event(getDevice(ordinal), timing);
          },
          nb::arg().none(), nb::arg())
      .def_prop_ro(
          "handle",
          [](const Event &self) { return toInteger(self.getHandle()); })
      .def("_record", &Event::record, Unlocked())
      .def("_hold_up", &Event::holdUp, Unlocked())
      .def("_synchronize", &Event::synchronize, Unlocked())
      .def("_is_done", &Event::isDone)
      .def("_milliseconds_until", &Event::getMillisecondsUntil);
}

namespace {
/// A buffer whose end, which may wait for the GPU, does not hold the GIL.
struct OwnedBuffer {
  explicit OwnedBuffer(rt::Buffer buffer) : buffer(std::move(buffer)) {}
  ~OwnedBuffer() {
    nb::gil_scoped_release unlocked;
    rt::Buffer ending = std::move(buffer);
  }
  rt::Buffer buffer;
};
} // namespace

template <typename... Arguments>
static void defineMaker(nb::class_<OwnedBuffer> &type, const char *name,
                        rt::Buffer (*make)(rt::Device *, Arguments...)) {
  type.def_static(name, [make](Ordinal ordinal, Arguments... arguments) {
    nb::gil_scoped_release unlocked;
    return new OwnedBuffer(make(getDevice(ordinal), arguments...));
  });
}

static void bindBuffers(nb::module_ &module) {
  using rt::Buffer;
  nb::class_<OwnedBuffer> type(module, "Buffer");
  defineMaker(type, "on_device", Buffer::allocateOnDevice);
  defineMaker(type, "pinned", Buffer::allocatePinned);
  defineMaker(type, "managed", Buffer::allocateManaged);
  defineMaker(
      type, "registered", +[](rt::Device *device, uintptr_t host, size_t size) {
        return Buffer::registerHost(device, reinterpret_cast<void *>(host),
                                    size);
      });
  type.def_static("imported", [](Ordinal ordinal, const nb::bytes &bytes) {
    rt::cu::IpcMemoryHandle handle = {};
    if (bytes.size() != sizeof(handle))
      throw nb::value_error("a handle of shared memory has 64 bytes");
    std::memcpy(handle.bytes, bytes.data(), sizeof(handle));
    nb::gil_scoped_release unlocked;
    return new OwnedBuffer(Buffer::import(getDevice(ordinal), handle));
  });
  type.def_prop_ro("address", [](const OwnedBuffer &self) {
    return self.buffer.getAddress();
  });
  type.def(
      "release", [](OwnedBuffer &self) { self.buffer.release(); }, Unlocked());

  module.def("export_memory", [](Ordinal ordinal, rt::cu::Address address) {
    auto [handle, offset] = rt::exportMemory(getDevice(ordinal), address);
    return std::pair(nb::bytes(handle.bytes, sizeof(handle)), offset);
  });
  module.def("is_emulated_memory", rt::isEmulatedMemory);
  module.def("pause_reclaiming", rt::pauseReclaiming);
  module.def("resume_reclaiming", rt::resumeReclaiming);
  module.def("reclaim", [] { rt::reclaim(); }, Unlocked());
}

static void bindContexts(nb::module_ &module) {
  using rt::Device;
  module.def("device_of", Device::getOrdinalOf);
  module.def("device_attribute", [](int ordinal, int attribute) {
    return Device::get(ordinal).getAttribute(
        rt::cu::DeviceAttribute(attribute));
  });
  module.def("device_uuid", [](int ordinal) {
    auto uuid = Device::get(ordinal).getUuid();
    return nb::bytes(uuid.data(), uuid.size());
  });
  module.def("primary_context", [](int ordinal) {
    return toInteger(Device::get(ordinal).getPrimaryContext());
  });
  module.def("get_context", [] {
    rt::cu::Context context = nullptr;
    driver().cuCtxGetCurrent(&context);
    return toInteger(context);
  });
  module.def("set_context", [](uintptr_t context) {
    driver().cuCtxSetCurrent(reinterpret_cast<rt::cu::Context>(context));
  });
  module.def(
      "synchronize",
      [](int ordinal) {
        rt::ContextScope scope(Device::get(ordinal));
        driver().cuCtxSynchronize();
      },
      Unlocked());
  module.def("memory_info", [](int ordinal) {
    rt::ContextScope scope(Device::get(ordinal));
    std::pair<size_t, size_t> freeAndTotal;
    driver().cuMemGetInfo(&freeAndTotal.first, &freeAndTotal.second);
    return freeAndTotal;
  });
  module.def("set_profiling", [](int ordinal, bool on) {
    rt::ContextScope scope(Device::get(ordinal));
    (on ? driver().cuProfilerStart : driver().cuProfilerStop)();
  });
}

void smalti::python::bindResources(nb::module_ &module) {
  bindError(module);
  bindStreams(module);
  bindBuffers(module);
  bindContexts(module);
}
