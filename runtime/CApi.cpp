// Implements the C API on top of GpuKernel.

#include "launch/GpuKernel.h"
#include "smalti_runtime.h"

using namespace smalti::rt;

struct smalti_kernel : GpuKernel {
  using GpuKernel::GpuKernel;
};

static thread_local std::string lastError;

static bool succeeds(const auto &action) {
  try {
    action();
    return true;
  } catch (const std::exception &error) {
    lastError = error.what();
    return false;
  }
}

bool smalti_kernel_load(const smalti_kernel_info *info, const void *cubin,
                        int device, smalti_kernel **kernel) {
  return succeeds(
      [&] { *kernel = new smalti_kernel(*info, cubin, Device::get(device)); });
}

bool smalti_kernel_launch(const smalti_kernel *kernel, const int64_t grid[3],
                          void *stream, const int64_t *arguments) {
  return succeeds([&] {
    kernel->launch({.grid = {grid[0], grid[1], grid[2]},
                    .stream = stream,
                    .arguments = {arguments, kernel->getArgumentCount()}});
  });
}

void smalti_kernel_unload(smalti_kernel *kernel) { delete kernel; }

const char *smalti_last_error() { return lastError.c_str(); }
