"""A grouped matrix product with gathered rows, as in a mixture of experts."""

from typing import Any

import smalti.tile as ct

Tiles = tuple[int, int, int]


@ct.kernel
def grouped_matmul_kernel(
    a: ct.Array,
    b: ct.Array,
    rows: ct.Array,
    groups: ct.Array,
    out: ct.Array,
    tiles: ct.Constant[Tiles],
) -> None:
    tm, tn, tk = tiles
    i, j = ct.bid(0), ct.bid(1)
    chosen = ct.load(rows, (i,), (tm,))[:, None]
    group = ct.load(groups, (i * tm,), ())
    acc = ct.zeros((tm, tn), ct.float32)
    for k in range(ct.cdiv(a.shape[1], tk)):
        left = ct.gather(a, (chosen, (k * tk + ct.arange(tk, dtype=ct.int32))[None, :]))
        right = ct.load(b, (group, k, j), (1, tk, tn), padding_mode=ct.PaddingMode.ZERO)
        acc = ct.mma(left, right.reshape((tk, tn)), acc)
    ct.store(out, (i, j), acc.astype(out.dtype))


def grouped_matmul(
    a: Any,
    b: Any,
    rows: Any,
    groups: Any,
    out: Any,
    *,
    tiles: Tiles = (128, 256, 64),
    stream: Any = None,
) -> None:
    """`out[i] = a[rows[i]] @ b[groups[i]]`, in tiles of M, N and K.

    The rows of one tile must all be of one group. A row of -1 gives zeros, and so can
    pad a group to whole tiles.
    """
    grid = (ct.cdiv(out.shape[0], tiles[0]), ct.cdiv(out.shape[1], tiles[1]))
    ct.launch(stream, grid, grouped_matmul_kernel, (a, b, rows, groups, out, tiles))
