"""Constructors, broadcasting, the functions that rearrange tiles, and matmul's shapes."""

import itertools

import numpy as np
import pytest

import smalti.tile as ct
from tile_support import check, numbered, random, run


def test_grid():
    @ct.kernel
    def identify(out):
        size = ct.num_blocks(0) * 100 + ct.num_blocks(1) * 10 + ct.num_blocks(2)
        ct.store(out, (ct.bid(0), ct.bid(1), ct.bid(2)), size * 10 + ct.bid(1))

    out = np.zeros((4, 3, 2), np.int32)
    run(identify, out, grid=out.shape)
    assert (out == 4320 + np.arange(3)[:, None]).all()


def test_constructors():
    def function(n):
        return (
            ct.zeros((2, 4), ct.float16),
            ct.ones(8, ct.bool_),
            ct.full((4, 48), n, np.float64),
            ct.full((), 2.5, ct.float32),
            ct.arange(96, dtype=ct.int8),
            ct.arange(16, dtype=ct.float32, start=n, step=-0.5),
            ct.astile(((1, n), (3, 4.5)), dtype=ct.float32),
        )

    expected = [
        np.zeros((2, 4), np.float16),
        np.ones(8, np.bool_),
        np.full((4, 48), 7.0),
        np.float32(2.5),
        np.arange(96, dtype=np.int8),
        np.arange(7, -1, -0.5, dtype=np.float32),
        np.array([[1, 7], [3, 4.5]], np.float32),
    ]
    check(function, [np.array(7, np.int32)], expected)


@pytest.mark.parametrize(("m", "n"), [(2, 4), (64, 128), (48, 176)])
def test_broadcasting(m, n):
    x, y, z = numbered(m, 1), numbered(n), numbered(2, 1, 1)

    def function(x, y, z):
        return x * y, x + y + z, ct.broadcast_to(y, (2, m, n)), y[:, None] - x.transpose()

    check(
        function,
        [x, y, z],
        [x * y, x + y + z, np.broadcast_to(y, (2, m, n)), y[:, None] - x.T],
    )


def test_new_axes():
    x = numbered(4, 8)
    keys = (None, (..., None), (slice(None), None), (None, ..., None, slice(None)), ...)

    def function(x):
        return *(x[key] for key in keys), ct.expand_dims(x, 1), ct.expand_dims(x, -1)

    check(function, [x], [*(x[key] for key in keys), x[:, None], x[..., None]])


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.float16, np.float64])
def test_reshape(dtype):
    x = random((16, 64), dtype)
    shapes = ((-1,), (64, 16), (2, -1, 8), (1, 1024, 1), (4, 4, 4, 4, 4))

    def function(x):
        return *(x.reshape(shape) for shape in shapes), x.transpose().reshape((16, 64))

    check(function, [x], [*(x.reshape(shape) for shape in shapes), x.T.reshape(16, 64)])


def test_reshape_with_an_odd_factor():
    x = numbered(96, 32)
    check(
        lambda x: (x.reshape((2, 48, 32)), x.reshape((96, 4, 8))),
        [x],
        [x.reshape(2, 48, 32), x.reshape(96, 4, 8)],
    )


def test_item():
    x = numbered(1, 1)
    check(
        lambda x: (x.item(), x.item().reshape((1,)), x.item()[None, None]),
        [x],
        [x[0, 0], x[0], x],
    )


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((2, 4, 8), np.int64), ((8, 32, 16), np.float16), ((4, 48, 32), np.float32)],
)
def test_permute(shape, dtype):
    x, orders = random(shape, dtype), tuple(itertools.permutations(range(3)))

    def function(x):
        return *(x.permute(order) for order in orders), ct.transpose(x, -1, 0)

    check(function, [x], [*(x.transpose(order) for order in orders), x.swapaxes(-1, 0)])


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32])
def test_tile_meets_its_transpose(dtype):
    x = random((64, 64), dtype)
    check(lambda x: (x - x.transpose(),), [x], [x - x.T])


def test_matmul_follows_numpy():
    x, y, v = (
        random(shape, np.int8).astype(np.float32)
        for shape in ((2, 8, 16), (16, 4), (16,))
    )

    def function(x, y, v):
        return (
            x @ y,
            x @ v,
            v @ y,
            v @ v,
            ct.mma(x, y[None], ct.ones((2, 8, 4), ct.float32)),
        )

    check(function, [x, y, v], [x @ y, x @ v, v @ y, v @ v, x @ y + 1])


def test_mma_of_mixed_signs():
    x, y = random((16, 32), np.int8), random((32, 16), np.uint8)
    product = x.astype(np.int32) @ y.astype(np.int32)
    check(lambda x, y: (ct.mma(x, y, ct.zeros((16, 16), ct.int32)),), [x, y], [product])
