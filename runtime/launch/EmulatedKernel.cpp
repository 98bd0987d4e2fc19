// Hands launches to the emulator.

#include "launch/EmulatedKernel.h"
#include "emulator/Emulator.h"

#include <algorithm>
#include <bit>

using namespace smalti::rt;

EmulatedKernel::EmulatedKernel(const smalti_kernel_info &info,
                               std::shared_ptr<const void> entry)
    : Kernel(info), entry(std::move(entry)) {
  residentBlocks = std::max(emu::multiprocessorCount / cluster, 1U) * cluster;
}

TensorMap EmulatedKernel::encode(const smalti_tensor_map_spec &spec,
                                 const TensorMapView &view) const {
  emu::TensorMap map;
  if (auto refusal = emu::encodeTensorMap(
          map, {view.base, spec.element_bytes, spec.rank, view.extents,
                view.strides, std::to_array(spec.box), spec.swizzle}))
    throw std::runtime_error(*refusal);
  return std::bit_cast<TensorMap>(map);
}

void EmulatedKernel::run(const Launch &launch, Dim3 blocks,
                         void **parameters) const {
  std::vector<emu::MemoryRange> ranges;
  ranges.reserve(launch.arrays.size());
  for (const ArrayView &array : launch.arrays)
    ranges.push_back({reinterpret_cast<const void *>(array.begin),
                      reinterpret_cast<const void *>(array.end)});
  if (auto fault = emu::launch({entry.get(),
                                parameters,
                                blocks,
                                {threads, 1, 1},
                                sharedBytes,
                                cluster,
                                ranges}))
    throw KernelFault(fault->str());
}
