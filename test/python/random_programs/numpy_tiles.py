"""The tile language's functions in NumPy, where a tile is an ndarray.

The programs' floats are small whole numbers, so float32 can stand for the narrow formats.
"""

import functools
import types

import numpy as np

_DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_DTYPES += ["float16", "float32", "float64"]
_NARROW = ("bfloat16", "tfloat32", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn")
_SAME = ("minimum", "maximum", "where", "abs", "zeros", "full", "arange", "broadcast_to")
_SAME += ("reshape", "roll", "min", "max", "floor", "sqrt")


def _inside(array, indices, mask):
    *indices, mask = np.broadcast_arrays(*indices, mask)
    for index, extent in zip(indices, array.shape, strict=True):
        mask = mask & (index >= 0) & (index < extent)
    return tuple(index[mask] for index in indices), mask


def gather(array, indices, mask=True, padding_value=0):
    places, mask = _inside(array, indices, mask)
    tile = np.full(mask.shape, padding_value, array.dtype)
    tile[mask] = array[places]
    return tile


def scatter(array, indices, tile, mask=True):
    places, mask = _inside(array, indices, mask)
    array[places] = tile[mask]


def atomic(function, array, indices, tile):
    places, mask = _inside(array, indices, True)
    function.at(array, places, tile[mask])


def _box(index, shape):
    if not shape:
        return index
    pairs = zip(index, shape, strict=True)
    return np.ix_(*(int(at) * extent + np.arange(extent) for at, extent in pairs))


def load(array, index, shape, order=None, **_hints):
    return gather(array.transpose(order) if order else array, _box(index, shape))


def store(array, index, tile, order=None, **_hints):
    scatter(array.transpose(order) if order else array, _box(index, tile.shape), tile)


def insert(tile, index, part):
    tile = tile.copy()
    store(tile, index, part)
    return tile


def _scan(function, tile, axis, reverse=False):
    flip = functools.partial(np.flip, axis=axis) if reverse else np.asarray
    return flip(function.accumulate(flip(tile), axis, tile.dtype))


def sort(tile, axis, descending=False):
    return np.flip(np.sort(tile, axis), axis) if descending else np.sort(tile, axis)


def topk(tile, k, axis):
    keys = -tile if tile.dtype.kind == "f" else ~tile
    order = np.take(np.argsort(keys, axis, kind="stable"), range(k), axis)
    return np.take_along_axis(tile, order, axis), order.astype(np.int32)


def mma(x, y, accumulator):
    product = x.astype(np.float64) @ y.astype(np.float64)
    return accumulator + product.astype(accumulator.dtype)


def _position(function, tile, axis, keepdims):
    return function(tile, axis, keepdims=keepdims).astype(np.int32)


def language(grid, block):
    """What a kernel knows as `ct`, in the block whose indices are in the list `block`."""
    written = (gather, scatter, load, store, insert, sort, topk, mma)
    return types.SimpleNamespace(
        **{name: getattr(np, name) for name in (*_DTYPES, *_SAME)},
        **dict.fromkeys(_NARROW, np.float32),
        **{function.__name__: function for function in written},
        bid=lambda axis: np.int32(block[axis]),
        num_blocks=lambda axis: np.int32(grid[axis]),
        assert_=lambda condition: np.testing.assert_(condition.all()),
        bitcast=lambda x, dtype: x.view(dtype),
        permute=np.transpose,
        extract=load,
        cat=np.concatenate,
        sum=lambda x, axis, keepdims: np.sum(x, axis, x.dtype, keepdims=keepdims),
        argmin=functools.partial(_position, np.argmin),
        argmax=functools.partial(_position, np.argmax),
        cumsum=functools.partial(_scan, np.add),
        scan=lambda x, axis, function, _identity: _scan(function, x, axis),
        atomic_add=functools.partial(atomic, np.add),
        atomic_max=functools.partial(atomic, np.maximum),
        atomic_xor=functools.partial(atomic, np.bitwise_xor),
        pack_to_bytes=lambda x: np.ascontiguousarray(x).reshape(-1).view(np.uint8),
        unpack_from_bytes=lambda x, dtype: x.view(dtype),
        num_tiles=lambda array, axis, shape: -(-array.shape[axis] // shape[axis]),
    )
