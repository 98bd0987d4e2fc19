"""A matrix product through shared memory: each thread sums one element."""

from typing import Any

import numpy as np

from smalti import cuda

TILE = 16


@cuda.jit
def matmul_kernel(a, b, out):
    left = cuda.shared.array((TILE, TILE), np.float32)
    right = cuda.shared.array((TILE, TILE), np.float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    m, n = out.shape
    k = a.shape[1]
    zero = np.float32(0)

    total = zero
    for start in range(0, k, TILE):
        left[y, x] = a[row, start + x] if row < m and start + x < k else zero
        right[y, x] = b[start + y, column] if start + y < k and column < n else zero
        cuda.syncthreads()
        for step in range(TILE):
            total += left[y, step] * right[step, x]
        cuda.syncthreads()
    if row < m and column < n:
        out[row, column] = total


def matmul(a: Any, b: Any, out: Any) -> None:
    """`out = a @ b`, in float32."""
    m, n = out.shape
    grid = ((n + TILE - 1) // TILE, (m + TILE - 1) // TILE)
    matmul_kernel[grid, (TILE, TILE)](a, b, out)
