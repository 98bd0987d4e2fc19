// A loaded kernel, and the part of launching it that both devices share.

#ifndef SMALTI_RUNTIME_LAUNCH_KERNEL_H
#define SMALTI_RUNTIME_LAUNCH_KERNEL_H

#include "memory/ArrayView.h"
#include "smalti_runtime.h"

#include <array>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace smalti::rt {

using Grid = std::array<int64_t, 3>;
using Dim3 = std::array<uint32_t, 3>;

struct Launch {
  /// The user's grid, in logical blocks.
  Grid grid = {1, 1, 1};
  void *stream = nullptr;
  /// One slot for each argument, as `smalti_kernel_launch` takes them.
  std::span<const int64_t> arguments;
  /// The arrays among them, which the emulator checks accesses against.
  std::span<const ArrayView> arrays = {};
};

struct alignas(128) TensorMap {
  std::array<uint64_t, 16> words;
};

/// What a launch's arguments decide of a tensor map.
struct TensorMapView {
  void *base = nullptr;
  std::array<uint64_t, SMALTI_MAX_TENSOR_MAP_RANK> extents = {};
  /// In bytes, of every dimension but the innermost.
  std::array<uint64_t, SMALTI_MAX_TENSOR_MAP_RANK - 1> strides = {};

  bool operator==(const TensorMapView &) const = default;
};

/// Throws std::invalid_argument unless every GPU can launch this grid.
void checkGrid(const Grid &grid);

class Kernel {
public:
  Kernel(const Kernel &) = delete;
  Kernel &operator=(const Kernel &) = delete;
  virtual ~Kernel() = default;

  size_t getArgumentCount() const { return argumentCount; }

  /// Fills the hidden parameters and starts the blocks; with an empty grid it
  /// does nothing. Thread-safe. Throws on failure.
  void launch(const Launch &launch) const;

protected:
  explicit Kernel(const smalti_kernel_info &info);

  virtual TensorMap encode(const smalti_tensor_map_spec &spec,
                           const TensorMapView &view) const = 0;
  virtual void run(const Launch &launch, Dim3 blocks,
                   void **parameters) const = 0;

  const uint32_t threads;
  const uint32_t sharedBytes;
  const uint32_t cluster;
  const bool persistent;
  /// How many blocks the device holds at once. A subclass sets it.
  uint32_t residentBlocks = 0;

private:
  Dim3 countBlocks(const Grid &grid) const;
  TensorMap getTensorMap(size_t index,
                         std::span<const int64_t> arguments) const;

  /// The tensor maps last encoded for one parameter, placed by their address.
  struct TensorMapCache {
    static constexpr unsigned IndexBits = 4;
    std::mutex mutex;
    std::vector<std::pair<TensorMapView, TensorMap>> entries;
  };

  const size_t argumentCount;
  const std::vector<smalti_hidden_parameter> hidden;
  mutable std::vector<TensorMapCache> tensorMaps;
};

} // namespace smalti::rt

#endif // SMALTI_RUNTIME_LAUNCH_KERNEL_H
