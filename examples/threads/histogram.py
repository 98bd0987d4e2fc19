"""A histogram of bytes: each block counts in shared memory, then adds to the result."""

from typing import Any

import numpy as np

from smalti import cuda

BINS, THREADS = 256, 256


@cuda.jit
def histogram_kernel(data, counts):
    own = cuda.shared.array(BINS, np.int32)
    for value in range(cuda.threadIdx.x, BINS, cuda.blockDim.x):
        own[value] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), data.size, cuda.gridsize(1)):
        cuda.atomic.add(own, data[i], 1)
    cuda.syncthreads()
    for value in range(cuda.threadIdx.x, BINS, cuda.blockDim.x):
        cuda.atomic.add(counts, value, own[value])


def histogram(data: Any, counts: Any, *, blocks: int = 1024) -> None:
    """Adds to the 256 int32 `counts` how often each value is in the uint8 `data`."""
    histogram_kernel[blocks, THREADS](data, counts)
