"""Reductions: their axes, dtypes, ties and NaNs, and custom ones."""

import ml_dtypes
import numpy as np
import pytest

import smalti.tile as ct
from tile_support import FLOATS, check, numbered, random


@pytest.mark.parametrize(
    "shape", [(1,), (8,), (4096,), (1, 512), (128, 2), (32, 64), (48, 80), (4, 8, 16)]
)
def test_axes(shape):
    x = random(shape, np.int32)
    axes = (None, *range(len(shape)), (), *[(0, -1)] * (len(shape) > 1))

    def function(x):
        sums = (ct.sum(x, axis) for axis in axes)
        return *sums, *(x - ct.max(x, axis, keepdims=True) for axis in axes)

    sums = [x.sum(axis, np.int32) for axis in axes]
    check(function, [x], [*sums, *(x - x.max(axis, keepdims=True) for axis in axes)])


@pytest.mark.parametrize(
    "dtype", [np.int8, np.uint8, np.int16, np.uint32, np.int64, np.uint64]
)
def test_integers(dtype):
    x = random((8, 64), dtype) | 1

    def function(x):
        return tuple(
            op(x, 1) for op in (ct.sum, ct.prod, ct.min, ct.max, ct.argmin, ct.argmax)
        )

    positions = [x.argmin(1).astype(np.int32), x.argmax(1).astype(np.int32)]
    check(
        function, [x], [x.sum(1, dtype), x.prod(1, dtype), x.min(1), x.max(1), *positions]
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats(dtype):
    x = (1 + random((16, 128), np.float64) / 16).astype(dtype)
    exact = x.astype(np.float64)
    expected = [exact.sum(1), exact.prod(0), exact.min(1), exact.max(0), exact.sum()]
    check(
        lambda x: (ct.sum(x, 1), ct.prod(x, 0), ct.min(x, 1), ct.max(x, 0), ct.sum(x)),
        [x],
        expected,
        dtype,
    )


def test_bools_count_as_integers():
    x = random((4, 32), np.bool_)
    expected = [each.astype(np.int32) for each in (x.sum(1), x.max(0), x.argmin(1))]
    check(lambda x: (ct.sum(x, 1), ct.max(x, 0), ct.argmin(x, 1)), [x], expected)


def test_ties_go_to_the_lowest_index():
    x = (random((32, 96), np.uint8) % 3).astype(np.float32)
    axes = (0, 1, None)

    def function(x):
        return *(ct.argmax(x, axis) for axis in axes), *(
            ct.argmin(x, axis, keepdims=True) for axis in axes
        )

    expected = [x.argmax(axis) for axis in axes] + [
        x.argmin(axis, keepdims=True) for axis in axes
    ]
    check(function, [x], [each.astype(np.int32) for each in expected])


def test_nan_is_ignored_unless_it_is_to_propagate():
    x = random((4, 64), np.float32)
    x[1, [0, 40]] = x[2, 63] = x[3] = np.nan

    def function(x):
        ops = (ct.max, ct.min, ct.argmax, ct.argmin)
        return tuple(op(x, 1, propagate_nan=keep) for keep in (False, True) for op in ops)

    ignoring = [np.int32([*op(x[:3], 1), 0]) for op in (np.nanargmax, np.nanargmin)]
    keeping = [x.max(1), x.min(1), np.int32(x.argmax(1)), np.int32(x.argmin(1))]
    check(
        function, [x], [np.fmax.reduce(x, 1), np.fmin.reduce(x, 1), *ignoring, *keeping]
    )


def test_reduction_of_a_broadcast_or_a_scalar():
    x = numbered(8, 1)

    def function(x):
        return (
            ct.sum(ct.broadcast_to(x, (8, 32)), 1),
            ct.sum(x, 1),
            ct.sum(ct.sum(x)),
            ct.argmax(ct.sum(x)),
        )

    check(function, [x], [x[:, 0] * 32, x[:, 0], np.int32(36), np.int32(0)])


def test_custom_function_with_a_captured_scalar():
    x, modulus = abs(random((8, 32), np.int16).astype(np.int32)), np.array(1009, np.int32)

    def function(x, modulus):
        parity = ct.reduce(x, 0, ct.bitwise_xor, 0, keepdims=True)
        any_odd = ct.reduce(x % 2 == 1, 0, lambda a, b: a | b, False)
        return parity, any_odd, ct.reduce(x, 1, lambda a, b: (a + b) % modulus, 0)

    expected = [
        np.bitwise_xor.reduce(x, 0, keepdims=True),
        (x % 2).any(0),
        x.sum(1, np.int32) % modulus,
    ]
    check(function, [x, modulus], expected)


def test_custom_function_of_several_tiles():
    def welford(count_a, mean_a, m2_a, count_b, mean_b, m2_b):
        count, delta = count_a + count_b, mean_b - mean_a
        share = count_b / count
        return (
            count,
            mean_a + delta * share,
            m2_a + m2_b + delta * delta * count_a * share,
        )

    def function(x):
        count, mean, m2 = ct.reduce(
            (ct.float64(1), x, ct.float64(0)), 1, welford, (0, 0, 0)
        )
        return mean, m2 / count

    x = random((4, 256), np.float64)
    check(function, [x], [x.mean(1), x.var(1)], np.float64)


@pytest.mark.parametrize("dtype", FLOATS)
def test_rounding_modes_of_sums(dtype):
    # In whatever order these are added, the sum lies between one and the next float.
    step = float(ml_dtypes.finfo(dtype).eps)
    x = np.zeros(64, dtype)
    x[[3, 40]] = 1, step / 4
    modes = ct.RoundingMode.RM, ct.RoundingMode.RZ, ct.RoundingMode.RP

    def function(x):
        return [ct.sum(y, rounding_mode=mode) for y in (x, -x) for mode in modes]

    sums = [1, 1, 1 + step, -1 - step, -1, -1]
    check(function, [x], [np.array(each, dtype) for each in sums])


def test_flush_to_zero_in_reductions():
    x = np.full(64, 2.0**-140, np.float32)

    def function(x):
        return ct.sum(x), ct.sum(x, flush_to_zero=True), ct.max(x, flush_to_zero=True)

    check(function, [x], np.float32([2.0**-134, 0, 0]))
