// Tests what a launch makes of its grid and arguments, and the C API's errors.

#include "launch/Kernel.h"

#include <gmock/gmock.h>

using namespace smalti::rt;
using testing::HasSubstr;
using testing::ThrowsMessage;

namespace {

/// A device with room for six blocks, which records its last launch.
class RecordingKernel : public Kernel {
public:
  explicit RecordingKernel(const smalti_kernel_info &info) : Kernel(info) {
    residentBlocks = 6;
  }

  Dim3 getBlocksFor(Grid grid) {
    blocks = {};
    launch({.grid = grid});
    return blocks;
  }

  mutable Dim3 blocks = {};
  mutable std::vector<TensorMapView> encoded;
  std::function<void(void **)> inspect = [](void **) {};

private:
  uint32_t countResidentBlocks(uint32_t, uint32_t) const override {
    return residentBlocks;
  }
  uint32_t suggestThreads(uint32_t) const override { return 32; }
  TensorMap encode(const smalti_tensor_map_spec &spec,
                   const TensorMapView &view) const override {
    encoded.push_back(view);
    return {{encoded.size()}};
  }
  void run(const Launch &launch, Dim3 count, const Blocks &,
           void **parameters) const override {
    blocks = count;
    inspect(parameters);
  }
};

constexpr smalti_hidden_parameter MatrixMap = {
    .is_tensor_map = true,
    .tensor_map = {.base = 0,
                   .element_bytes = 2,
                   .rank = 2,
                   .extents = {2, 1},
                   .strides = {3}}};

TEST(KernelTest, ClustersWidenTheGrid) {
  RecordingKernel kernel({.threads = 32, .cluster = 2});
  EXPECT_EQ(kernel.getBlocksFor({5, 4, 3}), (Dim3{10, 4, 3}));
  EXPECT_EQ(kernel.getBlocksFor({5, 0, 3}), Dim3{});
  EXPECT_THROW(kernel.getBlocksFor({1 << 30, 1, 1}), std::invalid_argument);
}

TEST(KernelTest, PersistentGridsAreWholeResidentClusters) {
  RecordingKernel kernel({.threads = 32, .cluster = 2, .persistent = true});
  EXPECT_EQ(kernel.getBlocksFor({1, 3, 1}), (Dim3{4, 1, 1}));
  EXPECT_EQ(kernel.getBlocksFor({INT32_MAX, 1, 1}), (Dim3{6, 1, 1}));
  EXPECT_THROW(kernel.getBlocksFor({1 << 16, 1 << 15, 1}),
               std::invalid_argument);
}

TEST(KernelTest, HiddenParametersFollowTheArguments) {
  const smalti_hidden_parameter hidden[] = {{.grid_axis = 1}, MatrixMap};
  RecordingKernel kernel({.threads = 32,
                          .cluster = 1,
                          .argument_count = 4,
                          .hidden_count = 2,
                          .hidden = hidden});
  kernel.inspect = [](void **parameters) {
    EXPECT_EQ(*static_cast<int32_t *>(parameters[1]), 30);
    EXPECT_EQ(*static_cast<int32_t *>(parameters[4]), 7);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(parameters[5]) % 64, 0U);
  };
  const int64_t arguments[] = {4096, 30, 40, 48};
  kernel.launch({.grid = {1, 7, 1}, .arguments = arguments});
  TensorMapView expected = {reinterpret_cast<void *>(4096), {40, 30}, {96}};
  EXPECT_EQ(kernel.encoded, std::vector{expected});
}

TEST(KernelTest, TensorMapsAreEncodedOnlyWhenTheyChange) {
  RecordingKernel kernel({.threads = 32,
                          .cluster = 1,
                          .argument_count = 4,
                          .hidden_count = 1,
                          .hidden = &MatrixMap});
  std::vector<uint64_t> passed;
  kernel.inspect = [&](void **parameters) {
    passed.push_back(static_cast<TensorMap *>(parameters[4])->words[0]);
  };
  using Arguments = std::array<int64_t, 4>;
  for (Arguments arguments :
       {Arguments{4096, 30, 40, 48}, Arguments{4096, 30, 40, 48},
        Arguments{8192, 30, 40, 48}, Arguments{4096, 30, 40, 48},
        Arguments{4096, 31, 40, 48}, Arguments{4096, 31, 40, 56}})
    kernel.launch({.arguments = arguments});
  EXPECT_THAT(passed, testing::ElementsAre(1, 1, 2, 1, 3, 4));
}

TEST(KernelTest, RefusesATensorMapOfAbsentArguments) {
  smalti_kernel_info info = {.threads = 32,
                             .cluster = 1,
                             .argument_count = 3,
                             .hidden_count = 1,
                             .hidden = &MatrixMap};
  EXPECT_THAT([&] { RecordingKernel kernel(info); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("absent")));
}

TEST(CApiTest, ReportsFailureWithoutThrowing) {
  smalti_kernel_info info = {.symbol = "f", .threads = 32, .cluster = 1};
  smalti_kernel *kernel = nullptr;
  EXPECT_FALSE(smalti_kernel_load(&info, "", 1000, &kernel));
  EXPECT_EQ(kernel, nullptr);
  EXPECT_THAT(smalti_last_error(),
              testing::ContainsRegex("NVIDIA driver|cuInit|no GPU 1000"));
}

} // namespace
