"""Matrix products: each block walks along K for one tile of the result.

The kernels say nothing of shared memory, pipelines or the order of blocks. A transposed
operand is a strided view like any other.
"""

import math
from typing import Any

import smalti.tile as ct

Tiles = tuple[int, int, int]
GELU_SCALE = math.sqrt(2 / math.pi)


def product_tile(a: ct.Array, b: ct.Array, tiles: Tiles, fast: bool) -> ct.Tile:
    """This block's tile of `a @ b`, in float32."""
    tm, tn, tk = tiles
    acc = ct.zeros((tm, tn), ct.float32)
    for k in range(ct.num_tiles(a, 1, (tm, tk))):
        left = ct.load(a, (ct.bid(0), k), (tm, tk), padding_mode=ct.PaddingMode.ZERO)
        right = ct.load(b, (k, ct.bid(1)), (tk, tn), padding_mode=ct.PaddingMode.ZERO)
        acc = ct.mma(left, right, acc, use_fast_acc=fast)
    return acc


def gelu(x: ct.Tile) -> ct.Tile:
    """GELU in its tanh form."""
    inner = x * (x * x * (0.044715 * GELU_SCALE) + GELU_SCALE)
    half = x * 0.5
    return half * ct.tanh(inner, rounding_mode=ct.RoundingMode.APPROX) + half


@ct.kernel
def matmul_kernel(
    a: ct.Array,
    b: ct.Array,
    out: ct.Array,
    tiles: ct.Constant[Tiles],
    fast_accumulation: ct.Constant[bool],
) -> None:
    acc = product_tile(a, b, tiles, fast_accumulation)
    ct.store(out, (ct.bid(0), ct.bid(1)), acc.astype(out.dtype))


@ct.kernel
def matmul_bias_gelu_kernel(
    a: ct.Array, b: ct.Array, bias: ct.Array, out: ct.Array, tiles: ct.Constant[Tiles]
) -> None:
    acc = product_tile(a, b, tiles, False)
    acc += ct.load(bias, (ct.bid(1),), (tiles[1],)).astype(ct.float32)[None, :]
    ct.store(out, (ct.bid(0), ct.bid(1)), gelu(acc).astype(out.dtype))


def matmul(
    a: Any,
    b: Any,
    out: Any,
    *,
    tiles: Tiles = (128, 256, 64),
    fast_accumulation: bool = False,
    stream: Any = None,
) -> None:
    """`out = a @ b`, in tiles of M, N and K.

    `fast_accumulation` is for 8-bit floats, which are fastest when K is the contiguous
    axis of both operands.
    """
    arguments = (a, b, out, tiles, fast_accumulation)
    ct.launch(stream, grid_of(out, tiles), matmul_kernel, arguments)


def matmul_bias_gelu(
    a: Any,
    b: Any,
    bias: Any,
    out: Any,
    *,
    tiles: Tiles = (128, 256, 64),
    stream: Any = None,
) -> None:
    """`out = gelu(a @ b + bias)`, with one bias for each column."""
    arguments = (a, b, bias, out, tiles)
    ct.launch(stream, grid_of(out, tiles), matmul_bias_gelu_kernel, arguments)


def grid_of(out: Any, tiles: Tiles) -> tuple[Any, Any]:
    return ct.cdiv(out.shape[0], tiles[0]), ct.cdiv(out.shape[1], tiles[1])
