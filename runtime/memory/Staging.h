// Launches a GPU kernel on arrays in host memory.

#ifndef SMALTI_RUNTIME_MEMORY_STAGING_H
#define SMALTI_RUNTIME_MEMORY_STAGING_H

#include "driver/Device.h"
#include "launch/Kernel.h"

namespace smalti::rt {

/// Copies the launch's host arrays to the device, runs the kernel, copies the
/// written ones back and waits. The copies keep the arrays' strides, alignment
/// and overlap, so the same facts hold. Throws if the stream is being captured.
void launchStaged(const Kernel &kernel, Device &device, const Launch &launch);

} // namespace smalti::rt

#endif // SMALTI_RUNTIME_MEMORY_STAGING_H
