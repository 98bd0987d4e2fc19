// Checks accesses through generic pointers, which may lead to a kernel's
// arrays, its block's shared memory, a thread's variables or constant data.

#include "Machine.h"
#include "Ops.h"

#include <algorithm>
#include <cstring>

using namespace smalti::emu;

/// What the emulator's own calls may take of a stack.
static constexpr size_t emulatorFrameBytes = 48 << 10;

static uintptr_t getOffset(const MemoryRange &range, const void *address) {
  return reinterpret_cast<uintptr_t>(address) -
         reinterpret_cast<uintptr_t>(range.begin);
}

static size_t getSize(const MemoryRange &range) {
  return getOffset(range, range.end);
}

bool smalti::emu::holds(const MemoryRange &range, const void *address,
                        size_t bytes) {
  return getSize(range) >= bytes &&
         getOffset(range, address) <= getSize(range) - bytes;
}

void smalti::emu::faultOutOfBounds(const Thread &thread, const char *what,
                                   const void *address, size_t bytes) {
  MemoryRange nearest;
  const char *name = nullptr;
  size_t least = 0;
  auto consider = [&](const MemoryRange &range, const char *kind) {
    size_t offset = getOffset(range, address);
    size_t distance = std::min(offset + bytes - getSize(range), -offset);
    if (!name || distance < least)
      std::tie(nearest, name, least) = std::tie(range, kind, distance);
  };
  for (const MemoryRange &array : getConfig(thread).arrays)
    consider(array, "the nearest array");
  for (const Declared &each : thread.declared)
    consider(each.range, each.isWritable ? "the nearest local array"
                                         : "the nearest constant array");
  consider(thread.inBlock->shared.getRange(), "the block's shared memory");
  fault(thread,
        "%s of %zu bytes is out of bounds: %s has %zu bytes, and this is at "
        "its byte %td",
        what, bytes, name, getSize(nearest),
        static_cast<ptrdiff_t>(getOffset(nearest, address)));
}

void smalti::emu::checkGeneric(const Thread &thread, const char *what,
                               const void *address, uint32_t bytes,
                               uint32_t alignment, bool writes) {
  if (reinterpret_cast<uintptr_t>(address) & (alignment - 1))
    fault(thread, "%s at address %p is not aligned to %u bytes", what, address,
          alignment);
  SharedMemory &shared = thread.inBlock->shared;
  if (holds(shared.getRange(), address, bytes)) {
    auto offset = static_cast<uint32_t>(getOffset(shared.getRange(), address));
    writes ? shared.write(thread, what, offset)
           : shared.read(thread, what, offset);
    return;
  }
  for (const MemoryRange &array : getConfig(thread).arrays)
    if (holds(array, address, bytes))
      return;
  for (const Declared &each : thread.declared)
    if (holds(each.range, address, bytes)) {
      if (writes && !each.isWritable)
        fault(thread, "%s writes to constant data", what);
      return;
    }
  faultOutOfBounds(thread, what, address, bytes);
}

void ops::checkLoad(Site at, const void *address, uint32_t bytes,
                    uint32_t alignment) {
  checkGeneric(enter(at), "a load", address, bytes, alignment, false);
}

void ops::checkStore(Site at, const void *address, uint32_t bytes,
                     uint32_t alignment) {
  Thread &thread = enter(at);
  checkGeneric(thread, "a store", address, bytes, alignment, true);
  thread.inBlock->inCluster.progressed = true;
}

void ops::checkPoll(Site at, const void *address, uint32_t bytes) {
  checkLoad(at, address, bytes, bytes);
  current->inBlock->inCluster.poll(address, /*changed=*/false);
}

void *ops::sharedPointer(uint32_t offset) {
  return current->inBlock->shared.at(offset);
}

uint32_t ops::sharedAddress(Site at, const void *pointer) {
  Thread &thread = enter(at);
  SharedMemory &shared = thread.inBlock->shared;
  if (!holds(shared.getRange(), pointer, 0))
    fault(thread, "the array must be in shared memory");
  return shared.getBase() + getOffset(shared.getRange(), pointer);
}

static void declare(const void *address, uint32_t bytes, bool isWritable) {
  std::vector<Declared> &declared = current->declared;
  // A variable in a loop is declared on every pass.
  if (std::ranges::none_of(declared, [&](const Declared &each) {
        return holds(each.range, address, bytes);
      }))
    declared.push_back(
        {{address, static_cast<const char *>(address) + bytes}, isWritable});
}

void ops::declareLocal(void *address, uint32_t bytes) {
  std::memset(address, poisonByte, bytes);
  declare(address, bytes, /*isWritable=*/true);
}

void ops::declareConstant(const void *address, uint32_t bytes) {
  declare(address, bytes, /*isWritable=*/false);
}

void ops::declareGlobal(void *address, uint32_t bytes) {
  declare(address, bytes, /*isWritable=*/true);
}

uint32_t ops::countDeclared() { return current->declared.size(); }

void ops::forgetDeclared(uint32_t count) { current->declared.resize(count); }

void ops::checkStack(Site at) {
  Thread &thread = enter(at);
  size_t frameBytes = thread.inBlock->inCluster.inGrid.kernel.frameBytes;
  if (getRoomBelow(thread.stack, __builtin_frame_address(0)) <
      frameBytes + emulatorFrameBytes)
    fault(thread, "the thread's stack overflows: its calls nest too deep");
}
