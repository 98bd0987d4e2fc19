"""A scaled sum of two vectors: each thread does one element."""

from typing import Any

import numpy as np

from smalti import cuda

THREADS = 256


@cuda.jit
def saxpy_kernel(a, x, y, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a * x[i] + y[i]


def saxpy(a: float, x: Any, y: Any, out: Any) -> None:
    """`out = a * x + y`, in float32."""
    blocks = (out.shape[0] + THREADS - 1) // THREADS
    saxpy_kernel[blocks, THREADS](np.float32(a), x, y, out)
