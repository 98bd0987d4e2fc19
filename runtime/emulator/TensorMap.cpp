// Encodes tensor maps under the rules of cuTensorMapEncodeTiled.

#include "TensorMap.h"

#include <bit>
#include <cstring>

using namespace smalti::emu;

static_assert(sizeof(TensorMapSpec) <= sizeof(TensorMap));

/// The driver refuses a box that would not fit a multiprocessor's memory.
static constexpr uint64_t maxBoxBytes = 228 << 10;

static std::string refuse(const char *rule, uint64_t value) {
  return std::string("a tensor map's ") + rule + ", not " +
         std::to_string(value);
}

static std::optional<std::string> findProblem(const TensorMapSpec &spec) {
  if (spec.rank < 1 || spec.rank > 5)
    return refuse("rank must be 1 to 5", spec.rank);
  if (!std::has_single_bit(spec.elementBytes) || spec.elementBytes > 8)
    return refuse("elements must have 1, 2, 4 or 8 bytes", spec.elementBytes);
  auto base = reinterpret_cast<uintptr_t>(spec.base);
  if (!base || base % 16)
    return refuse("address must be a positive multiple of 16", base);

  uint64_t boxBytes = spec.elementBytes;
  for (uint32_t dim = 0; dim < spec.rank; ++dim) {
    if (spec.extents[dim] < 1 || spec.extents[dim] > uint64_t{1} << 32)
      return refuse("extents must be 1 to 2^32", spec.extents[dim]);
    if (spec.box[dim] < 1 || spec.box[dim] > 256)
      return refuse("box must have sides of 1 to 256", spec.box[dim]);
    boxBytes *= spec.box[dim];
  }
  for (uint64_t stride : std::span(spec.strides).first(spec.rank - 1))
    if (stride % 16 || stride >> 40)
      return refuse("strides must be multiples of 16 bytes below 2^40", stride);
  if (boxBytes > maxBoxBytes)
    return refuse("box must have few enough bytes to fit shared memory",
                  boxBytes);

  uint32_t rowBytes = spec.box[0] * spec.elementBytes;
  if (rowBytes % 16)
    return refuse("box must have rows of a multiple of 16 bytes", rowBytes);
  uint32_t swizzle = spec.swizzle;
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
    return refuse("swizzle must be 0, 32, 64 or 128 bytes", swizzle);
  if (swizzle && rowBytes > swizzle)
    return refuse("box must have rows of no more bytes than its swizzle",
                  rowBytes);
  return std::nullopt;
}

std::optional<std::string>
smalti::emu::encodeTensorMap(TensorMap &map, const TensorMapSpec &spec) {
  if (std::optional<std::string> problem = findProblem(spec))
    return problem;
  map = {};
  std::memcpy(map.opaque, &spec, sizeof(spec));
  return std::nullopt;
}

std::optional<TensorMapSpec>
smalti::emu::decodeTensorMap(const TensorMap &map) {
  TensorMapSpec spec;
  std::memcpy(&spec, map.opaque, sizeof(spec));
  if (findProblem(spec))
    return std::nullopt;
  return spec;
}

uint8_t *Box::findRow(uint32_t row) const {
  auto *start = static_cast<uint8_t *>(map.base);
  for (uint32_t dim = 1; dim < map.rank; ++dim) {
    uint64_t index = int64_t{corner[dim]} + row % map.box[dim];
    if (index >= map.extents[dim])
      return nullptr;
    start += index * map.strides[dim - 1];
    row /= map.box[dim];
  }
  return start;
}
