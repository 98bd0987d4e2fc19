"""Attention's backward pass, which recomputes the weights from their log-sum-exp.

Arrays are (batch, heads, length, head size). One kernel gives each tile of keys and
values its gradients, and another each tile of queries, so nothing is added atomically.
"""

import math
from typing import Any

import smalti.tile as ct

LOG2_E = math.log2(math.e)
Index = ct.Tile | int


def load_tile(
    array: ct.Array, head: Index, index: Index, shape: tuple[int, ...]
) -> ct.Tile:
    """Some rows of one head in this block's batch."""
    at = (ct.bid(2), head, index, 0)[: array.ndim]
    tile = ct.load(array, at, (1, 1, *shape), padding_mode=ct.PaddingMode.ZERO)
    return tile.reshape(shape)


def store_tile(array: ct.Array, tile: ct.Tile) -> None:
    """Stores this block's own rows."""
    at = (ct.bid(2), ct.bid(1), ct.bid(0), 0)[: array.ndim]
    ct.store(array, at, tile.astype(array.dtype).reshape((1, 1, *tile.shape)))


def row_products(x: ct.Tile, y: ct.Tile) -> ct.Tile:
    """`x @ y.T` in float32."""
    return ct.mma(x, y.transpose(), ct.zeros((x.shape[0], y.shape[0]), ct.float32))


@ct.kernel
def delta_kernel(
    out: ct.Array,
    d_out: ct.Array,
    deltas: ct.Array,
    tm: ct.Constant[int],
    size: ct.Constant[int],
) -> None:
    o = load_tile(out, ct.bid(1), ct.bid(0), (tm, size)).astype(ct.float32)
    do = load_tile(d_out, ct.bid(1), ct.bid(0), (tm, size)).astype(ct.float32)
    store_tile(deltas, ct.sum(o * do, 1))


@ct.kernel
def key_value_gradient_kernel(
    queries: ct.Array,
    keys: ct.Array,
    values: ct.Array,
    d_out: ct.Array,
    log_sum_exp: ct.Array,
    deltas: ct.Array,
    d_keys: ct.Array,
    d_values: ct.Array,
    tn: ct.Constant[int],
    tm: ct.Constant[int],
    size: ct.Constant[int],
    group: ct.Constant[int],
    causal: ct.Constant[bool],
) -> None:
    # The scores are transposed here, a key to a row, so each product feeds the next.
    tile, key_head = ct.bid(0), ct.bid(1)
    key_rows = (tile * tn + ct.arange(tn, dtype=ct.int32))[:, None]
    k = load_tile(keys, key_head, tile, (tn, size))
    v = load_tile(values, key_head, tile, (tn, size))
    dk = ct.zeros((tn, size), ct.float32)
    dv = ct.zeros((tn, size), ct.float32)
    for member in range(group):
        head = key_head * group + member
        for i in range(tile * tn // tm if causal else 0, ct.cdiv(queries.shape[2], tm)):
            # Queries past the end need no mask: their q and do are zero.
            q = load_tile(queries, head, i, (tm, size))
            do = load_tile(d_out, head, i, (tm, size))
            top = load_tile(log_sum_exp, head, i, (tm,))[None, :] * LOG2_E
            delta = load_tile(deltas, head, i, (tm,))[None, :]
            s = row_products(k, q)
            dp = row_products(v, do)
            if causal:
                query_columns = (i * tm + ct.arange(tm, dtype=ct.int32))[None, :]
                s = ct.where(query_columns >= key_rows, s, -math.inf)
            p = ct.exp2(s * (LOG2_E * size**-0.5) - top, flush_to_zero=True)
            dv = ct.mma(p.astype(do.dtype), do, dv)
            dk = ct.mma((p * (dp - delta)).astype(q.dtype), q, dk)
    store_tile(d_keys, dk * size**-0.5)
    store_tile(d_values, dv)


@ct.kernel
def query_gradient_kernel(
    queries: ct.Array,
    keys: ct.Array,
    values: ct.Array,
    d_out: ct.Array,
    log_sum_exp: ct.Array,
    deltas: ct.Array,
    d_queries: ct.Array,
    tm: ct.Constant[int],
    tn: ct.Constant[int],
    size: ct.Constant[int],
    group: ct.Constant[int],
    causal: ct.Constant[bool],
) -> None:
    tile, head = ct.bid(0), ct.bid(1)
    length = keys.shape[2]
    rows = (tile * tm + ct.arange(tm, dtype=ct.int32))[:, None]
    stop = ct.minimum((tile + 1) * tm, length) if causal else length
    q = load_tile(queries, head, tile, (tm, size))
    do = load_tile(d_out, head, tile, (tm, size))
    top = load_tile(log_sum_exp, head, tile, (tm,))[:, None] * LOG2_E
    delta = load_tile(deltas, head, tile, (tm,))[:, None]
    dq = ct.zeros((tm, size), ct.float32)
    for j in range(ct.cdiv(stop, tn)):
        k = load_tile(keys, head // group, j, (tn, size))
        v = load_tile(values, head // group, j, (tn, size))
        s = row_products(q, k)
        dp = row_products(do, v)
        columns = (j * tn + ct.arange(tn, dtype=ct.int32))[None, :]
        s = ct.where(columns < length, s, -math.inf)
        if causal:
            s = ct.where(rows >= columns, s, -math.inf)
        p = ct.exp2(s * (LOG2_E * size**-0.5) - top, flush_to_zero=True)
        dq = ct.mma((p * (dp - delta)).astype(k.dtype), k, dq)
    store_tile(d_queries, dq * size**-0.5)


def attention_backward(
    q: Any,
    k: Any,
    v: Any,
    out: Any,
    log_sum_exp: Any,
    d_out: Any,
    gradients: tuple[Any, Any, Any],
    deltas: Any,
    *,
    causal: bool = False,
    key_tiles: tuple[int, int] = (128, 64),
    query_tiles: tuple[int, int] = (128, 64),
    stream: Any = None,
) -> None:
    """Writes the `gradients` of `q`, `k` and `v`, given `d_out`, that of `out`.

    `out` and `log_sum_exp` come from the forward pass, and `deltas` is scratch space
    like the latter. `key_tiles` is the keys of a block and the queries of its steps;
    `query_tiles` is the queries of a block and the keys of its steps.
    """
    batch, heads, length, size = q.shape
    dq, dk, dv = gradients
    inputs = (q, k, v, d_out, log_sum_exp, deltas)
    constants = (size, heads // k.shape[1], causal)

    grid = (ct.cdiv(length, 64), heads, batch)
    ct.launch(stream, grid, delta_kernel, (out, d_out, deltas, 64, size))
    grid = (ct.cdiv(k.shape[2], key_tiles[0]), k.shape[1], batch)
    ct.launch(
        stream, grid, key_value_gradient_kernel, (*inputs, dk, dv, *key_tiles, *constants)
    )
    grid = (ct.cdiv(length, query_tiles[0]), heads, batch)
    ct.launch(
        stream, grid, query_gradient_kernel, (*inputs, dq, *query_tiles, *constants)
    )
