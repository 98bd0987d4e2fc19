// What a launch reads of Smalti's own arrays and streams, without calling
// Python.

#ifndef SMALTI_PYTHON_DEVICE_ARRAY_H
#define SMALTI_PYTHON_DEVICE_ARRAY_H

#include "bindings.h"
#include "stream/Stream.h"

#include <vector>

namespace smalti::python {

/// The base class of device arrays and records. It never changes.
struct DeviceView {
  uintptr_t data;
  /// A GPU's ordinal, or ArrayView::Host on the emulator.
  int device;
  bool readOnly;
  /// It has rank 0, and kernels take it as a record and not as an array.
  bool isRecord;
  uint32_t elementBytes;
  /// NumPy's letter for the kind of element.
  char kind;
  /// NumPy's dtype. Equal dtypes are one object, which lives for ever.
  nb::object dtype;
  std::vector<int64_t> extents;
  /// In bytes.
  std::vector<int64_t> strides;
  /// The stream that it is bound to, or null.
  void *stream;
};

/// These return null for an object of any other class.
const DeviceView *asDeviceView(nb::handle object);
const rt::Stream *asStream(nb::handle object);

} // namespace smalti::python

#endif // SMALTI_PYTHON_DEVICE_ARRAY_H
