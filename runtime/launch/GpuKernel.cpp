// Loads cubins and launches them through the driver. Nothing here waits for the
// device, so a launch can be captured in a graph.

#include "launch/GpuKernel.h"

#include <bit>
#include <stdexcept>

using namespace smalti::rt;
using cu::driver;

static constexpr uint32_t MaxPortableCluster = 8;

void GpuKernel::Unloader::operator()(cu::Module module) const {
  // The calls fail if the process is ending and the driver has gone first.
  if (driver().cuCtxPushCurrent.unchecked(context) != 0)
    return;
  driver().cuModuleUnload.unchecked(module);
  cu::Context popped = nullptr;
  driver().cuCtxPopCurrent.unchecked(&popped);
}

GpuKernel::GpuKernel(const smalti_kernel_info &info, const void *cubin,
                     Device &device)
    : Kernel(info), context(device.getPrimaryContext()),
      module(nullptr, {context}) {
  uint32_t available =
      device.getAttribute(cu::DeviceAttribute::MaxSharedMemoryPerBlockOptin);
  if (sharedBytes > available)
    throw std::runtime_error("the kernel needs " + std::to_string(sharedBytes) +
                             " bytes of shared memory, but a block of the " +
                             device.getName() + " has " +
                             std::to_string(available) + "; use smaller tiles");

  ContextScope scope(context);
  cu::Module loaded = nullptr;
  driver().cuModuleLoadData(&loaded, cubin);
  module.reset(loaded);
  driver().cuModuleGetFunction(&function, loaded, info.symbol);
  driver().cuFuncSetAttribute(function,
                              cu::FunctionAttribute::MaxDynamicSharedSizeBytes,
                              int(sharedBytes));
  if (cluster > MaxPortableCluster)
    driver().cuFuncSetAttribute(
        function, cu::FunctionAttribute::NonPortableClusterSizeAllowed, 1);
  residentBlocks = countResidentBlocks(device);
  if (residentBlocks == 0)
    throw std::runtime_error("the " + device.getName() + " has no room for " +
                             std::to_string(cluster) +
                             " block(s) of this kernel at once");
}

uint32_t GpuKernel::countResidentBlocks(const Device &device) const {
  int count = 0;
  if (cluster == 1) {
    driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &count, function, int(threads), sharedBytes);
    return count *
           device.getAttribute(cu::DeviceAttribute::MultiprocessorCount);
  }
  // A cluster lies within one GPC, so some multiprocessors may stay idle.
  cu::ClusterAttribute attribute = {.dimensions = {cluster, 1, 1}};
  cu::LaunchConfig config = {.grid = {cluster, 1, 1},
                             .block = {threads, 1, 1},
                             .sharedBytes = sharedBytes,
                             .attributes = &attribute,
                             .attributeCount = 1};
  driver().cuOccupancyMaxActiveClusters(&count, function, &config);
  return count * cluster;
}

static cu::TensorMapDataType getDataType(uint32_t elementBytes) {
  switch (elementBytes) {
  case 1:
    return cu::TensorMapDataType::UInt8;
  case 2:
    return cu::TensorMapDataType::UInt16;
  case 4:
    return cu::TensorMapDataType::UInt32;
  case 8:
    return cu::TensorMapDataType::UInt64;
  default:
    throw std::invalid_argument("a tensor map's elements cannot have " +
                                std::to_string(elementBytes) + " bytes");
  }
}

/// Drivers up to CUDA 13.1 may set a bit in the map of a tensor under 128 KiB
/// that is only right for larger ones. CUTLASS and Triton clear it too.
static void mendSmallTensorMap(TensorMap &map,
                               const smalti_tensor_map_spec &spec,
                               const TensorMapView &view) {
  uint64_t bytes = view.extents[0] * spec.element_bytes;
  for (uint32_t dim = 1; dim < spec.rank; ++dim)
    bytes += (view.extents[dim] - 1) * view.strides[dim - 1];
  if (bytes < (128U << 10) && cu::getDriverVersion() <= 13010)
    map.words[1] &= ~(uint64_t(1) << 21);
}

TensorMap GpuKernel::encode(const smalti_tensor_map_spec &spec,
                            const TensorMapView &view) const {
  static constexpr uint32_t EveryElement[] = {1, 1, 1, 1, 1};
  // 0, 32, 64 and 128 bytes are numbered 0, 1, 2 and 3.
  auto swizzle = cu::TensorMapSwizzle(std::bit_width(spec.swizzle / 32));
  TensorMap map = {};
  ContextScope scope(context);
  driver().cuTensorMapEncodeTiled(
      &map, getDataType(spec.element_bytes), spec.rank, view.base,
      view.extents.data(), view.strides.data(), spec.box, EveryElement,
      cu::TensorMapInterleave::None, swizzle,
      cu::TensorMapL2Promotion::Bytes128, cu::TensorMapFill::Zero);
  mendSmallTensorMap(map, spec, view);
  return map;
}

void GpuKernel::run(const Launch &launch, Dim3 blocks,
                    void **parameters) const {
  // The cubin itself states the size of its clusters.
  ContextScope scope(context);
  driver().cuLaunchKernel(function, blocks[0], blocks[1], blocks[2], threads, 1,
                          1, sharedBytes, launch.stream, parameters, nullptr);
}
