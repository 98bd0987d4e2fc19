"""A sparse matrix in compressed rows times a vector: each thread does one row."""

from typing import Any

import numpy as np

from smalti import cuda

THREADS = 256


@cuda.jit
def spmv_kernel(starts, columns, values, x, out):
    row = cuda.grid(1)
    if row < out.size:
        total = np.float32(0)
        for at in range(starts[row], starts[row + 1]):
            total += values[at] * x[columns[at]]
        out[row] = total


def spmv(starts: Any, columns: Any, values: Any, x: Any, out: Any) -> None:
    """`out = a @ x`, where row `i` of `a` is from `starts[i]` up to `starts[i + 1]`."""
    blocks = (out.shape[0] + THREADS - 1) // THREADS
    spmv_kernel[blocks, THREADS](starts, columns, values, x, out)
