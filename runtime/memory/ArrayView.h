// Where an array argument lies in memory.

#ifndef SMALTI_RUNTIME_MEMORY_ARRAYVIEW_H
#define SMALTI_RUNTIME_MEMORY_ARRAYVIEW_H

#include <cstddef>
#include <cstdint>

namespace smalti::rt {

struct ArrayView {
  /// The values of `device` that are not a GPU's ordinal.
  enum : int { Host = -1, UnknownGpu = -2 };

  /// The index of its pointer among the launch's arguments or, if it is in a
  /// list, in the launch's table. Its extents follow, and then its strides.
  uint32_t slot = 0;
  bool listed = false;
  /// Those strides count bytes, and not elements.
  bool byteStrides = false;
  uint32_t rank = 0;
  uint32_t elementBytes = 0;
  int device = Host;
  /// From its lowest element to the end of its highest; 0 if it is empty.
  uintptr_t begin = 0;
  uintptr_t end = 0;
  /// A zero stride makes several of its elements one.
  bool repeats = false;
  bool readOnly = false;
  bool written = false;
  /// What is written to a copy of it need not come back.
  bool discarded = false;
  /// It overlaps itself or another array of the launch.
  bool overlapping = false;

  bool isEmpty() const { return begin == end; }
};

} // namespace smalti::rt

#endif // SMALTI_RUNTIME_MEMORY_ARRAYVIEW_H
