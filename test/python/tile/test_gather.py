"""Gathers, scatters, advanced indexing and raw memory."""

import ml_dtypes
import numpy as np
import pytest

import smalti.tile as ct
from tile_support import assert_same, numbered, random, run


@pytest.mark.parametrize(
    ("index_dtype", "far", "dtype"),
    [
        (np.int8, [-1, -128], np.bool_),
        (np.uint8, [255, 100], np.float16),
        (np.int32, [-1, 2**31 - 1], np.float32),
        (np.uint32, [2**32 - 1, 2**31], np.int8),
        (np.int64, [2**32, -(2**32) + 1], np.float64),
        (np.uint64, [2**63, 2**32 + 5], np.int64),
    ],
)
def test_indices_outside_are_switched_off(index_dtype, far, dtype):
    @ct.kernel
    def both(x, indices, gathered, scattered):
        index = ct.load(indices, 0, 64)
        values = ct.gather(x, index, padding_value=1)
        ct.store(gathered, 0, values)
        ct.scatter(scattered, (index,), values)

    x = random(300, dtype)[::3]
    near = np.random.default_rng(0).permutation(100)[:62]
    gathered, scattered = np.zeros(64, dtype), np.zeros(100, dtype)
    run(both, x, np.array([*far, *near.tolist()], index_dtype), gathered, scattered)
    assert_same(gathered, np.concatenate([np.ones(2, dtype), x[near]]))
    assert_same(scattered, np.where(np.isin(np.arange(100), near), x, np.zeros_like(x)))


@pytest.mark.parametrize("length", [1024, 1000, 997])
@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float32])
def test_contiguous_indices(length, dtype):
    @ct.kernel
    def double(x, y, shift):
        index = ct.bid(0) * 512 + ct.arange(512, dtype=ct.int32)
        ct.scatter(y, index, ct.gather(x, index + shift) * 2)

    x = random(length, dtype)
    for shift in (0, -3):
        y = np.ones(length + 8, dtype)
        run(double, x, y[:length], shift, grid=(2,))
        shifted = np.pad(x.astype(np.float64), (-shift, 0))[:length]
        assert_same(y, np.pad(shifted * 2, (0, 8), constant_values=1))


def test_each_axis_is_checked_by_itself():
    @ct.kernel
    def rows_of(x, rows, y):
        row, column = ct.load(rows, 0, 8)[:, None], ct.arange(16, dtype=ct.int32)
        tile = ct.gather(x, (1, row, column - 1), mask=column != 5, padding_value=-column)
        ct.store(y, (0, 0), tile)

    x, rows = numbered(2, 6, 11), np.array([5, 0, 6, -1, 2, 2, 3, 1], np.int32)
    y = np.zeros((8, 16), np.int32)
    run(rows_of, x, rows, y)
    for (i, j), value in np.ndenumerate(y):
        on = 0 <= rows[i] < 6 and 1 <= j <= 11 and j != 5
        assert value == (x[1, rows[i], j - 1] if on else -j)


def test_scatter_broadcasts_its_value_and_mask():
    @ct.kernel
    def fill(y):
        i = ct.arange(8, dtype=ct.int32)
        ct.scatter(y, (i[:, None], i), i, mask=i[:, None] >= i)
        ct.scatter(y, (i, 7 - i), -1, mask=ct.bid(0) == 0, check_bounds=False)
        ct.scatter(y, (0, 1), ct.gather(y, (7, 6)) + 100)

    y = np.zeros((8, 8), np.float32)
    run(fill, y)
    expected = np.tril(np.tile(np.arange(8), (8, 1)))
    np.fill_diagonal(expected[::-1], -1)
    expected[0, 1] = 106
    assert_same(y, expected)


def test_advanced_indexing():
    @ct.kernel
    def move(x, rows, y):
        row = ct.load(rows, 0, 4)
        tile = ct.load_advanced_indexing(
            x, (row, ct.Slice(3, 8)), padding_mode=ct.PaddingMode.NAN
        )
        ct.store_advanced_indexing(
            y,
            (ct.Slice(ct.bid(0), 8), 3 - ct.arange(4, dtype=ct.int32)),
            tile.transpose(),
        )

    x, y = numbered(6, 10, dtype=np.float32), np.zeros((8, 4), np.float32)
    run(move, x, np.array([4, 0, 6, 1], np.int32), y)
    assert_same(y, np.pad(x, (0, 1), constant_values=np.nan)[[1, 6, 0, 4], 3:].T)


def test_raw_memory_ignores_the_shape():
    @ct.kernel
    def diagonal(x, y):
        i = ct.arange(8, dtype=ct.uint32)
        step = (x.strides[0] + x.strides[1]).astype(ct.uint32)
        values = x.get_raw_memory().load_offset(i * step, mask=i < 5, padding_value=-1)
        y.get_raw_memory().store_offset(i.astype(ct.int8) * 2, values, mask=i != 1)

    x, y = numbered(5, 7), np.zeros((4, 4), np.int32)
    run(diagonal, x, y)
    assert_same(y.ravel()[::2], [1, 0, 17, 25, 33, -1, -1, -1])
    assert not y.ravel()[1::2].any()
