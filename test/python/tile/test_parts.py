"""Cutting, joining, rolling and packing tiles, against NumPy."""

import ml_dtypes
import numpy as np
import pytest

import smalti.tile as ct
from tile_support import FLOAT8, assert_same, check, numbered, random, run

DTYPES = [np.bool_, np.int8, np.uint16, np.int64, np.float16, np.float64, FLOAT8[0]]
# Parts that lie apart in registers, in lanes, in warps, and in repeats.
CUTS = [
    ((8,), (1,)),
    ((1024,), (256,)),
    ((64, 64), (64, 32)),
    ((64, 64), (16, 2)),
    ((2, 32, 2), (1, 32, 1)),
    ((48, 96), (16, 48)),
]


def box(index, part):
    return tuple(slice(i * n, (i + 1) * n) for i, n in zip(index, part, strict=True))


@pytest.mark.parametrize(("shape", "part"), CUTS, ids=str)
def test_extract_and_insert_by_constant_and_varying_indices(shape, part):
    x, value = random(shape, np.float32), random(part, np.float32, seed=1)
    last = tuple(whole // n - 1 for whole, n in zip(shape, part, strict=True))
    middle = tuple(i // 2 for i in last)

    def replaced(index):
        result = x.copy()
        result[box(index, part)] = value
        return result

    def function(x, value):
        varying = tuple(ct.bid(0) + i for i in ct.static_iter(middle))
        return (
            ct.extract(x, last, part),
            x.extract(varying, part),
            ct.insert(x, last, value),
            x.insert(varying, value),
        )

    parts = [x[box(index, part)] for index in (last, middle)]
    check(function, [x, value], [*parts, replaced(last), replaced(middle)])


@pytest.mark.parametrize("dtype", DTYPES)
def test_parts_keep_every_bit(dtype):
    x = random((4, 32), dtype)
    if x.dtype.kind not in "biu":
        x[1, :2] = -0.0, np.nan

    def function(x):
        top, bottom = x.extract((0, 0), (2, 32)), x.extract((1, 0), (2, 32))
        return ct.cat((bottom, top), 0), x.extract((1, 0), ()), ct.roll(x, 1)

    check(function, [x], [np.roll(x, 2, 0), x[1, 0], np.roll(x, 1, 1)])


def test_a_part_out_of_range_is_zero_and_replaces_nothing():
    x = numbered(16)

    def function(x):
        return x.extract(ct.bid(0) + 4, 4), x.insert(ct.bid(0) - 1, 7)

    check(function, [x], [np.zeros(4, np.int32), x])


@pytest.mark.parametrize("shape", [(1, 1), (64, 32), (16, 48), (2, 4, 128)], ids=str)
def test_cat_along_each_axis(shape):
    x, y = random(shape, np.float16), random(shape, np.float16, seed=1)
    axes = range(len(shape))
    check(
        lambda x, y: tuple(ct.cat((x, y), axis) for axis in ct.static_iter(axes)),
        [x, y],
        [np.concatenate((x, y), axis) for axis in axes],
    )


def test_halves_of_a_product_feed_another():
    x = (random((64, 64), np.int8) % 3).astype(np.float16)

    def function(x):
        product = x @ x
        left, right = product.extract((0, 0), (64, 32)), product.extract((0, 1), (64, 32))
        return (ct.mma(ct.cat((right, left), 1), x, ct.zeros((64, 64), ct.float32)),)

    exact = x.astype(np.float32)
    check(function, [x], [np.roll(exact @ exact, 32, 1) @ exact])


@pytest.mark.parametrize("shape", [(4, 1), (32, 64), (48, 16)], ids=str)
def test_roll(shape):
    x = numbered(*shape)

    def function(x):
        far = ct.astype(ct.bid(0), ct.int64) - 2**40 - 5
        return ct.roll(x, 3), ct.roll(x, -1, 0), ct.roll(x, far, 0), ct.roll(x, 0)

    far = (-(2**40) - 5) % shape[0]
    check(function, [x], [np.roll(x, 3, 1), np.roll(x, -1, 0), np.roll(x, far, 0), x])


@pytest.mark.parametrize("dtype", [*DTYPES[1:], np.float32, ml_dtypes.bfloat16])
def test_packing(dtype):
    x = random((16, 16), dtype)
    raw = x.reshape(-1).view(np.uint8)

    def function(x, raw):
        return (
            ct.pack_to_bytes(x),
            ct.unpack_from_bytes(raw, x.dtype),
            ct.pack_to_bytes(x.extract((0, 0), ())),
        )

    check(function, [x, raw], [raw, x.reshape(-1), raw[: x.itemsize]])


def test_nibbles_pack_low_one_first():
    raw = np.arange(256, dtype=np.uint8)
    codes = np.stack([raw & 15, raw >> 4], 1).reshape(-1)
    values = codes.view(ml_dtypes.float4_e2m1fn).astype(np.float32)

    def function(raw, values):
        unpacked = ct.unpack_from_bytes(raw, ct.float4_e2m1fn)
        return unpacked.astype(ct.float32), ct.pack_to_bytes(
            values.astype(unpacked.dtype)
        )

    check(function, [raw, values], [values, raw])


def test_rolling_in_a_loop():
    @ct.kernel
    def shift(x, steps):
        tile = ct.load(x, 0, 1024)
        for _ in range(steps):
            tile = ct.roll(tile, 100) + 1
        ct.store(x, 0, tile)

    x = numbered(1024)
    run(shift, x, 5)
    assert_same(x, np.roll(numbered(1024), 500) + 5)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.extract((2, 0), (4, 8)), "out of bounds"),
        (lambda x: x.extract((0, 0), (16, 8)), "does not divide"),
        (lambda x: x.extract(0, (4, 8)), "takes 2 indices"),
        (lambda x: x.insert((0, 0), x.astype(ct.int8)), "cannot insert"),
        (lambda x: ct.cat((x, x, x), 0), "two tiles"),
        (lambda x: ct.cat((x, x.reshape((4, 16))), 0), "must be alike"),
        (lambda x: ct.pack_to_bytes(x > 0), "bool_"),
        (lambda x: ct.unpack_from_bytes(x, ct.int8), "expected uint8"),
        (lambda x: ct.unpack_from_bytes(ct.ones(2, ct.uint8), x.dtype), "do not divide"),
        (lambda x: ct.roll(x, 0.5), "must be an integer"),
    ],
)
def test_errors(function, message):
    with pytest.raises(ct.TileTypeError, match=message):
        check(function, [numbered(8, 8)], [])
