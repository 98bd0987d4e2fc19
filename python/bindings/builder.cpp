// Binds the IR builder, which the front ends emit through.

#include "smalti/Compiler/Builder.h"
#include "bindings.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace smalti::python {

/// A message with its file, line and column. Line 0 means that it has no place.
using Problem = std::tuple<std::string, std::string, unsigned, unsigned>;

/// Python cannot tell that a builder is spent, so this one checks.
class CheckedBuilder {
public:
  Builder &get() {
    if (!builder)
      throw std::runtime_error("the builder has finished");
    return *builder;
  }

  std::pair<std::optional<Module>, std::vector<Problem>>
  finish(Builder::BlockId body, std::string_view attributes) {
    Builder::Result result = get().finish(body, attributes);
    builder.reset();
    std::vector<Problem> problems;
    for (const Message &error : result.errors) {
      SourceLocation place =
          error.callChain.empty() ? SourceLocation() : error.callChain.front();
      problems.emplace_back(error.text, place.file, place.line, place.column);
    }
    return {std::move(result.module), std::move(problems)};
  }

private:
  std::optional<Builder> builder{std::in_place};
};

template <typename Result, typename... Args>
static auto checked(Result (Builder::*method)(Args...)) {
  return [method](CheckedBuilder &self, Args... args) {
    return (self.get().*method)(args...);
  };
}

void bindBuilder(nb::module_ &module) {
  nb::class_<CheckedBuilder>(module, "Builder")
      .def(nb::init<>())
      .def("location", checked(&Builder::getLocation), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none())
      .def("block", checked(&Builder::createBlock))
      .def("argument", checked(&Builder::addArgument))
      .def("constant", checked(&Builder::createConstant))
      .def("create",
           [](CheckedBuilder &self, Builder::BlockId block,
              std::string_view name,
              const std::vector<Builder::ValueId> &operands,
              const std::vector<std::string_view> &resultTypes,
              std::string_view attributes,
              const std::vector<Builder::BlockId> &regions,
              Builder::LocationId location) {
             return self.get().create(block, name, operands, resultTypes,
                                      attributes, regions, location);
           })
      .def_prop_ro(
          "next_value",
          [](CheckedBuilder &self) { return self.get().getNextValue(); })
      .def("finish", &CheckedBuilder::finish);
}

} // namespace smalti::python
