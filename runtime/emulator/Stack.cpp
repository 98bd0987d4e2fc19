// The process's pool of fiber stacks.

#include "Stack.h"

#include <boost/context/protected_fixedsize_stack.hpp>

#include <bit>
#include <map>
#include <mutex>
#include <new>

using namespace smalti::emu;
using Allocator = boost::context::protected_fixedsize_stack;

/// For the emulator's functions, libm, and signal handlers.
static constexpr size_t reserveBytes = 96 << 10;
/// Stacks beyond this much address space are unmapped instead of pooled.
static constexpr size_t poolBytes = size_t{1} << 30;

namespace {
struct Pool {
  std::mutex lock;
  std::map<size_t, std::vector<Stack>> bySize;
  size_t bytes = 0;
};
} // namespace

/// Never destroyed: other threads may be launching while the process exits.
static Pool &getPool() {
  static Pool &instance = *new Pool;
  return instance;
}

StackCache::StackCache(size_t frameBytes)
    : bytes(std::bit_ceil(frameBytes + reserveBytes)) {}

StackCache::~StackCache() {
  Pool &shared = getPool();
  std::scoped_lock guard(shared.lock);
  for (Stack &each : owned) {
    if (shared.bytes + bytes > poolBytes) {
      Allocator().deallocate(each);
      continue;
    }
    shared.bySize[bytes].push_back(each);
    shared.bytes += bytes;
  }
}

static Stack pop(std::vector<Stack> &stacks) {
  Stack last = stacks.back();
  stacks.pop_back();
  return last;
}

std::optional<Stack> StackCache::take() {
  if (!free.empty())
    return pop(free);
  {
    Pool &shared = getPool();
    std::scoped_lock guard(shared.lock);
    auto fit = shared.bySize.find(bytes);
    if (fit != shared.bySize.end() && !fit->second.empty()) {
      shared.bytes -= bytes;
      return owned.emplace_back(pop(fit->second));
    }
  }
  try {
    return owned.emplace_back(Allocator(bytes).allocate());
  } catch (const std::bad_alloc &) {
    return std::nullopt;
  }
}
