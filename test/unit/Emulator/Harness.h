// Runs C++ lambdas as kernels on the emulator, with no compiler involved.

#ifndef SMALTI_TEST_UNIT_EMULATOR_HARNESS_H
#define SMALTI_TEST_UNIT_EMULATOR_HARNESS_H

#include "emulator/Emulator.h"
#include "emulator/Ops.h"

#include <gmock/gmock.h>

#include <functional>

namespace smalti::emu::test {

/// The sites of lines 1 and 2 of "k.py".
inline constexpr Site line1 = 1, line2 = 8;

/// The fault's text, or "" if there is none. `body` gets the thread's x index.
inline std::string run(Launch config, std::function<void(uint32_t)> body) {
  static constexpr KernelDescriptor kernel = {
      abiVersion, 4096,
      [](void *const *parameters) {
        (*static_cast<decltype(body) *>(parameters[0]))(
            ops::specialRegister(Register::ThreadX));
      },
      "\0"
      "1:k.py\0"
      "2:k.py"};
  void *parameter = &body;
  config.entry = &kernel;
  config.parameters = &parameter;
  std::optional<Fault> fault = launch(config);
  return fault ? fault->str() : "";
}

/// One block with 32 KiB of shared memory.
inline Launch oneBlock(uint32_t threads, uint64_t seed = 0) {
  return {.threads = {threads, 1, 1}, .sharedBytes = 32768, .seed = seed};
}

inline Launch clusterOfTwo(uint32_t threads, uint64_t seed = 0) {
  Launch config = oneBlock(threads, seed);
  config.grid[0] = config.cluster = 2;
  return config;
}

inline uint32_t shared(uint32_t offset) { return ops::sharedBase() + offset; }

inline uint32_t readShared(uint32_t offset, Site at = line1) {
  return *static_cast<uint32_t *>(ops::loadShared(at, shared(offset), 4));
}

inline void writeShared(uint32_t offset, uint32_t value, Site at = line1) {
  *static_cast<uint32_t *>(ops::storeShared(at, shared(offset), 4, 1)) = value;
}

inline uint32_t getRank() {
  return ops::specialRegister(Register::ClusterRank);
}

/// The first fault under any of a few seeds.
inline std::string runSeeds(Launch config, std::function<void(uint32_t)> body) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    config.seed = seed;
    if (std::string fault = run(config, body); !fault.empty())
      return fault;
  }
  return "";
}

} // namespace smalti::emu::test

#endif // SMALTI_TEST_UNIT_EMULATOR_HARNESS_H
