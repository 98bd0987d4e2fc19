"""Scans, against NumPy."""

import numpy as np
import pytest

import smalti.tile as ct
from tile_support import FLOATS, INTEGERS, assert_same, check, numbered, random, run

SHAPES = [(1,), (8,), (2048,), (3072,), (128, 32), (2, 512), (48, 80), (4, 8, 64)]


def backwards(function, x, axis):
    return np.flip(function(np.flip(x, axis), axis), axis)


def compose(scale, shift, next_scale, next_shift):
    """Affine maps compose in a way that depends on the order."""
    return scale * next_scale, shift * next_scale + next_shift


def recurrence(pairs, axis):
    scales, shifts = (
        np.moveaxis(pairs[..., 0], axis, 0),
        np.moveaxis(pairs[..., 1], axis, 0),
    )
    states = shifts.copy()
    for step in range(1, len(states)):
        states[step : step + 1] += states[step - 1 : step] * scales[step : step + 1]
    return np.moveaxis(states, 0, axis)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_order_is_kept_along_each_axis_in_both_directions(shape):
    scales, shifts = random(shape, np.int32) | 1, random(shape, np.int32, seed=1)
    cases = [(axis, reverse) for axis in range(len(shape)) for reverse in (False, True)]
    pairs = np.stack([scales, shifts], -1)
    check(
        lambda a, b: tuple(
            ct.scan((a, b), axis, compose, (1, 0), reverse=reverse)[1]
            for axis, reverse in ct.static_iter(cases)
        ),
        [scales, shifts],
        [
            backwards(recurrence, pairs, axis) if reverse else recurrence(pairs, axis)
            for axis, reverse in cases
        ],
    )


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap(dtype):
    x = random((2, 256), dtype) | 1
    check(
        lambda x: (ct.cumsum(x, 1), ct.cumprod(x, -1), ct.cumsum(x)),
        [x],
        [x.cumsum(1, dtype), x.cumprod(1, dtype), x.cumsum(0, dtype)],
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats(dtype):
    x = (1 + random((4, 256), np.float64) / 64).astype(dtype)
    exact = x.astype(np.float64)
    check(
        lambda x: (ct.cumsum(x, 1), ct.cumprod(x, 1, reverse=True)),
        [x],
        [exact.cumsum(1), backwards(np.cumprod, exact, 1)],
        rounded_to=dtype,
    )


def test_bools_count_and_combine():
    x = random((1024,), np.bool_)
    check(
        lambda x: (ct.cumsum(x), ct.scan(x, 0, lambda a, b: a ^ b, False)),
        [x],
        [x.cumsum(dtype=np.int32), np.logical_xor.accumulate(x)],
    )


def test_edge_values_reach_only_what_follows():
    x = np.array([-0.0, -0.0, 1, np.inf, 1, -np.inf, 1, 1], np.float32)
    check(
        lambda x: (ct.cumsum(x),),
        [x],
        [np.float32([-0.0, -0.0, 1, *[np.inf] * 2, *[np.nan] * 3])],
    )


def test_a_scan_of_a_product():
    x = (random((128, 128), np.int8) % 2).astype(np.float16)
    exact = x.astype(np.float32) @ x.astype(np.float32)

    def function(x):
        product = ct.mma(x, x, ct.zeros((128, 128), ct.float32))
        return ct.cumsum(product, 0), ct.cumsum(product, 1)

    check(function, [x], [exact.cumsum(0), exact.cumsum(1)])


@pytest.mark.parametrize("width", [1024, 32768])
def test_a_running_total_across_tiles(width):
    @ct.kernel
    def prefix(x, width: ct.Constant[int]):
        total = 0
        for step in range(ct.num_tiles(x, 0, width)):
            sums = ct.cumsum(ct.load(x, step, width)) + total
            total = sums.extract(width - 1, ())
            ct.store(x, step, sums)

    x = numbered(3 * width - 5) % 7
    expected = x.cumsum()
    run(prefix, x, width)
    assert_same(x, expected)


def test_the_function_cannot_branch():
    def function(x):
        return (ct.scan(x, 0, lambda a, b: a if a > b else b, 0),)

    with pytest.raises(ct.TileSyntaxError, match="scan cannot hold"):
        check(function, [numbered(8)], [numbered(8)])
