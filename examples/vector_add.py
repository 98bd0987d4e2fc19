"""The sum of two vectors: each block adds one tile."""

from typing import Any

import smalti.tile as ct


@ct.kernel
def vector_add_kernel(
    a: ct.Array, b: ct.Array, out: ct.Array, size: ct.Constant[int]
) -> None:
    index = (ct.bid(0),)
    ct.store(out, index, ct.load(a, index, (size,)) + ct.load(b, index, (size,)))


def vector_add(a: Any, b: Any, out: Any, *, tile: int = 2048, stream: Any = None) -> None:
    """`out = a + b`."""
    grid = (ct.cdiv(out.shape[0], tile),)
    ct.launch(stream, grid, vector_add_kernel, (a, b, out, tile))
