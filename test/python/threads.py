"""Runs plain Python functions on the device, for tests of the thread language."""

import numpy as np

from smalti import cuda


def on_device(function, *columns, dtype=np.int64, **options):
    """The function's result for each row of one or two columns."""
    first, second = np.asarray(columns[0]), np.asarray(columns[-1])
    out, count = np.zeros(len(first), dtype), len(columns)
    device = cuda.jit(device=True, **options)(function)

    @cuda.jit(**options)
    def kernel(out, first, second):
        for i in range(len(out)):
            out[i] = device(*(first[i], second[i])[:count])

    kernel[1, 1](out, first, second)
    return out


def result_type(function, *argtypes):
    """The type that the function returns for arguments of these types."""
    return cuda.compile_ptx(function, argtypes, device=True, cc=(9, 0))[1]


def assert_like_numpy(function, *arrays):
    """A kernel of one thread leaves its arguments as Python itself does."""
    expected, actual = ([each.copy("K") for each in arrays] for _ in range(2))
    function(*expected)
    cuda.jit(function)[1, 1](*actual)
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(got, wanted)
