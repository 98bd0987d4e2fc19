"""SwiGLU, the gated activation: each block takes a piece of one row."""

import math
from typing import Any

import smalti.tile as ct

LOG2_E = math.log2(math.e)


def swiglu_of(gate: ct.Tile, up: ct.Tile) -> ct.Tile:
    x = gate.astype(ct.float32)
    denominator = 1 + ct.exp2(x * -LOG2_E, flush_to_zero=True)
    silu = ct.truediv(
        x, denominator, rounding_mode=ct.RoundingMode.APPROX, flush_to_zero=True
    )
    return silu * up


@ct.kernel
def swiglu_kernel(
    gate: ct.Array, up: ct.Array, out: ct.Array, width: ct.Constant[int]
) -> None:
    index = (ct.bid(0), ct.bid(1))
    result = swiglu_of(ct.load(gate, index, (1, width)), ct.load(up, index, (1, width)))
    ct.store(out, index, result.astype(out.dtype))


@ct.kernel
def swiglu_gather_kernel(
    gate: ct.Array, up: ct.Array, out: ct.Array, width: ct.Constant[int]
) -> None:
    indices = (ct.bid(0), ct.bid(1) * width + ct.arange(width, dtype=ct.int32))
    result = swiglu_of(ct.gather(gate, indices), ct.gather(up, indices))
    ct.scatter(out, indices, result.astype(out.dtype))


def swiglu(
    gate: Any,
    up: Any,
    out: Any,
    *,
    tile: int = 4096,
    gather: bool = False,
    stream: Any = None,
) -> None:
    """`out = gate * sigmoid(gate) * up`, for matrices."""
    grid = (out.shape[0], ct.cdiv(out.shape[1], tile))
    kernel = swiglu_gather_kernel if gather else swiglu_kernel
    ct.launch(stream, grid, kernel, (gate, up, out, tile))
