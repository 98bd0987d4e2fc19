/* The runtime's C API: loads and launches compiled kernels on a GPU.
 *
 * Every function may be called from any thread. One that returns bool gives
 * false on failure, and smalti_last_error then says why.
 *
 * Exported headers fill these structures by position, so none of them ever
 * changes: a new format gets new ones. */

#ifndef SMALTI_RUNTIME_H
#define SMALTI_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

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

struct smalti_dim3 {
  int64_t x, y, z;
};

/* What a launch chooses for a kernel of the thread language. */
struct smalti_blocks {
  struct smalti_dim3 threads;
  /* In blocks; 1, 1, 1 for no clusters. */
  struct smalti_dim3 cluster;
  /* Of dynamic shared memory. */
  uint32_t shared_bytes;
};

/* As smalti_kernel_launch, for a kernel of the thread language. */
bool smalti_kernel_launch_blocks(const struct smalti_kernel *kernel,
                                 const int64_t grid[3],
                                 const struct smalti_blocks *blocks,
                                 void *stream, const int64_t *arguments);

/* No launch of the kernel may be pending, and no graph may hold one. */
void smalti_kernel_unload(struct smalti_kernel *kernel);

/* This thread's last failure. The text lasts until its next. */
const char *smalti_last_error(void);

/* The rest is for the headers that `smalti export` writes. */

/* The newest format that this runtime reads. It reads all earlier ones. */
#define SMALTI_EXPORT_FORMAT 1

/* A number fills one slot of the arguments. An array fills one with its
 * address, then one for each extent, then one for each stride in elements. */
struct smalti_export_parameter {
  const char *name;
  uint32_t rank;
  /* 0 for a number. */
  uint32_t element_bytes;
};

/* What a kernel's code may take for granted. */
enum smalti_assumption_kind {
  /* The array has elements. */
  SMALTI_NOT_EMPTY = 1,
  /* Its address is a multiple of `value`. */
  SMALTI_ADDRESS_MULTIPLE = 2,
  SMALTI_EXTENT_EQUAL = 3,
  SMALTI_EXTENT_MULTIPLE = 4,
  SMALTI_STRIDE_EQUAL = 5,
  /* The stride is also positive, and below 2^40 bytes. */
  SMALTI_STRIDE_MULTIPLE = 6,
  /* Its elements lie in a row, with the last axis or the first fastest. */
  SMALTI_C_CONTIGUOUS = 7,
  SMALTI_F_CONTIGUOUS = 8,
  /* It spans at most `value` bytes, and the kernel gets its extents and strides
   * in 32 bits. */
  SMALTI_SPAN_AT_MOST = 9,
  /* Its range of addresses meets no other's, and no zero stride repeats it. */
  SMALTI_DISJOINT = 10,
  /* The integer is a multiple of `value`. */
  SMALTI_VALUE_MULTIPLE = 11
};

struct smalti_assumption {
  uint32_t parameter;
  /* A smalti_assumption_kind. */
  uint32_t kind;
  uint32_t axis;
  int64_t value;
};

struct smalti_export {
  /* This comes first in every format. */
  uint32_t format;
  const char *name;
  /* 90 for sm_90. */
  uint32_t capability;
  /* The cubin's 64-bit FNV-1a hash. */
  uint64_t cubin_hash;
  struct smalti_kernel_info info;
  uint32_t parameter_count;
  const struct smalti_export_parameter *parameters;
  uint32_t assumption_count;
  const struct smalti_assumption *assumptions;
  /* For a thread kernel: it counts the threads along an axis in 32 bits. */
  bool small_grid;
  /* The percentage of the cache to use as shared memory, or -1. */
  int32_t carveout;
};

/* As smalti_kernel_load, if the cubin is the export's and suits the device. */
bool smalti_export_load(const struct smalti_export *exported, const void *cubin,
                        size_t bytes, int device,
                        struct smalti_kernel **kernel);

/* Launches, if the assumptions hold. `blocks` is null for a tile kernel. */
bool smalti_export_launch(const struct smalti_export *exported,
                          const struct smalti_kernel *kernel,
                          const int64_t grid[3],
                          const struct smalti_blocks *blocks, void *stream,
                          const int64_t *arguments);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* SMALTI_RUNTIME_H */
