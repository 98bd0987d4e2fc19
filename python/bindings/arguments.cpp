// Finds the launch facts of arrays, numbers and constants. Each argument adds a
// tag to the key, and then a run of bytes whose length its start decides.

#include "arguments.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

using namespace smalti;
using namespace smalti::python;

namespace {
/// smalti._facts.Stride.
enum Stride : uint8_t { Other, Unit, Aligned };
} // namespace

static constexpr unsigned MaxTupleDepth = 32;

static nb::object getFactsClass(const char *name) {
  return nb::module_::import_("smalti._facts").attr(name);
}

/// Turns a NumPy scalar into Python's, and leaves all else.
static nb::object unwrapScalar(nb::handle value) {
  for (PyTypeObject *type = Py_TYPE(value.ptr()); type; type = type->tp_base)
    if (std::strcmp(type->tp_name, "numpy.generic") == 0)
      return value.attr("item")();
  return nb::borrow(value);
}

static std::optional<int64_t> readInteger(nb::handle value) {
  int overflow = 0;
  int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  return overflow ? std::nullopt : std::optional(number);
}

/// Gives one number to all objects of equal type and value, and keeps them.
static int64_t getSerialNumber(nb::handle value) {
  static auto *const tables = new nb::dict;
  static int64_t count = 0;
  auto findOrAdd = [](nb::handle table, nb::handle key, const auto &make) {
    PyObject *found = PyDict_GetItemWithError(table.ptr(), key.ptr());
    if (!found && !PyErr_Occurred())
      found = PyDict_SetDefault(table.ptr(), key.ptr(), make().ptr());
    if (!found)
      throw nb::python_error();
    return nb::handle(found);
  };
  nb::handle table =
      findOrAdd(*tables, value.type(), [] { return nb::dict(); });
  return nb::cast<int64_t>(
      findOrAdd(table, value, [] { return nb::int_(count++); }));
}

[[noreturn]] static void refuseType(const char *expected, nb::handle value) {
  throw nb::type_error(nb::str("expected {}, but got a value of type {}")
                           .format(expected, nb::inst_name(value))
                           .c_str());
}

std::string Signature::blame(size_t position) const {
  return "argument '" + parameters[position].name + "' of kernel '" + name +
         "': ";
}

Arguments::Arguments(const Signature &signature, const nb::tuple &values,
                     std::optional<void *> stream, nb::list *facts)
    : stream(stream), signature(signature), facts(facts) {
  size_t count = signature.parameters.size();
  if (values.size() != count)
    throw nb::type_error(
        nb::str("kernel '{}' takes {} argument(s), but got {}")
            .format(signature.name.c_str(), count, values.size())
            .c_str());
  key.reserve(16 * count + 16);
  slots.reserve(8 * count);
  arrays.reserve(count);
  positions.reserve(count);
  for (uint32_t position = 0; position < count; ++position) {
    try {
      add(signature.parameters[position],
          PyTuple_GET_ITEM(values.ptr(), position), position);
    } catch (const nb::builtin_exception &error) {
      throw nb::builtin_exception(
          error.type(), (signature.blame(position) + error.what()).c_str());
    }
  }
}

bool Arguments::isOverlapping(const rt::ArrayView &array) const {
  return array.repeats ||
         std::ranges::any_of(arrays, [&](const rt::ArrayView &other) {
           return &other != &array && other.overlaps(array);
         });
}

void Arguments::add(const Parameter &parameter, nb::handle value,
                    uint32_t position) {
  if (parameter.constant || value.is_none()) {
    nb::object constant = addConstant(value);
    if (facts)
      facts->append(getFactsClass("ConstantFacts")(constant));
    return;
  }
  // The commonest kinds go first. A NumPy scalar would pass for an array.
  ForeignArray array;
  if (!readKnownArray(value, array)) {
    if (addNumber(value, parameter.wide) ||
        addNumber(unwrapScalar(value), parameter.wide))
      return;
    if (!readArray(value, stream.value_or(nullptr), array))
      refuseType("an array, a number or None (or annotate the parameter as a "
                 "constant)",
                 value);
  }
  addArray(array, parameter.wide, position);
}

bool Arguments::addNumber(nb::handle value, bool wide) {
  const char *dtype = nullptr;
  bool divisible = false;
  if (PyBool_Check(value.ptr())) {
    dtype = "bool";
    slots.push_back(value.ptr() == Py_True);
  } else if (PyLong_Check(value.ptr())) {
    std::optional<int64_t> number = readInteger(value);
    if (!number)
      throw nb::value_error("the integer does not fit in 64 bits");
    if (!wide && !std::in_range<int32_t>(*number))
      throw nb::value_error((std::to_string(*number) +
                             " does not fit in int32; annotate the "
                             "parameter as a 64-bit scalar")
                                .c_str());
    dtype = wide ? "int64" : "int32";
    divisible = *number % 16 == 0;
    slots.push_back(*number);
  } else if (PyFloat_Check(value.ptr())) {
    double number = PyFloat_AS_DOUBLE(value.ptr());
    dtype = wide ? "float64" : "float32";
    slots.push_back(wide ? std::bit_cast<int64_t>(number)
                         : std::bit_cast<uint32_t>(float(number)));
  } else {
    return false;
  }
  key.push_back(divisible ? 'd' : dtype[0]);
  if (facts)
    facts->append(getFactsClass("ScalarFacts")(dtype, divisible));
  return true;
}

