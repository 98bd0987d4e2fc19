// Fiber stacks, with a guard page below each, pooled across launches.

#ifndef SMALTI_RUNTIME_EMULATOR_STACK_H
#define SMALTI_RUNTIME_EMULATOR_STACK_H

#include <boost/context/stack_context.hpp>

#include <cstddef>
#include <optional>
#include <vector>

namespace smalti::emu {

using Stack = boost::context::stack_context;

/// The bytes of `stack` that are left below `frame`.
size_t getRoomBelow(const Stack &stack, const void *frame);

/// The stacks of one worker in one launch. They come from a pool that the
/// process shares and all go back to it, in use or not, with this object.
class StackCache {
public:
  /// Stacks will hold a kernel's `frameBytes` and the emulator's own calls.
  explicit StackCache(size_t frameBytes);
  StackCache(const StackCache &) = delete;
  StackCache &operator=(const StackCache &) = delete;
  ~StackCache();

  /// Empty when the system has no more memory to map.
  std::optional<Stack> take();
  void giveBack(Stack unused) { free.push_back(unused); }

private:
  size_t bytes;
  std::vector<Stack> owned, free;
};

} // namespace smalti::emu

#endif // SMALTI_RUNTIME_EMULATOR_STACK_H
