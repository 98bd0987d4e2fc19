// The entry point of smalti._native.

#include <nanobind/nanobind.h>

namespace nb = nanobind;

namespace smalti::python {
[[gnu::weak]] void bindBuilder(nb::module_ &module);
} // namespace smalti::python

NB_MODULE(_native, module) {
  if (smalti::python::bindBuilder)
    smalti::python::bindBuilder(module);
}
