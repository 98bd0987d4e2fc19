// Launches a kernel: reads the arguments, finds their variant and starts it.
// The GIL guards the variants, and Python is called only for a missing one.

#include "arguments.h"
#include "memory/Staging.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <unordered_map>

using namespace smalti;
using namespace smalti::python;
using rt::ArrayView;

namespace {

/// What is compiled for one set of facts on one device.
struct Variant {
  /// For each array, whether the kernel writes it.
  std::vector<char> written;
  /// The code for arguments that do not overlap, and for those that do.
  const rt::Kernel *kernels[2] = {};
};

struct KeyHash : std::hash<std::string_view> {
  using is_transparent = void;
};

struct Dispatcher {
  Signature signature;
  std::unordered_map<std::string, Variant, KeyHash, std::equal_to<>> variants;
  /// The owners of the variants' kernels.
  std::vector<nb::object> loaded;
};

} // namespace

/// Whether launches go to a GPU. Python decides at the first.
static std::optional<bool> usesGpu;

static int64_t readGridExtent(nb::handle value) {
  int64_t extent = 0;
  if (PyIndex_Check(value.ptr()) && nb::try_cast(value, extent))
    return extent;
  nb::str message = nb::str("{!r} cannot be an extent of a grid").format(value);
  throw PyLong_Check(value.ptr()) ? nb::value_error(message.c_str())
                                  : nb::type_error(message.c_str());
}

static bool isSequence(nb::handle value) {
  return PyTuple_Check(value.ptr()) || PyList_Check(value.ptr());
}

static rt::Grid readGrid(nb::handle value) {
  rt::Grid grid = {1, 1, 1};
  if (isSequence(value)) {
    nb::tuple extents(value);
    if (extents.empty() || extents.size() > grid.size())
      throw nb::value_error(nb::str("a grid has 1, 2 or 3 extents; got {!r}")
                                .format(value)
                                .c_str());
    for (size_t axis = 0; axis < extents.size(); ++axis)
      grid[axis] = readGridExtent(PyTuple_GET_ITEM(extents.ptr(), axis));
  } else {
    grid[0] = readGridExtent(value);
  }
  rt::checkGrid(grid);
  return grid;
}

static nb::tuple readValues(nb::handle values) {
  if (!isSequence(values))
    throw nb::type_error(
        nb::str("a kernel's arguments come as a tuple, such as (x,); got a "
                "value of type {}")
            .format(nb::inst_name(values))
            .c_str());
  return nb::tuple(values);
}

/// Returns the ordinal of the GPU to launch on, or Host for the emulator.
static int chooseDevice(const Signature &signature,
                        const Arguments &arguments) {
  if (!usesGpu)
    usesGpu = nb::cast<bool>(
        nb::module_::import_("smalti._target").attr("uses_gpu")());
  int chosen = ArrayView::Host;
  for (size_t index = 0; index < arguments.arrays.size(); ++index) {
    const ArrayView &array = arguments.arrays[index];
    if (array.device == ArrayView::Host || array.isEmpty())
      continue;
    auto refuse = [&](const std::string &cause) {
      throw nb::value_error(
          (signature.blame(arguments.positions[index]) + cause).c_str());
    };
    if (!*usesGpu)
      refuse("the array is on a GPU, but kernels are running on the emulator; "
             "pass a NumPy array or set SMALTI_DEVICE=cuda");
    int device = array.device == ArrayView::UnknownGpu
                     ? rt::Device::getOrdinalOf(array.begin)
                     : array.device;
    if (chosen != ArrayView::Host && device != chosen)
      refuse("the array is on GPU " + std::to_string(device) +
             ", but an earlier one is on GPU " + std::to_string(chosen));
    chosen = device;
  }
  if (chosen == ArrayView::Host && *usesGpu)
    return rt::Device::getCurrentOrdinal();
  return chosen;
}

/// Returns the facts, and the positions of the arrays that overlap.
static nb::tuple describe(const Dispatcher &dispatcher, nb::handle values) {
  nb::list facts, overlapping;
  Arguments arguments(dispatcher.signature, readValues(values), nullptr,
                      &facts);
  for (size_t index = 0; index < arguments.arrays.size(); ++index)
    if (arguments.isOverlapping(arguments.arrays[index]))
      overlapping.append(arguments.positions[index]);
  return nb::make_tuple(nb::tuple(facts), overlapping);
}

