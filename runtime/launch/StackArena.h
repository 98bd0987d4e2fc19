// Scratch memory that keeps an ordinary launch off the heap.

#ifndef SMALTI_RUNTIME_LAUNCH_STACKARENA_H
#define SMALTI_RUNTIME_LAUNCH_STACKARENA_H

#include <cstddef>
#include <memory_resource>

namespace smalti::rt {

/// Serves the first `Bytes` from itself, and any more from the heap.
template <size_t Bytes>
class StackArena : public std::pmr::monotonic_buffer_resource {
public:
  StackArena() : monotonic_buffer_resource(storage, Bytes) {}

  /// Returns uninitialized room that lasts as long as the arena.
  template <typename T> T *allocateArray(size_t count) {
    return static_cast<T *>(allocate(count * sizeof(T), alignof(T)));
  }

private:
  std::byte storage[Bytes];
};

} // namespace smalti::rt

#endif // SMALTI_RUNTIME_LAUNCH_STACKARENA_H
