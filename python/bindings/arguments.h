// A launch's arguments, as the values that are passed and the facts that choose
// the variant.

#ifndef SMALTI_PYTHON_ARGUMENTS_H
#define SMALTI_PYTHON_ARGUMENTS_H

#include "interchange.h"
#include "launch/StackArena.h"

#include <span>
#include <string>
#include <vector>

namespace smalti::python {

struct Parameter {
  std::string name;
  bool constant;
  bool wide;
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  /// The classes, besides Python's own, whose instances can be constants.
  nb::object constantTypes;

  /// The start of an error about one argument.
  std::string blame(size_t position) const;
};

/// Reading ordinary arguments allocates nothing.
class Arguments {
  rt::StackArena<4096> arena;

public:
  /// Reads `values`. If `facts` is given, it gets one of the classes of
  /// smalti._facts for each.
  Arguments(const Signature &signature, const nb::tuple &values,
            std::optional<void *> stream, nb::list *facts = nullptr);

  /// Whether this array overlaps itself or another.
  bool isOverlapping(const rt::ArrayView &array) const;

  /// All the facts, packed. Equal keys mean equal facts.
  std::pmr::vector<char> key{&arena};
  /// The kernel's parameters.
  std::pmr::vector<int64_t> slots{&arena};
  std::pmr::vector<rt::ArrayView> arrays{&arena};
  /// The position of each array among all the arguments.
  std::pmr::vector<uint32_t> positions{&arena};
  /// The caller's stream, or else that of the first GPU array's library.
  std::optional<void *> stream;

private:
  void add(const Parameter &parameter, nb::handle value, uint32_t position);
  bool addNumber(nb::handle value, bool wide);
  void addArray(ForeignArray &array, bool wide, uint32_t position);
  nb::object addConstant(nb::handle value, unsigned depth = 0);
  void addToKey(char tag, int64_t value);

  const Signature &signature;
  nb::list *facts;
  std::pmr::vector<nb::object> owners{&arena};
};

} // namespace smalti::python

#endif // SMALTI_PYTHON_ARGUMENTS_H
