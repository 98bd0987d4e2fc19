"""The sum of a vector: threads stride over it, then each block adds up in a tree."""

from typing import Any

import numpy as np

from smalti import cuda

THREADS = 256


@cuda.jit
def reduction_kernel(x, sums):
    partial = cuda.shared.array(THREADS, np.float32)
    thread = cuda.threadIdx.x
    total = np.float32(0)
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        total += x[i]
    partial[thread] = total
    cuda.syncthreads()

    half = THREADS // 2
    while half > 0:
        if thread < half:
            partial[thread] += partial[thread + half]
        cuda.syncthreads()
        half //= 2
    if thread == 0:
        sums[cuda.blockIdx.x] = partial[0]


def reduction(x: Any, parts: Any, out: Any) -> None:
    """`out[0] = x.sum()`, in float32. `parts` has room for one sum from each block."""
    reduction_kernel[parts.shape[0], THREADS](x, parts)
    reduction_kernel[1, THREADS](parts, out)
