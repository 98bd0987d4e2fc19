/* Written by `smalti export` for sm_90, from the kernel and arguments
 *
 *   scale 'int32[64]' 'int32[:]' 'int32 % 16' 64
 *
 * Link with Smalti::runtime. After a failure, smalti_last_error says why. */

#ifndef SMALTI_EXPORTED_scale_28B265382F1249F3
#define SMALTI_EXPORTED_scale_28B265382F1249F3

#include <smalti_runtime.h>
#include <string.h>

#if SMALTI_EXPORT_FORMAT < 1
#error "this kernel needs a newer Smalti runtime"
#endif

struct scale_arg_x {
  const int32_t *data;
  int64_t shape[1];
  int64_t strides[1];
};

struct scale_arg_y {
  int32_t *data;
  int64_t shape[1];
  int64_t strides[1];
};

static inline const struct smalti_export *scale_export(void) {
  static const struct smalti_export_parameter parameters[] = {
      {"x", 1, 4},
      {"y", 1, 4},
      {"factor", 0, 0},
  };
  static const struct smalti_assumption assumptions[] = {
      {0, SMALTI_ADDRESS_MULTIPLE, 0, 4},
      {0, SMALTI_EXTENT_EQUAL, 0, 64},
      {0, SMALTI_SPAN_AT_MOST, 0, 8585740284},
      {1, SMALTI_ADDRESS_MULTIPLE, 0, 4},
      {1, SMALTI_SPAN_AT_MOST, 0, 8585740284},
      {1, SMALTI_DISJOINT, 0, 0},
      {2, SMALTI_VALUE_MULTIPLE, 0, 16},
  };
  static const struct smalti_export exported = {
      /* format */ 1,
      /* name */ "scale",
      /* capability */ 90,
      /* cubin_hash */ UINT64_C(0x28b265382f1249f3),
      /* info */ {"scale", 32, 0, 1, false, 7, 0, NULL, false, 0},
      /* parameters */ 3, parameters,
      /* assumptions */ 7, assumptions,
      /* small_grid */ false,
      /* carveout */ -1};
  return &exported;
}

/* Loads the content of the cubin that was written with this header, on the GPU
 * with that ordinal. smalti_kernel_unload undoes it. */
static inline bool scale_load(
    const void *cubin, size_t bytes, int device, struct smalti_kernel **kernel) {
  return smalti_export_load(scale_export(), cubin, bytes, device, kernel);
}

/* Checks the arguments and queues the kernel on a CUstream. It does not wait.
 * The grid counts blocks, and strides count elements. */
static inline bool scale_launch(
    const struct smalti_kernel *kernel,
    struct smalti_dim3 grid,
    void *stream,
    struct scale_arg_x arg_x,
    struct scale_arg_y arg_y,
    int32_t arg_factor) {
  const int64_t extents[3] = {grid.x, grid.y, grid.z};
  int64_t slots[7] = {0};
  slots[0] = (intptr_t)arg_x.data;
  memcpy(slots + 1, arg_x.shape, sizeof arg_x.shape);
  memcpy(slots + 2, arg_x.strides, sizeof arg_x.strides);
  slots[3] = (intptr_t)arg_y.data;
  memcpy(slots + 4, arg_y.shape, sizeof arg_y.shape);
  memcpy(slots + 5, arg_y.strides, sizeof arg_y.strides);
  slots[6] = arg_factor;
  return smalti_export_launch(scale_export(), kernel, extents,
                              NULL, stream, slots);
}

#endif
