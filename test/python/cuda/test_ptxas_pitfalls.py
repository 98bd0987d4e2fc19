"""Negations and loops that ptxas would miscompile in their plain form."""

import numpy as np
import pytest

import smalti.tile as ct
from smalti import cuda


def edges(dtype):
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.min + 1, -5, -1, 0, 1, 9, limits.max], dtype)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32])
def test_a_thread_wraps_before_it_widens(dtype):
    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        out[0, i] = dtype(-x[i])
        out[1, i] = dtype(abs(x[i]))

    x, out = edges(dtype), np.zeros((2, 8), np.int64)
    kernel[1, 8](x, out)
    np.testing.assert_array_equal(out, [-x, abs(x)])


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32])
def test_a_tile_wraps_before_it_widens(dtype):
    @ct.kernel
    def kernel(x, out):
        tile = ct.load(x, (0,), (8,))
        ct.store(out, (0,), (-tile).astype(ct.int64))
        ct.store(out, (1,), ct.abs(tile).astype(ct.int64))

    x, out = edges(dtype), np.zeros(16, np.int64)
    ct.launch(None, (1,), kernel, (x, out))
    np.testing.assert_array_equal(out, [*-x, *abs(x)])


def test_a_loop_counts_down_to_a_negated_bound():
    @cuda.jit
    def kernel(counts, out):
        i = cuda.grid(1)
        power = out[i]
        for _ in range(0, -(counts[i] & 7), -1):
            power *= 33
        out[i] = power

    counts, out = np.arange(8), np.ones(8, np.int64)
    kernel[1, 8](counts, out)
    np.testing.assert_array_equal(out, 33**counts)


@pytest.mark.parametrize("step", [2**29 + 1, 2**30 + 1])
def test_a_loop_takes_very_long_steps(step):
    @cuda.jit
    def kernel(starts, out):
        i = cuda.grid(1)
        digest = out[i]
        for k in range(max(starts[i], 127), 0, -step):
            digest = digest * 33 + k
        out[i] = digest

    starts, out = edges(np.int32), np.zeros(8, np.int64)
    kernel[1, 8](starts, out)
    for start, digest in zip(starts.tolist(), out, strict=True):
        counted = range(max(start, 127), 0, -step)
        assert digest == sum(k * 33**n for n, k in enumerate(reversed(counted)))
