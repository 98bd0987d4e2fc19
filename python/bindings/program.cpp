// Binds the compiling of CUDA C++ and the linking of device code.

#include "program/Program.h"
#include "bindings.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

using namespace smalti;

using Options = std::vector<std::string>;

/// Builds without the GIL. Returns the code or None, and the log.
static nb::tuple run(const auto &build) {
  rt::Built built;
  {
    nb::gil_scoped_release unlocked;
    built = build();
  }
  nb::object code = nb::bytes(built.code.data(), built.code.size());
  return nb::make_tuple(built.succeeded ? code : nb::none(),
                        nb::bytes(built.log.data(), built.log.size()));
}

static std::string toString(const nb::bytes &bytes) {
  return {bytes.c_str(), bytes.size()};
}

static nb::tuple compileSource(const std::string &library,
                               const nb::bytes &source, const std::string &name,
                               const Options &options, uint8_t output) {
  return run([&, text = toString(source)] {
    return rt::compileSource(rt::Library(library), text, name, options,
                             rt::CodeKind(output));
  });
}

static nb::tuple
linkCode(const std::string &library,
         const std::vector<std::tuple<uint8_t, std::string, nb::bytes>> &given,
         const Options &options) {
  std::vector<rt::Code> inputs;
  inputs.reserve(given.size());
  for (const auto &[kind, name, bytes] : given)
    inputs.push_back({rt::CodeKind(kind), name, toString(bytes)});
  return run([&] { return rt::link(rt::Library(library), inputs, options); });
}

void smalti::python::bindProgram(nb::module_ &module) {
  module.def("compile_source", compileSource);
  module.def("link", linkCode);
}
