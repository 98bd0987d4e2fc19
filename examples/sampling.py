"""What a language model does with scores: route to experts, and cut off a nucleus."""

from typing import Any

import smalti.tile as ct

ROWS = 8


def load_rows(scores: ct.Array, rows: int, width: int) -> ct.Tile:
    padding = ct.PaddingMode.NEG_INF
    tile = ct.load(scores, (ct.bid(0), 0), (rows, width), padding_mode=padding)
    return tile.astype(ct.float32)


def softmax(x: ct.Tile) -> ct.Tile:
    powers = ct.exp(x - ct.max(x, 1, keepdims=True))
    return powers / ct.sum(powers, 1, keepdims=True)


@ct.kernel
def route_kernel(
    scores: ct.Array,
    weights: ct.Array,
    experts: ct.Array,
    k: ct.Constant[int],
    width: ct.Constant[int],
) -> None:
    best, indices = ct.topk(load_rows(scores, ROWS, width), k)
    ct.store(weights, (ct.bid(0), 0), softmax(best))
    ct.store(experts, (ct.bid(0), 0), indices)


@ct.kernel
def nucleus_kernel(
    scores: ct.Array, cutoffs: ct.Array, mass: float, width: ct.Constant[int]
) -> None:
    ordered = ct.sort(load_rows(scores, 1, width), descending=True)
    # What all better scores add up to: the running sum, one place later.
    before = ct.roll(ct.cumsum(softmax(ordered), 1), 1)
    needed = (before < mass) | (ct.arange(width, dtype=ct.int32) == 0)
    ct.store(cutoffs, ct.bid(0), ct.min(ct.where(needed, ordered, float("inf")), 1))


def route(scores: Any, weights: Any, experts: Any, *, stream: Any = None) -> None:
    """Picks each row's best experts, a power of two of them, and their softmax."""
    rows, count = scores.shape
    arguments = (scores, weights, experts, experts.shape[1], _width(count))
    ct.launch(stream, (ct.cdiv(rows, ROWS),), route_kernel, arguments)


def nucleus(scores: Any, cutoffs: Any, mass: float, *, stream: Any = None) -> None:
    """Finds the lowest score that each row needs for its best ones to reach `mass`."""
    rows, count = scores.shape
    ct.launch(stream, (rows,), nucleus_kernel, (scores, cutoffs, mass, _width(count)))


def _width(count: int) -> int:
    return 1 << (count - 1).bit_length()
