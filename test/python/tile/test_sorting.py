"""`sort` and `topk`, against NumPy."""

import numpy as np
import pytest

import smalti.tile as ct
from tile_support import FLOATS, check, numbered, random


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1,), 0),
        ((1024,), 0),
        ((16, 32), 0),
        ((16, 32), 1),
        ((4, 48), 1),
        ((48, 8, 2), 1),
    ],
    ids=str,
)
def test_sort_shapes(shape, axis):
    x = random(shape, np.int32)
    check(lambda x: (ct.sort(x, axis),), [x], [np.sort(x, axis)])


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.uint16, np.int64, np.uint64])
def test_sort_integers(dtype):
    x = random((2, 32), dtype)
    check(
        lambda x: (ct.sort(x), ct.sort(x, descending=True)),
        [x],
        [np.sort(x), np.sort(x)[:, ::-1]],
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_sort_floats(dtype):
    ordered = np.array([-np.inf, -2, -0.0, 0.0, 1.5, np.inf, np.nan, np.nan]).astype(
        dtype
    )
    x = ordered[[6, 3, 0, 5, 2, 7, 4, 1]]
    x[0] = -x[0]
    check(
        lambda x: (ct.sort(x), ct.sort(x, descending=True)), [x], [ordered, ordered[::-1]]
    )


@pytest.mark.parametrize(
    ("shape", "k"), [((8, 256), 8), ((512,), 1), ((2, 16), 16), ((2, 160), 48)], ids=str
)
@pytest.mark.parametrize("largest", [True, False])
def test_topk_prefers_the_lower_index(shape, k, largest):
    x = (random(shape, np.int8) % 16).astype(np.float32)
    x[..., -3:] = np.inf, -np.inf, np.inf
    order = np.argsort(-x if largest else x, kind="stable")[..., :k].astype(np.int32)
    check(
        lambda x: ct.topk(x, k, largest=largest),
        [x],
        [np.take_along_axis(x, order, -1), order],
    )


def test_topk_never_gives_padding():
    x = np.full(48, np.iinfo(np.int32).min, np.int32)
    check(lambda x: ct.topk(x, 32), [x], [x[:32], np.arange(32, dtype=np.int32)])


@pytest.mark.parametrize(("k", "message"), [(16, "cannot take 16"), (3, "power of two")])
def test_k_must_be_an_extent(k, message):
    with pytest.raises(ct.TileTypeError, match=message):
        check(lambda x: ct.topk(x, k), [numbered(8)], [])


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.uint32, np.float64])
def test_topk_of_each_width(dtype):
    x = random((4, 64), dtype)
    order = np.argsort(x, 0, kind="stable")[:2].astype(np.int32)
    expected = [np.take_along_axis(x, order, 0), order]
    check(lambda x: ct.topk(x, 2, 0, largest=False), [x], expected)
