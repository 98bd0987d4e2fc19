"""Dropout with no stored mask: the same seed drops the same elements again."""

from typing import Any

import smalti.tile as ct

WIDTH = 1024


@ct.kernel
def dropout_kernel(
    x: ct.Array, out: ct.Array, rate: float, seed: ct.ScalarInt64[int]
) -> None:
    values = ct.load(x, ct.bid(0), WIDTH).astype(ct.float32)
    positions = ct.bid(0) * WIDTH + ct.arange(WIDTH, dtype=ct.int32)
    kept = ct.where(ct.rand(seed, positions) >= rate, values / (1 - rate), 0)
    ct.store(out, ct.bid(0), kept.astype(out.dtype))


def dropout(x: Any, out: Any, rate: float, seed: int, *, stream: Any = None) -> None:
    """Zeroes each element of a vector with the chance `rate`, and scales up the rest."""
    ct.launch(stream, (ct.cdiv(len(x), WIDTH),), dropout_kernel, (x, out, rate, seed))