/// Marks the arrays that are written, and returns the place of their kernel.
static const rt::Kernel *&select(Variant &variant, const Signature &signature,
                                 Arguments &arguments) {
  bool overlap = false;
  for (size_t index = 0; index < arguments.arrays.size(); ++index) {
    ArrayView &array = arguments.arrays[index];
    array.written = variant.written[index];
    if (array.written && array.readOnly)
      throw nb::value_error((signature.blame(arguments.positions[index]) +
                             "the kernel writes this array, which is read-only")
                                .c_str());
    overlap |= array.written && arguments.isOverlapping(array);
  }
  return variant.kernels[overlap];
}

static const rt::Kernel &findKernel(nb::handle self, Dispatcher &dispatcher,
                                    const nb::tuple &values,
                                    Arguments &arguments, int device) {
  arguments.key.push_back(char(device));
  std::string_view key(arguments.key.data(), arguments.key.size());
  if (auto found = dispatcher.variants.find(key);
      found != dispatcher.variants.end())
    if (const rt::Kernel *kernel =
            select(found->second, dispatcher.signature, arguments))
      return *kernel;

  // Other threads run meanwhile, and may load the same variant.
  nb::object result = self.attr("_load")(
      values, device == ArrayView::Host ? nb::none() : nb::cast(device));
  auto written = nb::cast<std::vector<uint32_t>>(result[1]);
  Variant fresh;
  for (uint32_t position : arguments.positions)
    fresh.written.push_back(std::ranges::count(written, position) != 0);
  Variant &variant =
      dispatcher.variants.emplace(key, std::move(fresh)).first->second;
  const rt::Kernel *&kernel = select(variant, dispatcher.signature, arguments);
  kernel = nb::cast<const rt::Kernel *>(result[0]);
  dispatcher.loaded.emplace_back(result[0]);
  return *kernel;
}

static void launch(nb::handle stream, nb::handle grid, nb::handle self,
                   nb::handle args) {
  Dispatcher *dispatcher = nullptr;
  if (!nb::try_cast(self, dispatcher, false) || !dispatcher)
    throw nb::type_error(
        nb::str("launch takes (stream, grid, kernel, args), and {!r} is not a "
                "kernel; a function becomes one by its decorator")
            .format(self)
            .c_str());
  rt::Launch launch = {.grid = readGrid(grid)};
  nb::tuple values = readValues(args);
  Arguments arguments(dispatcher->signature, values, readStream(stream));
  int device = chooseDevice(dispatcher->signature, arguments);
  const rt::Kernel &kernel =
      findKernel(self, *dispatcher, values, arguments, device);

  launch.stream = arguments.stream.value_or(nullptr);
  launch.arguments = arguments.slots;
  launch.arrays = arguments.arrays;
  auto needsCopy = [](const ArrayView &array) {
    return array.device == ArrayView::Host && !array.isEmpty();
  };
  nb::gil_scoped_release unlocked;
  if (device != ArrayView::Host &&
      std::ranges::any_of(launch.arrays, needsCopy))
    rt::launchStaged(kernel, rt::Device::get(device), launch);
  else
    kernel.launch(launch);
}

static void
construct(Dispatcher *self, std::string name,
          const std::vector<std::tuple<std::string, bool, bool>> &parameters,
          nb::tuple constantTypes) {
  Signature signature = {std::move(name), {}, std::move(constantTypes)};
  for (const auto &[parameter, constant, wide] : parameters)
    signature.parameters.push_back({parameter, constant, wide});
  new (self) Dispatcher{std::move(signature)};
}

void smalti::python::bindDispatcher(nb::module_ &module) {
  nb::class_<Dispatcher>(module, "Dispatcher")
      .def("__init__", construct)
      .def("_describe", describe, nb::arg("args").none());
  module.def("forget_device", [] { usesGpu.reset(); });
  module.def(
      "launch", launch, nb::arg("stream").none(), nb::arg("grid").none(),
      nb::arg("kernel").none(), nb::arg("args").none(),
      R"(Queues `kernel` on `stream`, with one block for each point of `grid`.

`grid` has one to three extents, and `args` is the tuple of the kernel's
arguments. The first launch with each kind of arguments compiles the kernel.)");
}
