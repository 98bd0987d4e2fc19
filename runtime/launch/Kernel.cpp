// Turns a user's grid and arguments into a kernel's blocks and parameters.

#include "launch/Kernel.h"
#include "launch/StackArena.h"

#include <algorithm>
#include <stdexcept>

using namespace smalti::rt;

static constexpr Grid MaxGrid = {INT32_MAX, UINT16_MAX, UINT16_MAX};

void smalti::rt::checkGrid(const Grid &grid) {
  for (size_t axis = 0; axis < grid.size(); ++axis)
    if (grid[axis] < 0 || grid[axis] > MaxGrid[axis])
      throw std::invalid_argument("the grid has " + std::to_string(grid[axis]) +
                                  " blocks along axis " + std::to_string(axis) +
                                  ", which takes from 0 to " +
                                  std::to_string(MaxGrid[axis]));
}

static bool isValid(const smalti_hidden_parameter &parameter,
                    uint32_t argumentCount) {
  if (!parameter.is_tensor_map)
    return parameter.grid_axis < MaxGrid.size();
  const smalti_tensor_map_spec &spec = parameter.tensor_map;
  auto isArgument = [&](uint32_t index) { return index < argumentCount; };
  return spec.rank >= 1 && spec.rank <= SMALTI_MAX_TENSOR_MAP_RANK &&
         isArgument(spec.base) &&
         std::all_of(spec.extents, spec.extents + spec.rank, isArgument) &&
         std::all_of(spec.strides, spec.strides + spec.rank - 1, isArgument);
}

Kernel::Kernel(const smalti_kernel_info &info)
    : threads(info.threads), sharedBytes(info.shared_bytes),
      cluster(info.cluster), persistent(info.persistent),
      argumentCount(info.argument_count),
      hidden(info.hidden, info.hidden + info.hidden_count),
      tensorMaps(hidden.size()) {
  if (threads == 0 || cluster == 0)
    throw std::invalid_argument("a kernel's block and cluster cannot be empty");
  for (size_t index = 0; index < hidden.size(); ++index) {
    if (!isValid(hidden[index], info.argument_count))
      throw std::invalid_argument("hidden parameter " + std::to_string(index) +
                                  " names an axis or argument that is absent");
    if (hidden[index].is_tensor_map)
      tensorMaps[index].entries.resize(1U << TensorMapCache::IndexBits);
  }
}

Dim3 Kernel::countBlocks(const Grid &grid) const {
  int64_t blocks = persistent ? grid[0] * grid[1] * grid[2] : grid[0] * cluster;
  if (blocks > MaxGrid[0])
    throw std::invalid_argument(
        "this kernel's grid comes to " + std::to_string(blocks) +
        " blocks, but the limit is " + std::to_string(MaxGrid[0]));
  if (!persistent)
    return {uint32_t(blocks), uint32_t(grid[1]), uint32_t(grid[2])};
  auto rounded = uint32_t((blocks + cluster - 1) / cluster * cluster);
  return {std::min(rounded, residentBlocks), 1, 1};
}

TensorMap Kernel::getTensorMap(size_t index,
                               std::span<const int64_t> arguments) const {
  const smalti_tensor_map_spec &spec = hidden[index].tensor_map;
  TensorMapView view = {reinterpret_cast<void *>(arguments[spec.base])};
  for (uint32_t dim = 0; dim < spec.rank; ++dim)
    view.extents[dim] = arguments[spec.extents[dim]];
  for (uint32_t dim = 0; dim + 1 < spec.rank; ++dim)
    view.strides[dim] = arguments[spec.strides[dim]] * spec.element_bytes;
  // This also keeps a view from matching an entry that was never filled.
  if (view.extents[0] == 0)
    throw std::invalid_argument("a tensor map cannot describe an empty array");

  // Allocators align generously, so Fibonacci hashing takes the high bits.
  uint64_t hash = uint64_t(arguments[spec.base]) * 0x9E3779B97F4A7C15;
  TensorMapCache &cache = tensorMaps[index];
  std::scoped_lock lock(cache.mutex);
  auto &entry = cache.entries[hash >> (64 - TensorMapCache::IndexBits)];
  if (entry.first != view)
    entry = {view, encode(spec, view)};
  return entry.second;
}

void Kernel::launch(const Launch &launch) const {
  checkGrid(launch.grid);
  if (launch.arguments.size() != argumentCount)
    throw std::invalid_argument("the compiled kernel has " +
                                std::to_string(argumentCount) +
                                " parameters, but its arguments come to " +
                                std::to_string(launch.arguments.size()));
  if (std::ranges::count(launch.grid, 0) != 0)
    return;
  Dim3 blocks = countBlocks(launch.grid);

  // A narrow parameter is the first bytes of its slot, and none is modified.
  StackArena<2048> arena;
  auto **parameters =
      arena.allocateArray<const void *>(argumentCount + hidden.size());
  const void **next = parameters;
  for (const int64_t &argument : launch.arguments)
    *next++ = &argument;
  for (size_t index = 0; index < hidden.size(); ++index) {
    if (hidden[index].is_tensor_map)
      *next++ = std::construct_at(arena.allocateArray<TensorMap>(1),
                                  getTensorMap(index, launch.arguments));
    else
      *next++ = &launch.grid[hidden[index].grid_axis];
  }
  run(launch, blocks, const_cast<void **>(parameters));
}
