"""Attention for one new token of each sequence, split along the cached keys.

So few queries would leave most of a GPU idle. Each block therefore takes one part of the
keys for all the query heads that share them, and a second kernel merges the parts.
"""

import math
from typing import Any

import smalti.tile as ct

LOG2_E = math.log2(math.e)
# Below any score, but finite, so that a part without keys gives no NaN.
LOWEST = -1e30


@ct.kernel
def partial_attention_kernel(
    queries: ct.Array,
    keys: ct.Array,
    values: ct.Array,
    lengths: ct.Array,
    parts: ct.Array,
    weights: ct.Array,
    tm: ct.Constant[int],
    tn: ct.Constant[int],
    size: ct.Constant[int],
    group: ct.Constant[int],
) -> None:
    part, key_head, batch = ct.bid(0), ct.bid(1), ct.bid(2)
    length = ct.load(lengths, (batch,), ())
    scale = LOG2_E * size**-0.5
    members = ct.arange(tm, dtype=ct.int32)[:, None]
    heads = key_head * group + members
    features = ct.arange(size, dtype=ct.int32)[None, :]

    q = ct.gather(queries, (batch, heads, features), mask=members < group)
    top = ct.full((tm, 1), LOWEST, ct.float32)
    total = ct.zeros((tm, 1), ct.float32)
    acc = ct.zeros((tm, size), ct.float32)
    j = part
    while j * tn < length:
        at, shape = (batch, key_head, j, 0), (1, 1, tn, size)
        k = ct.load(keys, at, shape, padding_mode=ct.PaddingMode.ZERO)
        v = ct.load(values, at, shape, padding_mode=ct.PaddingMode.ZERO)
        s = ct.mma(q, k.reshape((tn, size)).transpose(), ct.zeros((tm, tn), ct.float32))
        columns = (j * tn + ct.arange(tn, dtype=ct.int32))[None, :]
        s = ct.where(columns < length, s, -math.inf)
        new_top = ct.maximum(top, ct.max(s, 1, keepdims=True) * scale)
        p = ct.exp2(s * scale - new_top, flush_to_zero=True)
        decay = ct.exp2(top - new_top, flush_to_zero=True)
        total = total * decay + ct.sum(p, 1, keepdims=True)
        acc = ct.mma(p.astype(v.dtype), v.reshape((tn, size)), acc * decay)
        top = new_top
        j += ct.num_blocks(0)

    result = acc * ct.where(total == 0, 0.0, 1 / total)
    ct.scatter(parts, (batch, heads, part, features), result, mask=members < group)
    ct.scatter(weights, (batch, heads, part), top + ct.log2(total), mask=members < group)


@ct.kernel
def merge_kernel(
    parts: ct.Array,
    weights: ct.Array,
    out: ct.Array,
    count: ct.Constant[int],
    size: ct.Constant[int],
) -> None:
    at = (ct.bid(1), ct.bid(0), 0)
    exponents = ct.load(weights, at, (1, 1, count), padding_mode=ct.PaddingMode.NEG_INF)
    shares = ct.exp2(exponents - ct.max(exponents))
    x = ct.load(parts, (*at, 0), (1, 1, count, size), padding_mode=ct.PaddingMode.ZERO)
    merged = ct.sum(x * shares[:, :, :, None], 2) * (1 / ct.sum(shares))
    ct.store(out, at, merged.astype(out.dtype))


def decode(
    q: Any,
    k: Any,
    v: Any,
    lengths: Any,
    out: Any,
    parts: Any,
    weights: Any,
    *,
    tile: int = 128,
    stream: Any = None,
) -> None:
    """Attention of `q`, (batch, heads, head size), over the first `lengths` keys.

    `k` and `v` are (batch, key heads, capacity, head size), and finite throughout.
    `lengths` holds a positive int32 for each sequence. `parts`, (batch, heads, splits,
    head size), and `weights`, (batch, heads, splits), are float32 scratch space.
    """
    batch, heads, splits, size = parts.shape
    group = heads // k.shape[1]
    rows = ct.cdiv(group, 16) * 16
    arguments = (q, k, v, lengths, parts, weights, rows, tile, size, group)
    ct.launch(stream, (splits, k.shape[1], batch), partial_attention_kernel, arguments)
    count = 1 << (splits - 1).bit_length()
    ct.launch(stream, (heads, batch), merge_kernel, (parts, weights, out, count, size))
