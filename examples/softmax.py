"""Softmax along rows: each block holds one whole row."""

import math
from typing import Any

import smalti.tile as ct

LOG2_E = math.log2(math.e)


def softmax_of(row: ct.Tile) -> ct.Tile:
    x = row.astype(ct.float32)
    weights = ct.exp2((x - ct.max(x)) * LOG2_E, flush_to_zero=True)
    return weights * (1 / ct.sum(weights))


@ct.kernel
def softmax_kernel(x: ct.Array, out: ct.Array, width: ct.Constant[int]) -> None:
    index = (ct.bid(0), 0)
    row = ct.load(x, index, (1, width), padding_mode=ct.PaddingMode.NEG_INF)
    ct.store(out, index, softmax_of(row).astype(out.dtype))


@ct.kernel
def softmax_gather_kernel(x: ct.Array, out: ct.Array, width: ct.Constant[int]) -> None:
    indices = (ct.bid(0), ct.arange(width, dtype=ct.int32))
    row = ct.gather(x, indices, padding_value=-math.inf)
    ct.scatter(out, indices, softmax_of(row).astype(out.dtype))


def softmax(x: Any, out: Any, *, gather: bool = False, stream: Any = None) -> None:
    """`out = softmax(x)` for each row of a matrix."""
    rows, columns = x.shape
    width = 1 << (columns - 1).bit_length()
    kernel = softmax_gather_kernel if gather else softmax_kernel
    ct.launch(stream, (rows,), kernel, (x, out, width))
