"""A transposed copy through shared memory, so that reads and writes are both in rows."""

from typing import Any

import numpy as np

from smalti import cuda

TILE, ROWS_AT_ONCE = 32, 8
# One more column puts each element of a column in a bank of its own.
PADDED = TILE + 1


@cuda.jit
def transpose_kernel(source, out):
    tile = cuda.shared.array((TILE, PADDED), np.float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    top, left = cuda.blockIdx.y * TILE, cuda.blockIdx.x * TILE
    rows, columns = source.shape
    for i in range(0, TILE, ROWS_AT_ONCE):
        if top + y + i < rows and left + x < columns:
            tile[y + i, x] = source[top + y + i, left + x]
    cuda.syncthreads()
    for i in range(0, TILE, ROWS_AT_ONCE):
        if left + y + i < columns and top + x < rows:
            out[left + y + i, top + x] = tile[x, y + i]


def transpose(source: Any, out: Any) -> None:
    """`out = source.T`, in float32."""
    rows, columns = source.shape
    grid = ((columns + TILE - 1) // TILE, (rows + TILE - 1) // TILE)
    transpose_kernel[grid, (TILE, ROWS_AT_ONCE)](source, out)
