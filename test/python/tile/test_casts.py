"""Conversions between dtypes."""

import ml_dtypes
import numpy as np
import pytest

import smalti.tile as ct
from tile_support import FLOAT8, FLOATS, INTEGERS, check, random

pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in:RuntimeWarning")


def to_each(dtypes):
    return lambda x: tuple(x.astype(dtype) for dtype in ct.static_iter(dtypes))


@pytest.mark.parametrize("source", [np.bool_, *INTEGERS])
def test_from_integers(source):
    x = random(64, source)
    x[:2] = [0, 1]
    targets = [np.bool_, *INTEGERS, *FLOATS]
    check(to_each(targets), [x], [x.astype(each) for each in targets])


@pytest.mark.parametrize("source", FLOATS)
def test_between_floats(source):
    x = random(64, source)
    x[:8] = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1e-7, 70000, 1e-41]).astype(
        source
    )
    targets = [np.bool_, *FLOATS]
    check(to_each(targets), [x], [x.astype(np.float64).astype(each) for each in targets])


@pytest.mark.parametrize("source", FLOATS)
def test_floats_truncate_and_saturate_to_integers(source):
    edges = [
        0.0,
        0.9,
        1.5,
        127.5,
        128,
        129,
        255.5,
        256,
        4e4,
        2**31,
        2**32,
        2**63,
        2**64,
        1e30,
        np.inf,
        np.nan,
    ]
    x = np.array(edges + [-each for each in edges], np.float64).astype(source)

    def converted(dtype):
        limits = np.iinfo(dtype)
        exact = np.nan_to_num(x.astype(np.float64))
        return np.array(
            [min(max(int(each), limits.min), limits.max) for each in exact], dtype
        )

    check(to_each(INTEGERS), [x], [converted(each) for each in INTEGERS])


@pytest.mark.parametrize("dtype", FLOAT8)
def test_every_float8_widens_exactly(dtype):
    x = np.arange(256, dtype=np.uint8).view(dtype)
    exact = x.astype(np.float64)
    expected = [*(exact.astype(each) for each in FLOATS), exact > 1, np.isnan(exact)]
    check(lambda x: (*to_each(FLOATS)(x), x > 1, ct.isnan(x)), [x], expected)


@pytest.mark.parametrize("source", FLOATS[:3])
def test_float8_rounds_to_nearest_and_saturates(source):
    x = (random(256, np.float64) * 2.0 ** np.linspace(-18, 14, 256)).astype(source)
    x[:4] = [np.nan, np.inf, -np.inf, -0.0]
    limits = [float(ml_dtypes.finfo(each).max) for each in FLOAT8]
    clipped = [np.clip(x.astype(np.float32), -limit, limit) for limit in limits]
    check(
        to_each(FLOAT8),
        [x],
        [each.astype(to) for each, to in zip(clipped, FLOAT8, strict=True)],
    )


def test_tfloat32_keeps_ten_bits():
    x = 1 + abs(random(128, np.float32))  # Where float16 has the same precision.
    rounded = x.astype(np.float16).astype(np.float32)

    def function(x):
        narrow = x.astype(ct.tfloat32)
        return narrow.astype(ct.float32), ct.bitcast(narrow, ct.int32)

    check(function, [x], [rounded, rounded.view(np.int32)])


@pytest.mark.parametrize(
    "dtypes",
    [
        (np.int8, np.uint8, *FLOAT8),
        (np.float16, ml_dtypes.bfloat16, np.int16, np.uint16),
        (np.float32, np.int32, np.uint32),
        (np.uint64, np.float64, np.int64),
    ],
)
def test_bitcast(dtypes):
    x = random(64, dtypes[0])
    check(
        lambda x: tuple(ct.bitcast(x, each) for each in dtypes),
        [x],
        [x.view(each) for each in dtypes],
    )


def test_constants_convert_as_tiles_do():
    def function():
        integers = (
            ct.int8(300),
            ct.uint8(-1),
            ct.int32(-2.9),
            ct.int16(1e9),
            ct.bool_(0.5),
        )
        twice = ct.float16(0.1).astype(ct.float32)
        return *integers, twice, ct.float64(0.1), ct.float8_e4m3fn(1000)

    integers = [np.int8(44), np.uint8(255), np.int32(-2), np.int16(32767), np.True_]
    floats = [np.float32(np.float16(0.1)), np.float64(0.1), FLOAT8[0](448)]
    check(function, [], integers + floats)
