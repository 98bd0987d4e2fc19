"""One Jacobi step on a grid: each thread averages a point's four neighbours."""

from typing import Any

import numpy as np

from smalti import cuda

WIDTH, HEIGHT = 32, 8


@cuda.jit
def stencil_kernel(u, out):
    j, i = cuda.grid(2)
    rows, columns = out.shape
    if 0 < i < rows - 1 and 0 < j < columns - 1:
        around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
        out[i, j] = np.float32(0.25) * around
    elif i < rows and j < columns:
        out[i, j] = u[i, j]


def stencil(u: Any, out: Any) -> None:
    """Writes the averages of `u` to `out`, and copies its edges."""
    rows, columns = out.shape
    grid = ((columns + WIDTH - 1) // WIDTH, (rows + HEIGHT - 1) // HEIGHT)
    stencil_kernel[grid, (WIDTH, HEIGHT)](u, out)
