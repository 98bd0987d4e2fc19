/* Written by `smalti export` for sm_90, from the kernel and arguments
 *
 *   matmul_kernel 'bfloat16[:, ::1]' 'bfloat16[:, ::1]' 'bfloat16[:, ::1]' '(128, 256, 64)' False
 *
 * Link with Smalti::runtime. After a failure, smalti_last_error says why. */

#ifndef SMALTI_EXPORTED_matmul_28B265382F1249F3
#define SMALTI_EXPORTED_matmul_28B265382F1249F3

#include <smalti_runtime.h>
#include <string.h>

#if SMALTI_EXPORT_FORMAT < 1
#error "this kernel needs a newer Smalti runtime"
#endif

struct matmul_arg_a {
  const void *data; /* Of bfloat16. */
  int64_t shape[2];
  int64_t strides[2];
};

struct matmul_arg_b {
  const void *data; /* Of bfloat16. */
  int64_t shape[2];
  int64_t strides[2];
};

struct matmul_arg_out {
  void *data; /* Of bfloat16. */
  int64_t shape[2];
  int64_t strides[2];
};

static inline const struct smalti_export *matmul_export(void) {
  static const struct smalti_hidden_parameter hidden[] = {
      {false, 0, {0, 0, 0, {0}, {0}, {0}, 0}},
      {false, 1, {0, 0, 0, {0}, {0}, {0}, 0}},
      {false, 2, {0, 0, 0, {0}, {0}, {0}, 0}},
      {true, 0, {10, 2, 2, {12, 11}, {13}, {64, 16}, 128}},
      {true, 0, {0, 2, 2, {2, 1}, {3}, {64, 64}, 128}},
      {true, 0, {5, 2, 2, {7, 6}, {8}, {64, 64}, 128}},
  };
  static const struct smalti_export_parameter parameters[] = {
      {"a", 2, 2},
      {"b", 2, 2},
      {"out", 2, 2},
  };
  static const struct smalti_assumption assumptions[] = {
      {0, SMALTI_NOT_EMPTY, 0, 0},
      {0, SMALTI_ADDRESS_MULTIPLE, 0, 16},
      {0, SMALTI_STRIDE_MULTIPLE, 0, 8},
      {0, SMALTI_STRIDE_EQUAL, 1, 1},
      {0, SMALTI_EXTENT_MULTIPLE, 1, 8},
      {0, SMALTI_SPAN_AT_MOST, 0, 4292870142},
      {1, SMALTI_NOT_EMPTY, 0, 0},
      {1, SMALTI_ADDRESS_MULTIPLE, 0, 16},
      {1, SMALTI_STRIDE_MULTIPLE, 0, 8},
      {1, SMALTI_STRIDE_EQUAL, 1, 1},
      {1, SMALTI_EXTENT_MULTIPLE, 1, 8},
      {1, SMALTI_SPAN_AT_MOST, 0, 4292870142},
      {2, SMALTI_NOT_EMPTY, 0, 0},
      {2, SMALTI_ADDRESS_MULTIPLE, 0, 16},
      {2, SMALTI_STRIDE_MULTIPLE, 0, 8},
      {2, SMALTI_STRIDE_EQUAL, 1, 1},
      {2, SMALTI_EXTENT_MULTIPLE, 1, 8},
      {2, SMALTI_SPAN_AT_MOST, 0, 4292870142},
      {2, SMALTI_DISJOINT, 0, 0},
  };
  static const struct smalti_export exported = {
      /* format */ 1,
      /* name */ "matmul_kernel",
      /* capability */ 90,
      /* cubin_hash */ UINT64_C(0x28b265382f1249f3),
      /* info */ {"matmul_kernel", 384, 229440, 2, true, 15, 6, hidden, false, 0},
      /* parameters */ 3, parameters,
      /* assumptions */ 19, assumptions,
      /* small_grid */ false,
      /* carveout */ -1};
  return &exported;
}

/* Loads the content of the cubin that was written with this header, on the GPU
 * with that ordinal. smalti_kernel_unload undoes it. */
static inline bool matmul_load(
    const void *cubin, size_t bytes, int device, struct smalti_kernel **kernel) {
  return smalti_export_load(matmul_export(), cubin, bytes, device, kernel);
}

/* Checks the arguments and queues the kernel on a CUstream. It does not wait.
 * The grid counts blocks, and strides count elements. */
static inline bool matmul_launch(
    const struct smalti_kernel *kernel,
    struct smalti_dim3 grid,
    void *stream,
    struct matmul_arg_a arg_a,
    struct matmul_arg_b arg_b,
    struct matmul_arg_out arg_out) {
  const int64_t extents[3] = {grid.x, grid.y, grid.z};
  int64_t slots[15] = {0};
  slots[0] = (intptr_t)arg_a.data;
  memcpy(slots + 1, arg_a.shape, sizeof arg_a.shape);
  memcpy(slots + 3, arg_a.strides, sizeof arg_a.strides);
  slots[5] = (intptr_t)arg_b.data;
  memcpy(slots + 6, arg_b.shape, sizeof arg_b.shape);
  memcpy(slots + 8, arg_b.strides, sizeof arg_b.strides);
  slots[10] = (intptr_t)arg_out.data;
  memcpy(slots + 11, arg_out.shape, sizeof arg_out.shape);
  memcpy(slots + 13, arg_out.strides, sizeof arg_out.strides);
  return smalti_export_launch(matmul_export(), kernel, extents,
                              NULL, stream, slots);
}

#endif
