// Checked access to global memory, which is the host's, and atomics on it.

#include "Machine.h"
#include "Ops.h"

#include <algorithm>

using namespace smalti::emu;

void smalti::emu::checkGlobal(const Thread &thread, const char *what,
                              const void *address, size_t bytes,
                              size_t alignment) {
  auto begin = reinterpret_cast<uintptr_t>(address);
  if (begin & (alignment - 1))
    fault(thread, "%s at global address %p is not aligned to %zu bytes", what,
          address, alignment);
  std::span<const MemoryRange> arrays =
      thread.inBlock->inCluster.inGrid.config.arrays;
  if (arrays.empty())
    return;
  auto getOffset = [&](const MemoryRange &array) {
    return begin - reinterpret_cast<uintptr_t>(array.begin);
  };
  auto getSize = [](const MemoryRange &array) -> size_t {
    return static_cast<const char *>(array.end) -
           static_cast<const char *>(array.begin);
  };
  for (const MemoryRange &array : arrays)
    if (getSize(array) >= bytes && getOffset(array) <= getSize(array) - bytes)
      return;
  auto nearest = std::ranges::min_element(arrays, {}, [&](auto &array) {
    size_t past = getOffset(array) + bytes - getSize(array);
    return std::min(past, -getOffset(array));
  });
  fault(thread,
        "%s of %zu bytes is out of bounds: the nearest array has %zu bytes, "
        "and this is at its byte %td",
        what, bytes, getSize(*nearest),
        static_cast<ptrdiff_t>(getOffset(*nearest)));
}

static void *access(Site at, const char *what, void *address, uint32_t bytes,
                    uint32_t on) {
  Thread &thread = enter(at);
  Cluster &owner = thread.inBlock->inCluster;
  if (!on)
    return owner.discarded.data();
  checkGlobal(thread, what, address, bytes, bytes);
  owner.progressed = true;
  return address;
}

void *ops::loadGlobal(Site at, void *address, uint32_t bytes, uint32_t on) {
  return access(at, "a load", address, bytes, on);
}

void *ops::storeGlobal(Site at, void *address, uint32_t bytes, uint32_t on) {
  return access(at, "a store", address, bytes, on);
}

void *ops::pollGlobal(Site at, void *address, uint32_t bytes, uint32_t on) {
  Thread &thread = enter(at);
  Cluster &owner = thread.inBlock->inCluster;
  if (!on)
    return owner.discarded.data();
  checkGlobal(thread, "a load", address, bytes, bytes);
  owner.poll(address, /*changed=*/false);
  return address;
}

template <typename Bits>
static Bits combine(AtomicKind kind, Format type, Bits old, Bits value,
                    Bits expected) {
  using Signed = std::make_signed_t<Bits>;
  auto compute = [&](FloatKind op, bool flush) {
    return ops::floatOp(op, type, Rounding::Nearest, flush, old, value, 0);
  };
  switch (kind) {
  case AtomicKind::Add:
    return old + value;
  case AtomicKind::FAdd:
    // On global memory, atom.add.f32 always flushes subnormals.
    return compute(FloatKind::Add, type == Format::F32);
  case AtomicKind::SMin:
    return std::min<Signed>(old, value);
  case AtomicKind::SMax:
    return std::max<Signed>(old, value);
  case AtomicKind::UMin:
    return std::min(old, value);
  case AtomicKind::UMax:
    return std::max(old, value);
  case AtomicKind::FMin:
    return compute(FloatKind::Min, false);
  case AtomicKind::FMax:
    return compute(FloatKind::Max, false);
  case AtomicKind::And:
    return old & value;
  case AtomicKind::Or:
    return old | value;
  case AtomicKind::Xor:
    return old ^ value;
  case AtomicKind::Xchg:
    return value;
  case AtomicKind::Cas:
    return old == expected ? value : old;
  }
  return old;
}

template <typename Bits>
static uint64_t update(Cluster &owner, AtomicKind kind, Format type,
                       void *address, uint64_t value, uint64_t expected) {
  std::atomic_ref<Bits> cell(*static_cast<Bits *>(address));
  Bits old = cell.load(), updated;
  do
    updated = combine<Bits>(kind, type, old, value, expected);
  while (updated != old && !cell.compare_exchange_weak(old, updated));
  owner.poll(address, updated != old);
  return old;
}

uint64_t ops::atomic(Site at, AtomicKind kind, Format type, uint32_t bytes,
                     void *address, uint64_t value, uint64_t expected,
                     uint32_t on) {
  Thread &thread = enter(at);
  if (!on)
    return 0;
  checkGlobal(thread, "an atomic", address, bytes, bytes);
  auto *apply = bytes == 1   ? update<uint8_t>
                : bytes == 2 ? update<uint16_t>
                : bytes == 4 ? update<uint32_t>
                             : update<uint64_t>;
  return apply(thread.inBlock->inCluster, kind, type, address, value, expected);
}
