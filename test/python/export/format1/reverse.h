/* Written by `smalti export` for sm_90, from the kernel and arguments
 *
 *   reverse 'float32[::1, :]' 'float32[:, ::1]'
 *
 * Link with Smalti::runtime. After a failure, smalti_last_error says why. */

#ifndef SMALTI_EXPORTED_reverse_28B265382F1249F3
#define SMALTI_EXPORTED_reverse_28B265382F1249F3

#include <smalti_runtime.h>
#include <string.h>

#if SMALTI_EXPORT_FORMAT < 1
#error "this kernel needs a newer Smalti runtime"
#endif

struct reverse_arg_x {
  const float *data;
  int64_t shape[2];
  int64_t strides[2];
};

struct reverse_arg_out {
  float *data;
  int64_t shape[2];
  int64_t strides[2];
};

static inline const struct smalti_export *reverse_export(void) {
  static const struct smalti_export_parameter parameters[] = {
      {"x", 2, 4},
      {"out", 2, 4},
  };
  static const struct smalti_assumption assumptions[] = {
      {0, SMALTI_ADDRESS_MULTIPLE, 0, 16},
      {0, SMALTI_F_CONTIGUOUS, 0, 0},
      {0, SMALTI_SPAN_AT_MOST, 0, 2147483647},
      {1, SMALTI_ADDRESS_MULTIPLE, 0, 16},
      {1, SMALTI_C_CONTIGUOUS, 0, 0},
      {1, SMALTI_SPAN_AT_MOST, 0, 2147483647},
      {1, SMALTI_DISJOINT, 0, 0},
  };
  static const struct smalti_export exported = {
      /* format */ 1,
      /* name */ "reverse",
      /* capability */ 90,
      /* cubin_hash */ UINT64_C(0x28b265382f1249f3),
      /* info */ {"reverse", 0, 0, 1, false, 10, 0, NULL, false, 0},
      /* parameters */ 2, parameters,
      /* assumptions */ 7, assumptions,
      /* small_grid */ true,
      /* carveout */ -1};
  return &exported;
}

/* Loads the content of the cubin that was written with this header, on the GPU
 * with that ordinal. smalti_kernel_unload undoes it. */
static inline bool reverse_load(
    const void *cubin, size_t bytes, int device, struct smalti_kernel **kernel) {
  return smalti_export_load(reverse_export(), cubin, bytes, device, kernel);
}

/* Checks the arguments and queues the kernel on a CUstream. It does not wait.
 * The grid counts blocks, and strides count elements. */
static inline bool reverse_launch(
    const struct smalti_kernel *kernel,
    struct smalti_dim3 grid,
    struct smalti_dim3 block,
    uint32_t shared_bytes,
    void *stream,
    struct reverse_arg_x arg_x,
    struct reverse_arg_out arg_out) {
  const int64_t extents[3] = {grid.x, grid.y, grid.z};
  int64_t slots[10] = {0};
  const struct smalti_blocks blocks = {block, {1, 1, 1}, shared_bytes};
  slots[0] = (intptr_t)arg_x.data;
  memcpy(slots + 1, arg_x.shape, sizeof arg_x.shape);
  memcpy(slots + 3, arg_x.strides, sizeof arg_x.strides);
  slots[5] = (intptr_t)arg_out.data;
  memcpy(slots + 6, arg_out.shape, sizeof arg_out.shape);
  memcpy(slots + 8, arg_out.strides, sizeof arg_out.strides);
  return smalti_export_launch(reverse_export(), kernel, extents,
                              &blocks, stream, slots);
}

#endif
