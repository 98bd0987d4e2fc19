// A block's shared memory, with a record of which asynchronous op owns each
// 16 bytes and of whether the async proxy can see what they hold.

#ifndef SMALTI_RUNTIME_EMULATOR_SHAREDMEMORY_H
#define SMALTI_RUNTIME_EMULATOR_SHAREDMEMORY_H

#include "Abi.h"
#include "Emulator.h"

#include <cstddef>
#include <vector>

namespace smalti::emu {

struct Thread;

/// Fills memory whose contents are undefined: a NaN in every float format.
inline constexpr uint8_t poisonByte = 0xff;
/// The unit of asynchronous copies, of swizzles, and of ownership.
inline constexpr uint32_t chunkBytes = 16;

/// Where a swizzle of `width` bytes (0 for none) puts an address: the chunk's
/// position in a row is xored with the low bits of the 128-byte line's number.
inline uint32_t applySwizzle(uint32_t address, uint32_t width) {
  return width ? address ^ (address >> 3 & (width - chunkBytes)) : address;
}

/// Methods take offsets, which `translate` makes of a kernel's addresses, and
/// the thread to blame. `what` names the op in a fault's message.
class SharedMemory {
public:
  /// As on the hardware, the window begins with a kilobyte that is not the
  /// kernel's, and an address has the block's rank in its top byte.
  static constexpr uint32_t reservedBytes = 1024;

  SharedMemory(uint32_t bytes, uint32_t rank);

  uint32_t getBase() const { return base; }
  uint8_t *at(uint32_t offset) { return data + offset; }
  /// Where it lies in the host's memory.
  MemoryRange getRange() const { return {data, data + size}; }

  /// Faults unless the bytes are in range and aligned.
  uint32_t translate(const Thread &thread, const char *what, uint32_t address,
                     uint32_t bytes, uint32_t alignment) const;

  /// An ordinary access, within one chunk.
  uint8_t *read(const Thread &thread, const char *what, uint32_t offset);
  uint8_t *write(const Thread &thread, const char *what, uint32_t offset);

  /// Hands a chunk to an op that reads it through the async proxy, and back.
  void beginAsyncRead(const Thread &thread, const char *what, uint32_t offset);
  const uint8_t *endAsyncRead(uint32_t offset);

  /// Hands a chunk to an op that will write it, and back. What a `generic` op
  /// writes needs a fence before the async proxy reads it.
  void beginAsyncWrite(const Thread &thread, const char *what, uint32_t offset);
  uint8_t *endAsyncWrite(uint32_t offset, bool generic);

  /// Shows every write so far to the async proxy.
  void fence() { ++epoch; }

private:
  struct Chunk {
    /// The number of fences before the last generic write, plus one.
    uint32_t writtenIn = 0;
    Site writer = 0, reader = 0;
    uint32_t readers : 31 = 0;
    uint32_t beingWritten : 1 = 0;
  };

  Chunk &getReadable(const Thread &thread, const char *what, uint32_t offset);
  Chunk &getWritable(const Thread &thread, const char *what, uint32_t offset);

  uint32_t base, size;
  uint32_t epoch = 1;
  std::vector<uint8_t> storage;
  /// As aligned as `base`.
  uint8_t *data;
  std::vector<Chunk> chunks;
};

} // namespace smalti::emu

#endif // SMALTI_RUNTIME_EMULATOR_SHAREDMEMORY_H
