"""A transposed copy of a matrix: each block moves one tile."""

from typing import Any

import smalti.tile as ct


@ct.kernel
def transpose_kernel(
    x: ct.Array, out: ct.Array, tm: ct.Constant[int], tn: ct.Constant[int]
) -> None:
    i, j = ct.bid(0), ct.bid(1)
    ct.store(out, (j, i), ct.load(x, (i, j), (tm, tn)).transpose())


@ct.kernel
def transpose_gather_kernel(
    x: ct.Array, out: ct.Array, tm: ct.Constant[int], tn: ct.Constant[int]
) -> None:
    rows = ct.bid(0) * tm + ct.arange(tm, dtype=ct.int32)
    columns = ct.bid(1) * tn + ct.arange(tn, dtype=ct.int32)
    tile = ct.gather(x, (rows[:, None], columns[None, :]))
    ct.scatter(out, (columns[:, None], rows[None, :]), tile.transpose())


def transpose(
    x: Any,
    out: Any,
    *,
    tiles: tuple[int, int] = (64, 128),
    gather: bool = False,
    stream: Any = None,
) -> None:
    """`out = x.T`."""
    grid = (ct.cdiv(x.shape[0], tiles[0]), ct.cdiv(x.shape[1], tiles[1]))
    kernel = transpose_gather_kernel if gather else transpose_kernel
    ct.launch(stream, grid, kernel, (x, out, *tiles))
