"""Loads and stores of tiles: ranks, strides, orders, edges, views and program order."""

import numpy as np
import pytest

import smalti.tile as ct
from tile_support import FLOAT8, FLOATS, assert_same, numbered, random, run


@ct.kernel
def copy(source, target, shape: ct.Constant, order: ct.Constant):
    remaining, index = ct.bid(0), ()
    for axis in ct.static_iter(range(source.ndim)):
        remaining, position = divmod(remaining, ct.num_tiles(source, axis, shape, order))
        index += (position,)
    ct.store(target, index, ct.load(source, index, shape, order=order))


def copied(source, target, shape, order="C"):
    count = np.prod([ct.cdiv(*pair) for pair in zip(target.shape, shape, strict=True)])
    run(copy, source, target, shape, order, grid=(int(count),))
    return target


@pytest.mark.parametrize(
    ("extents", "shape", "dtype"),
    [
        ((1,), (1,), np.int64),
        ((1000,), (256,), np.bool_),
        ((1001,), (64,), np.int8),
        ((64, 128), (32, 64), np.float16),
        ((37, 51), (16, 16), np.float32),
        ((100, 200), (48, 80), np.int16),
        ((5, 6, 7), (2, 4, 8), np.float64),
        ((3, 5, 2, 9), (1, 4, 2, 4), FLOAT8[0]),
        ((2, 3, 2, 3, 2, 5), (2, 2, 1, 2, 1, 4), np.uint32),
    ],
)
def test_edges_are_clipped(extents, shape, dtype):
    source = random(extents, dtype)
    frame = np.ones([each + 2 for each in extents], dtype)
    inside, expected = (slice(1, -1),) * len(extents), frame.copy()
    expected[inside] = source
    copied(source, frame[inside], shape)
    assert_same(frame, expected)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x[::2, ::3],
        lambda x: x[::-1, ::-1],
        lambda x: x[:, 1:],
        lambda x: x[:, :40],
        lambda x: np.broadcast_to(x[0], (20, 64)),
    ],
)
def test_strides(view):
    source = view(numbered(48, 64))
    assert_same(copied(source, np.zeros(source.shape, np.int32), (16, 32)), source)


@pytest.mark.parametrize(("order", "axes"), [("F", (2, 1, 0)), ((1, -1, 0), (1, 2, 0))])
def test_order_permutes_the_array(order, axes):
    expected = numbered(5, 12, 20).transpose(axes)
    target = np.zeros(expected.shape, np.int32)
    assert_same(copied(numbered(5, 12, 20), target, (4, 8, 2), order), expected)


def test_store_takes_an_order_and_widens():
    @ct.kernel
    def transpose(x, y):
        ct.store(y, (0, 0), ct.load(x, (0, 0), (32, 64)), order="F")

    x, y = numbered(30, 50, dtype=np.int16), np.zeros((50, 30), np.float32)
    run(transpose, x, y)
    assert_same(y, x.T)


@pytest.mark.parametrize("dtype", [*FLOATS, FLOAT8[1]])
def test_padding(dtype):
    @ct.kernel
    def pad(x, y):
        for row, mode in ct.static_iter(enumerate(ct.PaddingMode)):
            ct.store(y, (row, 0, 0), ct.load(x, (0, 0), (4, 32), padding_mode=mode)[None])

    x, y = random((3, 16), dtype), np.ones((6, 4, 32), dtype)
    run(pad, x, y)
    expected = np.empty(y.shape)
    expected.T[...] = [0, 0, -0.0, np.nan, np.inf, -np.inf]
    expected[:, :3, :16] = x
    assert_same(y, expected)


def test_tiles_wholly_outside_are_padding():
    @ct.kernel
    def shift(x, y, by):
        ct.store(
            y, ct.bid(0), ct.load(x, ct.bid(0) - by, 16, padding_mode=ct.PaddingMode.ZERO)
        )

    x, y = numbered(32), np.ones(64, np.int32)
    run(shift, x, y, 1, grid=(6,))
    assert_same(y, np.pad(x, 16))


def test_scalars_and_hints():
    @ct.kernel
    def scalars(x, total, y):
        inside = ct.load(x, (1, 2), ())
        outside = ct.load(x, (1, 4), (), padding_mode=ct.PaddingMode.NEG_INF)
        ct.store(total, (), ct.load(total, (), ()) + inside)
        ct.store(
            y,
            (0, 0),
            ct.load(x, (0, 0), (2, 4), check_bounds=False, latency=3),
            allow_tma=False,
        )
        ct.store(y, (1, 1), outside)
        ct.store(y, (0, 4), 9)

    x, total = numbered(2, 4, dtype=np.float32), np.array(10, np.float32)
    y = np.zeros_like(x)
    run(scalars, x, total, y)
    assert total == 17
    assert_same(y, [[1, 2, 3, 4], [5, -np.inf, 7, 8]])


