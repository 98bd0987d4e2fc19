"""What the tests of matrix products share."""

import ml_dtypes
import numpy as np

import smalti
import smalti.tile as ct
from tolerances import assert_close

BF16 = ml_dtypes.bfloat16


def random(shape, dtype=np.float16, seed=0):
    """An array whose start is aligned, as a GPU allocation's is."""
    rng = np.random.default_rng([seed, *shape])
    size = np.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 256, np.uint8)
    array = raw[-raw.ctypes.data % 256 :][:size].view(dtype).reshape(shape)
    if np.dtype(dtype).kind in "iu":
        array[...] = rng.integers(-100, 100, shape).astype(dtype)
    else:
        array[...] = rng.standard_normal(shape).astype(dtype)
    return array


def exact(array):
    return array.astype(np.float64)


def run(kernel, grid, *args, **hints):
    """Launches a fresh copy of the kernel, and returns how it was compiled."""
    kernel = kernel.replace_hints(**hints)
    ct.launch(None, grid, kernel, args)
    return lambda: smalti.compile(kernel, args).explain()


def assert_product(actual, expected, depth, dtype=None):
    """Tensor cores truncate as they add, so the error grows with the depth."""
    assert_close(actual, expected, dtype=dtype, scale=depth / 4)
