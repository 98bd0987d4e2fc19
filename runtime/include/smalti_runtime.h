/* The runtime's C API: loads and launches compiled kernels on a GPU.
 *
 * Every function may be called from any thread. One that returns bool gives
 * false on failure, and smalti_last_error then says why. */

#ifndef SMALTI_RUNTIME_H
#define SMALTI_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SMALTI_MAX_TENSOR_MAP_RANK = 5 };

/* How to make a tiled tensor map from a launch's arguments. Dimensions go
 * innermost first. base, extents and strides are positions of arguments. */
struct smalti_tensor_map_spec {
  uint32_t base;
  uint32_t element_bytes;
  uint32_t rank;
  uint32_t extents[SMALTI_MAX_TENSOR_MAP_RANK];
  /* Of every dimension but the innermost; the arguments count elements. */
  uint32_t strides[SMALTI_MAX_TENSOR_MAP_RANK - 1];
  uint32_t box[SMALTI_MAX_TENSOR_MAP_RANK];
  /* 0, 32, 64 or 128 bytes. */
  uint32_t swizzle;
};

/* A parameter that the runtime fills: a tensor map, or an extent of the grid.
 */
struct smalti_hidden_parameter {
  bool is_tensor_map;
  uint32_t grid_axis;
  struct smalti_tensor_map_spec tensor_map;
};

/* What the compiler says about launching a kernel. */
struct smalti_kernel_info {
  const char *symbol;
  uint32_t threads;
  uint32_t shared_bytes;
  uint32_t cluster;
  /* The kernel loops over the grid, so only resident blocks are started. */
  bool persistent;
  uint32_t argument_count;
  /* These follow the arguments. */
  uint32_t hidden_count;
  const struct smalti_hidden_parameter *hidden;
  /* The rest is for kernels of the thread language, whose `threads` is 0. */
  /* The kernel synchronizes its grid, so all blocks must be resident. */
  bool cooperative;
  /* The most threads that it allows in a block, or 0 for no bound. */
  uint32_t max_threads;
};

struct smalti_kernel;

/* Loads a cubin into the primary context of the device with that ordinal. */
bool smalti_kernel_load(const struct smalti_kernel_info *info,
                        const void *cubin, int device,
                        struct smalti_kernel **kernel);

/* Queues the kernel on a CUstream, and does not wait. Each argument fills one
 * slot: an integer is sign-extended, and a float's bits are the low ones. */
bool smalti_kernel_launch(const struct smalti_kernel *kernel,
                          const int64_t grid[3], void *stream,
                          const int64_t *arguments);

/* No launch of the kernel may be pending, and no graph may hold one. */
void smalti_kernel_unload(struct smalti_kernel *kernel);

/* This thread's last failure. The text lasts until its next. */
const char *smalti_last_error(void);

#ifdef __cplusplus
}
#endif

#endif /* SMALTI_RUNTIME_H */
