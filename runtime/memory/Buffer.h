// Memory that kernels can use. A null device means the emulator, where every
// kind is the host's memory.

#ifndef SMALTI_RUNTIME_MEMORY_BUFFER_H
#define SMALTI_RUNTIME_MEMORY_BUFFER_H

#include "memory/Reclaim.h"

#include <vector>

namespace smalti::rt {

/// Destroying a buffer is always safe: its memory goes only after the work
/// that was queued by then. A buffer of no bytes has the address 0.
class Buffer {
public:
  static Buffer allocateOnDevice(Device *device, size_t bytes);
  /// Page-locked host memory, which every GPU sees at the host's address.
  static Buffer allocatePinned(Device *device, size_t bytes,
                               bool writeCombined);
  /// Memory that migrates. Unless `attachGlobal`, it starts as the host's.
  static Buffer allocateManaged(Device *device, size_t bytes,
                                bool attachGlobal);
  /// Page-locks and maps the caller's memory, which must outlive the buffer.
  static Buffer registerHost(Device *device, void *host, size_t bytes);
  /// Opens an allocation that another process exported.
  static Buffer import(Device *device, const cu::IpcMemoryHandle &handle);

  Buffer(Buffer &&other) noexcept;
  Buffer &operator=(Buffer &&) = delete;
  ~Buffer();

  /// Where kernels find it.
  cu::Address getAddress() const { return address; }

  /// Waits for the device and frees the memory now.
  void release();

private:
  Buffer(Device *device, cu::Address address, size_t bytes, Release free);
  static Buffer emulate(size_t bytes);

  Device *device;
  cu::Address address;
  size_t bytes;
  Release free;
  /// The memory is another's, who may end it as soon as the buffer is gone.
  bool borrowed = false;
};

struct ExportedMemory {
  cu::IpcMemoryHandle handle;
  /// From the start of the allocation that the handle names.
  size_t offset;
};

/// Names the device allocation around `address` for other processes.
ExportedMemory exportMemory(Device *device, cu::Address address);

/// Whether `address` lies in one of the emulator's buffers.
bool isEmulatedMemory(uintptr_t address);
/// The address and size of each of them.
std::vector<std::pair<uintptr_t, size_t>> listEmulatedMemory();

} // namespace smalti::rt

#endif // SMALTI_RUNTIME_MEMORY_BUFFER_H
