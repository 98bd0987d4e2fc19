// Binds the base class of device arrays, and exports it through DLPack.

#include "device_array.h"
#include "memory/ArrayView.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

using namespace smalti;
using namespace smalti::python;

template <typename Class> static const Class *getIfInstance(nb::handle object) {
  static auto *const type =
      reinterpret_cast<PyTypeObject *>(nb::type<Class>().ptr());
  if (!PyObject_TypeCheck(object.ptr(), type) || !nb::inst_ready(object))
    return nullptr;
  return nb::inst_ptr<Class>(object);
}

const DeviceView *smalti::python::asDeviceView(nb::handle object) {
  return getIfInstance<DeviceView>(object);
}

const rt::Stream *smalti::python::asStream(nb::handle object) {
  return getIfInstance<rt::Stream>(object);
}

static void construct(DeviceView *self, uintptr_t data,
                      std::optional<int> device, bool readOnly, bool isRecord,
                      const nb::object &dtype, std::vector<int64_t> extents,
                      std::vector<int64_t> strides, uintptr_t stream) {
  new (self) DeviceView{data,
                        device.value_or(rt::ArrayView::Host),
                        readOnly,
                        isRecord,
                        nb::cast<uint32_t>(dtype.attr("itemsize")),
                        nb::cast<char>(dtype.attr("kind")),
                        dtype,
                        std::move(extents),
                        std::move(strides),
                        reinterpret_cast<void *>(stream)};
}

template <typename... Traits>
static nb::object exportAs(nb::handle owner, const DeviceView &view,
                           uint8_t code) {
  std::vector<size_t> shape(view.extents.begin(), view.extents.end());
  std::vector<int64_t> strides = view.strides;
  for (int64_t &stride : strides)
    stride /= view.elementBytes;
  bool onHost = view.device == rt::ArrayView::Host;
  return nb::ndarray<nb::array_api, Traits...>(
             reinterpret_cast<void *>(view.data), shape.size(), shape.data(),
             owner, strides.data(), {code, uint8_t(view.elementBytes * 8), 1},
             onHost ? nb::device::cpu::value : nb::device::cuda::value,
             onHost ? 0 : view.device)
      .cast(nb::rv_policy::reference);
}

/// Returns an object whose __dlpack__ gives the view, with DLPack's type
/// `code`.
static nb::object exportView(nb::handle self, uint8_t code) {
  const auto &view = nb::cast<const DeviceView &>(self);
  return view.readOnly ? exportAs<nb::ro>(self, view, code)
                       : exportAs<>(self, view, code);
}

void smalti::python::bindDeviceArray(nb::module_ &module) {
  nb::class_<DeviceView>(module, "DeviceView")
      .def("__init__", construct, nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg())
      .def("_export", exportView);
}