/// Finds the bytes that the array covers.
static rt::ArrayView locate(const ForeignArray &array) {
  rt::ArrayView view = {.rank = array.rank,
                        .elementBytes = array.dtype->bytes,
                        .device = array.device,
                        .readOnly = array.readOnly};
  std::span extents(array.extents, array.rank);
  if (std::ranges::find(extents, 0) != extents.end())
    return view;
  if ((array.data & (view.elementBytes - 1)) != 0)
    throw nb::value_error("the array's address is not a multiple of its "
                          "element's size; pass a copy of it");
  if (array.data == 0)
    throw nb::value_error("the array has elements but no memory");

  view.begin = array.data;
  view.end = array.data + view.elementBytes;
  for (uint32_t dim = 0; dim < array.rank; ++dim) {
    int64_t reach = 0;
    uintptr_t &edge = array.strides[dim] < 0 ? view.begin : view.end;
    if (extents[dim] < 0 ||
        __builtin_mul_overflow(extents[dim] - 1, array.strides[dim], &reach) ||
        __builtin_mul_overflow(reach, view.elementBytes, &reach) ||
        __builtin_add_overflow(edge, reach, &edge))
      throw nb::value_error("the array's shape and strides are out of range");
    view.repeats |= reach == 0 && extents[dim] > 1;
  }
  return view;
}

static Stride classify(int64_t stride, int64_t elementBytes) {
  constexpr int64_t Limit = int64_t(1) << 40;
  if (stride == 1)
    return Unit;
  if (stride <= 0 || stride >= Limit)
    return Other;
  int64_t bytes = stride * elementBytes;
  return bytes % 16 == 0 && bytes < Limit ? Aligned : Other;
}

void Arguments::addArray(ForeignArray &array, bool wide, uint32_t position) {
  rt::ArrayView view = locate(array);
  view.slot = slots.size();
  arrays.push_back(view);
  positions.push_back(position);
  if (array.owner)
    owners.push_back(std::move(array.owner));
  if (!stream && array.device != rt::ArrayView::Host)
    stream = array.getCurrentStream();

  slots.push_back(int64_t(array.data));
  slots.insert(slots.end(), array.extents, array.extents + array.rank);
  slots.insert(slots.end(), array.strides, array.strides + array.rank);

  uint64_t bytes = view.elementBytes;
  bool aligned = array.data % 16 == 0 && !view.isEmpty();
  // Kernels split up to a tile's worth off an offset, which must not wrap.
  constexpr int64_t maxNarrowSpan = INT32_MAX - (1 << 20);
  wide |= view.end - view.begin > maxNarrowSpan * bytes;
  for (int64_t value : std::span(slots).subspan(view.slot + 1))
    wide |= value > INT32_MAX || value < -INT32_MAX;
  addToKey('A', array.dtype->getIndex() | array.rank << 8 | aligned << 16 |
                    wide << 17);

  auto getStride = [&](uint32_t dim) {
    return classify(array.strides[dim], view.elementBytes);
  };
  auto isDivisible = [&](uint32_t dim) {
    return array.strides[dim] == 1 && array.extents[dim] * bytes % 16 == 0;
  };
  for (uint32_t dim = 0; dim < array.rank; ++dim)
    key.push_back(char(getStride(dim) << 1 | isDivisible(dim)));

  if (!facts)
    return;
  nb::list strides, divisible;
  for (uint32_t dim = 0; dim < array.rank; ++dim) {
    strides.append(getFactsClass("Stride")(int(getStride(dim))));
    divisible.append(isDivisible(dim));
  }
  facts->append(
      getFactsClass("ArrayFacts")(array.dtype->name, nb::tuple(strides),
                                  nb::tuple(divisible), aligned, wide));
}

/// Returns the value with NumPy's scalars made Python's, if facts are wanted.
nb::object Arguments::addConstant(nb::handle value, unsigned depth) {
  PyObject *object = value.ptr();
  if (PyLong_CheckExact(object)) {
    std::optional<int64_t> number = readInteger(value);
    addToKey(number ? 'I' : 'O', number ? *number : getSerialNumber(value));
  } else if (PyFloat_CheckExact(object)) {
    // By its bits: 0.0 is not -0.0, and a NaN is itself.
    addToKey('F', std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(object)));
  } else if (value.is_none() || PyBool_Check(object) ||
             PyUnicode_CheckExact(object) ||
             nb::isinstance(value, signature.constantTypes)) {
    addToKey('O', getSerialNumber(value));
  } else if (PyTuple_Check(object)) {
    if (depth == MaxTupleDepth)
      throw nb::value_error("the constant's tuples are nested too deeply");
    // A named tuple's class is part of its value.
    bool plain = PyTuple_CheckExact(object);
    if (!plain)
      addToKey('N', getSerialNumber(value.type()));
    addToKey('T', PyTuple_GET_SIZE(object));
    std::vector<nb::object> items;
    for (nb::handle item : nb::borrow<nb::tuple>(value))
      if (nb::object constant = addConstant(item, depth + 1); facts)
        items.push_back(std::move(constant));
    if (plain && facts)
      return nb::tuple(nb::cast(items));
  } else if (nb::object scalar = unwrapScalar(value);
             !scalar.type().is(value.type())) {
    return addConstant(scalar, depth);
  } else {
    refuseType("a constant (a number, a string, None, an enum, a dtype or a "
               "tuple of these)",
               value);
  }
  return nb::borrow(value);
}

void Arguments::addToKey(char tag, int64_t value) {
  auto bytes = std::bit_cast<std::array<char, sizeof(value)>>(value);
  key.push_back(tag);
  key.insert(key.end(), bytes.begin(), bytes.end());
}
