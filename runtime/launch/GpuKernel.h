// A kernel in a GPU's primary context.

#ifndef SMALTI_RUNTIME_LAUNCH_GPUKERNEL_H
#define SMALTI_RUNTIME_LAUNCH_GPUKERNEL_H

#include "driver/Device.h"
#include "launch/Kernel.h"

#include <memory>

namespace smalti::rt {

class GpuKernel : public Kernel {
public:
  GpuKernel(const smalti_kernel_info &info, const void *cubin, Device &device);

private:
  TensorMap encode(const smalti_tensor_map_spec &spec,
                   const TensorMapView &view) const override;
  void run(const Launch &launch, Dim3 blocks, void **parameters) const override;

  uint32_t countResidentBlocks(const Device &device) const;

  struct Unloader {
    cu::Context context;
    void operator()(cu::Module module) const;
  };

  cu::Context context;
  std::unique_ptr<cu::OpaqueModule, Unloader> module;
  cu::Function function = nullptr;
};

} // namespace smalti::rt

#endif // SMALTI_RUNTIME_LAUNCH_GPUKERNEL_H
