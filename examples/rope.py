"""Rotary position embedding: each block turns some heads of one token.

Feature `i` of a head's first half and feature `i` of its second are a point in a plane.
"""

from typing import Any

import smalti.tile as ct


def rotate(x: ct.Tile, y: ct.Tile, cos: ct.Tile, sin: ct.Tile) -> tuple[ct.Tile, ct.Tile]:
    cos, sin = cos.astype(ct.float32), sin.astype(ct.float32)
    return (x * cos - y * sin).astype(x.dtype), (x * sin + y * cos).astype(x.dtype)


@ct.kernel
def rope_kernel(
    inputs: ct.Array,
    cosines: ct.Array,
    sines: ct.Array,
    out: ct.Array,
    heads: ct.Constant[int],
    half: ct.Constant[int],
) -> None:
    token, tile = ct.bid(0), ct.bid(1)
    x, y = rotate(
        ct.load(inputs, (token, tile, 0), (1, heads, half)),
        ct.load(inputs, (token, tile, 1), (1, heads, half)),
        ct.load(cosines, (token, 0), (1, half)),
        ct.load(sines, (token, 0), (1, half)),
    )
    ct.store(out, (token, tile, 0), x)
    ct.store(out, (token, tile, 1), y)


@ct.kernel
def rope_gather_kernel(
    inputs: ct.Array,
    cosines: ct.Array,
    sines: ct.Array,
    out: ct.Array,
    heads: ct.Constant[int],
    half: ct.Constant[int],
) -> None:
    token = ct.bid(0)
    rows = (ct.bid(1) * heads + ct.arange(heads, dtype=ct.int32))[:, None]
    features = ct.arange(half, dtype=ct.int32)[None, :]
    x, y = rotate(
        ct.gather(inputs, (token, rows, features)),
        ct.gather(inputs, (token, rows, features + half)),
        ct.gather(cosines, (token, features)),
        ct.gather(sines, (token, features)),
    )
    ct.scatter(out, (token, rows, features), x)
    ct.scatter(out, (token, rows, features + half), y)


def rope(
    x: Any,
    cos: Any,
    sin: Any,
    out: Any,
    *,
    tile_heads: int = 32,
    gather: bool = False,
    stream: Any = None,
) -> None:
    """Turns `x`, (tokens, heads, size), by `cos` and `sin`, (tokens, size / 2)."""
    tokens, heads, size = x.shape
    grid = (tokens, ct.cdiv(heads, tile_heads))
    kernel = rope_gather_kernel if gather else rope_kernel
    ct.launch(stream, grid, kernel, (x, cos, sin, out, tile_heads, size // 2))