def test_what_a_kernel_knows_of_an_array():
    @ct.kernel
    def describe(x, wide: ct.IndexedWithInt64, out):
        ct.static_assert((x.shape[0].dtype, wide.shape[0].dtype) == (ct.int32, ct.int64))
        count = 0
        for i in range(ct.num_tiles(wide, 0, (4, 4))):
            count += ct.sum(ct.load(wide, (i, 0), (4, 16)) > 0) + wide.strides[1]
        facts = (
            x.ndim,
            *x.shape,
            *x.strides,
            ct.num_tiles(x, 0, (2, 8), "F"),
            count,
            x.dtype.bitwidth,
        )
        ct.store(out, 0, ct.astile(facts, dtype=ct.int64))

    x, out = numbered(10, 22)[:, ::2], np.zeros(8, np.int64)
    run(describe, x, x, out)
    assert_same(out, [2, 10, 11, 22, 2, 6, 110 + 3 * 2, 32])


def test_empty_array():
    @ct.kernel
    def first(x, y):
        ct.store(y, 0, ct.load(x, 0, 8) + x.shape[0])
        ct.store(x, 0, ct.ones(8, ct.int32))

    y = np.ones(8, np.int32)
    run(first, np.zeros(0, np.int32), y)
    assert not y.any()


def test_slices_have_their_own_bounds():
    @ct.kernel
    def window(x, y, start, stop):
        start = ct.assume_divisible_by(start, 2)
        part = x.slice(0, start, stop).slice(-1, 3, 9)
        ct.store(y.slice(0, 1, 8), (0, 0), ct.load(part, (0, 0), (8, 8)))

    x, y = numbered(16, 16), np.full((9, 8), -1, np.int32)
    run(window, x, y, 4, 9)
    assert_same(y[1:8], np.pad(x[4:9, 3:9], [(0, 2), (0, 2)]))
    assert (y[[0, 8]] == -1).all()


def test_arrays_from_foreign_pointers():
    @ct.kernel
    def windows(x, y, first, out):
        pointer = (x if first else y).slice(0, 2, x.shape[0]).foreign_pointer
        ct.static_assert(pointer.dtype == ct.foreign_pointer_dtype(ct.int16))
        view = ct.Array.from_foreign(pointer, (ct.int64(3), 5), (2, x.strides[0]))
        ct.store(out, (0, 0), ct.load(view, (0, 0), (4, 8)))

    x, out = numbered(16, dtype=np.int16), np.ones((4, 8), np.int16)
    for first, source in [(True, x), (False, -x)]:
        run(windows, x, -x, first, out)
        rows = [source[start : start + 5] for start in (2, 4, 6)]
        assert_same(out, np.pad(rows, [(0, 1), (0, 3)]))


def test_tiled_view_with_overlapping_steps():
    @ct.kernel
    def windows(x, y):
        view = x.tiled_view(8, traversal_steps=3, padding_mode=ct.PaddingMode.ZERO)
        rows = y.tiled_view((1, 8))
        for i in range(view.num_tiles(0)):
            rows.store((i, 0), view.load(i))
        rows.store((view.num_tiles(0), 0), -1)

    x, y = numbered(20), np.zeros((8, 8), np.int32)
    run(windows, x, y)
    assert_same(y, [*(np.pad(x, (0, 8))[i : i + 8] for i in range(0, 20, 3)), [-1] * 8])


def test_a_block_reads_what_it_wrote():
    @ct.kernel
    def churn(x, steps):
        for _ in range(steps):
            ct.store(x, (0, 0), ct.load(x, (0, 0), (64, 64), order="F") + 1)
            ct.store(x, (0, 0), ct.load(x, (1, 0), (32, 64)))

    x = numbered(64, 64)
    expected = x.copy()
    for _ in range(3):
        expected = expected.T + 1
        expected[:32] = expected[32:]
    run(churn, x, 3)
    assert_same(x, expected)


def test_overlapping_arguments_keep_program_order():
    @ct.kernel
    def relay(first, second, out):
        ct.store(first, 0, ct.arange(512, dtype=ct.int32))
        ct.store(out, 0, ct.load(second, 0, 512))

    x, out = np.zeros(512, np.int32), np.zeros(512, np.int32)
    run(relay, x, np.full(512, 7, np.int32), out)
    assert (out == 7).all()
    x[:] = 0
    run(relay, x, x[::-1], out)
    assert_same(out, np.arange(512)[::-1])
