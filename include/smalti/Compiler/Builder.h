// Builds IR op by op, for front ends that cannot link MLIR. It knows no
// dialect: ops are named by strings, and types and attributes are in MLIR's
// syntax.

#ifndef SMALTI_COMPILER_BUILDER_H
#define SMALTI_COMPILER_BUILDER_H

#include "smalti/Compiler/Compiler.h"
#include "smalti/Support/Export.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

namespace smalti {

/// Makes one module, from the inside out: a block is filled first, and becomes
/// a region of an op when that op is made. So a front end may settle an op's
/// result types after its regions, and retries a region by starting another
/// block. Blocks that never join an op are dropped.
///
/// No misuse aborts: the first failure is kept, and `finish` reports it.
class SMALTI_EXPORT Builder {
public:
  /// Values are numbered in the order in which they are made. No two builders
  /// share a number.
  using ValueId = std::uint64_t;
  using BlockId = std::uint32_t;
  using LocationId = std::uint32_t;

  struct Result {
    /// Present if the module is valid.
    std::optional<Module> module;
    std::vector<Message> errors;
  };

  Builder();
  ~Builder();

  LocationId getLocation(std::string_view file, unsigned line, unsigned column,
                         std::optional<LocationId> caller);

  BlockId createBlock();
  ValueId addArgument(BlockId block, std::string_view type,
                      LocationId location);

  /// Appends an op to `block`, and returns the first of its results.
  /// `attributes` is a dictionary without its braces.
  ValueId create(BlockId block, std::string_view name,
                 std::span<const ValueId> operands,
                 std::span<const std::string_view> resultTypes,
                 std::string_view attributes, std::span<const BlockId> regions,
                 LocationId location);

  /// Appends an `arith.constant`. Integers are truncated to the type, and
  /// floats rounded to nearest.
  ValueId createConstant(BlockId block, std::string_view type,
                         std::variant<std::int64_t, double> value,
                         LocationId location);

  /// The number that the next value will have.
  ValueId getNextValue() const;

  /// Verifies and hands over a module of the ops in `body`. No other call may
  /// follow.
  Result finish(BlockId body, std::string_view attributes);

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace smalti

#endif // SMALTI_COMPILER_BUILDER_H
