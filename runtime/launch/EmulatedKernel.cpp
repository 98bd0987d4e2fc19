// Hands launches to the emulator.

#include "launch/EmulatedKernel.h"
#include "emulator/Emulator.h"
#include "memory/Buffer.h"

#include <algorithm>
#include <bit>

using namespace smalti::rt;

/// What a block can have, as on Hopper.
static constexpr uint32_t SharedBytes = 227 << 10;

EmulatedKernel::EmulatedKernel(const smalti_kernel_info &info,
                               std::shared_ptr<const void> entry)
    : Kernel(info), entry(std::move(entry)) {
  residentBlocks = std::max(emu::multiprocessorCount / cluster, 1U) * cluster;
  maxDynamicSharedBytes = SharedBytes - std::min(sharedBytes, SharedBytes);
}

uint32_t
EmulatedKernel::countResidentBlocks(uint32_t blockThreads,
                                    uint32_t dynamicSharedBytes) const {
  if (dynamicSharedBytes > maxDynamicSharedBytes)
    return 0;
  return emu::maxResidentThreads / std::max(blockThreads, 32U);
}

uint32_t EmulatedKernel::suggestThreads(uint32_t) const {
  return std::min(maxThreads, 256U);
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

void EmulatedKernel::run(const Launch &launch, Dim3 grid, const Blocks &blocks,
                         void **parameters) const {
  std::vector<emu::MemoryRange> ranges;
  ranges.reserve(launch.arrays.size());
  for (const ArrayView &array : launch.arrays)
    ranges.push_back({reinterpret_cast<const void *>(array.begin),
                      reinterpret_cast<const void *>(array.end)});
  if (!launch.table.empty())
    ranges.push_back(
        {launch.table.data(), std::to_address(launch.table.end())});
  if (launch.anyMemory)
    for (auto [address, bytes] : listEmulatedMemory())
      ranges.push_back({reinterpret_cast<const void *>(address),
                        reinterpret_cast<const void *>(address + bytes)});
  if (auto fault =
          emu::launch({.entry = entry.get(),
                       .parameters = parameters,
                       .grid = grid,
                       .threads = blocks.threads,
                       .sharedBytes = sharedBytes + blocks.dynamicSharedBytes,
                       .cluster = cluster,
                       .arrays = ranges,
                       .cooperative = cooperative,
                       .clusterShape = blocks.cluster}))
    throw KernelFault(fault->str());
}
