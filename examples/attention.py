"""Attention's forward pass, with the softmax computed as the keys go by.

Arrays are (batch, heads, length, head size). Each block keeps one tile of queries, the
greatest score of each query so far, the sum of its weights and its weighted values.
"""

import math
from typing import Any

import smalti.tile as ct

LOG2_E = math.log2(math.e)
# Below any score, but finite, so that a row whose keys are all masked gives no NaN.
LOWEST = -1e30


def load_rows(
    array: ct.Array, head: ct.Tile, index: ct.Tile | int, shape: tuple[int, int]
) -> ct.Tile:
    """One tile of one head in this block's batch."""
    at = (ct.bid(2), head, index, 0)
    tile = ct.load(array, at, (1, 1, *shape), padding_mode=ct.PaddingMode.ZERO)
    return tile.reshape(shape)


@ct.kernel
def attention_kernel(
    queries: ct.Array,
    keys: ct.Array,
    values: ct.Array,
    out: ct.Array,
    log_sum_exp: ct.Array | None,
    tm: ct.Constant[int],
    tn: ct.Constant[int],
    size: ct.Constant[int],
    group: ct.Constant[int],
    causal: ct.Constant[bool],
    window: ct.Constant[int | None],
    soft_cap: ct.Constant[float | None],
) -> None:
    tile, head, batch = ct.bid(0), ct.bid(1), ct.bid(2)
    length = keys.shape[2]
    rows = (tile * tm + ct.arange(tm, dtype=ct.int32))[:, None]
    start = 0 if window is None else ct.maximum(tile * tm - window + 1, 0)
    stop = ct.minimum((tile + 1) * tm, length) if causal else length
    # The scores are kept unscaled, and this makes them exponents of 2.
    scale = LOG2_E * (size**-0.5 if soft_cap is None else soft_cap)

    q = load_rows(queries, head, tile, (tm, size))
    top = ct.full((tm, 1), LOWEST, ct.float32)
    total = ct.zeros((tm, 1), ct.float32)
    acc = ct.zeros((tm, size), ct.float32)
    for j in range(start // tn, ct.cdiv(stop, tn)):
        k = load_rows(keys, head // group, j, (tn, size))
        s = ct.mma(q, k.transpose(), ct.zeros((tm, tn), ct.float32))
        if soft_cap is not None:
            s = ct.tanh(s * (size**-0.5 / soft_cap), rounding_mode=ct.RoundingMode.APPROX)

        columns = (j * tn + ct.arange(tn, dtype=ct.int32))[None, :]
        s = ct.where(columns < length, s, -math.inf)
        if causal:
            s = ct.where(rows >= columns, s, -math.inf)
        if window is not None:
            s = ct.where(rows < columns + window, s, -math.inf)

        new_top = ct.maximum(top, ct.max(s, 1, keepdims=True) * scale)
        p = ct.exp2(s * scale - new_top, flush_to_zero=True)
        decay = ct.exp2(top - new_top, flush_to_zero=True)
        total = total * decay + ct.sum(p, 1, keepdims=True)
        v = load_rows(values, head // group, j, (tn, size))
        acc = ct.mma(p.astype(v.dtype), v, acc * decay)
        top = new_top

    share = ct.truediv(1.0, total, rounding_mode=ct.RoundingMode.APPROX)
    result = (acc * ct.where(total == 0, 0.0, share)).astype(out.dtype)
    ct.store(out, (batch, head, tile, 0), result.reshape((1, 1, tm, size)))
    if log_sum_exp is not None:
        logarithm = (top + ct.log2(total)) * (1 / LOG2_E)
        ct.store(log_sum_exp, (batch, head, tile), logarithm.reshape((1, 1, tm)))


def attention(
    q: Any,
    k: Any,
    v: Any,
    out: Any,
    *,
    log_sum_exp: Any = None,
    causal: bool = False,
    window: int | None = None,
    soft_cap: float | None = None,
    tiles: tuple[int, int] = (128, 128),
    stream: Any = None,
) -> None:
    """`out = softmax(q @ k.T / sqrt(head size)) @ v`, in tiles of queries and keys.

    Neighbouring query heads share a head of `k` and `v` if those have fewer. Query `i`
    sees no key after `i` if `causal`, and none up to `i - window`. `soft_cap` turns a
    score into `soft_cap * tanh(score / soft_cap)`. `log_sum_exp`, a float32 array of
    (batch, heads, length), receives what the backward pass needs.
    """
    batch, heads, length, size = q.shape
    grid = (ct.cdiv(length, tiles[0]), heads, batch)
    constants = (*tiles, size, heads // k.shape[1], causal, window, soft_cap)
    ct.launch(stream, grid, attention_kernel, (q, k, v, out, log_sum_exp, *constants))
