"""Square roots and quotients of float32 are correctly rounded.

The compiler spells them out itself. PTX's own instructions judge them.
"""

import math

import numpy as np
import pytest

from smalti import cuda
from smalti.cuda import libdevice

ONE = np.float32(1)


@cuda.jit(device=True)
def differ(x, y):
    if math.isnan(x):
        return not math.isnan(y)
    return libdevice.float_as_int(x) != libdevice.float_as_int(y)


@cuda.jit(device=True)
def divide(x, y):
    return cuda.inline_ptx("div.rn.f32 %0, %1, %2;", "=f", ONE, "f", x, "f", y)


@cuda.jit(device=True)
def report(wrong, kind, x, y):
    if cuda.atomic.add(wrong, (kind, 0), 1) == 0:
        wrong[kind, 1], wrong[kind, 2] = x, y


@pytest.mark.gpu
def test_every_root():
    @cuda.jit
    def kernel(wrong):
        for bits in range(cuda.grid(1), 2**32, cuda.gridsize(1)):
            x = libdevice.int_as_float(np.int32(bits))
            root = cuda.inline_ptx("sqrt.rn.f32 %0, %1;", "=f", ONE, "f", x)
            if differ(math.sqrt(x), root):
                report(wrong, 0, x, 0)
            if differ(ONE / math.sqrt(x), divide(ONE, root)):
                report(wrong, 1, x, 0)

    wrong = np.zeros((2, 3))
    kernel[4096, 256](wrong)
    np.testing.assert_array_equal(wrong, 0)


def edge_values():
    """Of every exponent, the fractions that are hardest to round."""
    fractions = [0, 1, 2, 3, 2**22 - 1, 2**22, 2**22 + 1, 2**23 - 2, 2**23 - 1]
    bits = np.add.outer(np.arange(512) << 23, fractions)
    return bits.astype(np.uint32).view(np.float32).ravel()


@pytest.mark.gpu
def test_many_quotients():
    @cuda.jit
    def kernel(edges, wrong):
        for n in range(cuda.grid(1), 2**32, cuda.gridsize(1)):
            mixed = (n * 6364136223846793005) >> 29
            x = libdevice.int_as_float(np.int32(n))
            y = libdevice.int_as_float(np.int32(mixed))
            near, far = edges[n % edges.size], edges[n // edges.size % edges.size]
            pairs = ((x, y), (x, near), (near, x), (near, far), (near * y, y))
            for kind, (a, b) in enumerate(pairs):
                if differ(a / b, divide(a, b)):
                    report(wrong, kind, a, b)

    wrong = np.zeros((5, 3))
    kernel[4096, 256](edge_values(), wrong)
    np.testing.assert_array_equal(wrong, 0)


def test_edge_values_agree_with_numpy():
    @cuda.jit
    def kernel(x, y, out):
        i = cuda.grid(1)
        out[0, i], out[1, i] = math.sqrt(x[i]), ONE / math.sqrt(x[i])
        out[2, i] = x[i] / y[i]

    x = edge_values()
    y, out = np.random.default_rng(0).permutation(x), np.zeros((3, x.size), np.float32)
    kernel[x.size // 256, 256](x, y, out)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(out, [np.sqrt(x), ONE / np.sqrt(x), x / y])
