"""The sum of each row of a matrix: a block walks along one row, however long."""

from typing import Any

import smalti.tile as ct


@ct.kernel
def row_sum_kernel(x: ct.Array, out: ct.Array, width: ct.Constant[int]) -> None:
    row = ct.bid(0)
    acc = ct.zeros((1, width), ct.float32)
    for j in range(ct.cdiv(x.shape[1], width)):
        acc += ct.load(x, (row, j), (1, width), padding_mode=ct.PaddingMode.ZERO)
    ct.store(out, (row,), ct.sum(acc, 1).astype(out.dtype))


@ct.kernel
def row_sum_gather_kernel(x: ct.Array, out: ct.Array, width: ct.Constant[int]) -> None:
    row = ct.bid(0)
    acc = ct.zeros((width,), ct.float32)
    for j in range(ct.cdiv(x.shape[1], width)):
        acc += ct.gather(x, (row, j * width + ct.arange(width, dtype=ct.int32)))
    ct.scatter(out, (row,), ct.sum(acc).astype(out.dtype))


def row_sum(
    x: Any, out: Any, *, tile: int = 4096, gather: bool = False, stream: Any = None
) -> None:
    """`out = x.sum(axis=1)`, added in float32."""
    kernel = row_sum_gather_kernel if gather else row_sum_kernel
    ct.launch(stream, (x.shape[0],), kernel, (x, out, tile))
