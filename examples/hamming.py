"""Hamming distances of bit strings, by an instruction that the language lacks."""

from typing import Any

import smalti.tile as ct

ROWS = 64


@ct.kernel
def hamming_kernel(
    codes: ct.Array, query: ct.Array, distances: ct.Array, words: ct.Constant[int]
) -> None:
    differing = ct.load(codes, (ct.bid(0), 0), (ROWS, words)) ^ ct.load(query, 0, words)
    counts = ct.inline_ptx("popc.b32 $0, $1;", differing, dtype=ct.int32)
    ct.store(distances, ct.bid(0), ct.sum(counts, 1))


def hamming(codes: Any, query: Any, distances: Any, *, stream: Any = None) -> None:
    """Counts the bits in which each row of 32-bit words differs from `query`."""
    rows, words = codes.shape
    arguments = (codes, query, distances, 1 << (words - 1).bit_length())
    ct.launch(stream, (ct.cdiv(rows, ROWS),), hamming_kernel, arguments)
