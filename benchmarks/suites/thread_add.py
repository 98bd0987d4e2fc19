"""The thread kernel whose launches are timed."""

from smalti import cuda


@cuda.jit
def add(a, b, out):
    i = cuda.grid(1)
    out[i] = a[i] + b[i]
