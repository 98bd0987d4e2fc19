"""The lengths of padded sequences, by loops that leave as soon as they know."""

from typing import Any

import smalti.tile as ct

WIDTH = 256


def up_to_end_mark(tokens: ct.Array, row: ct.Tile, mark: int) -> ct.Tile:
    length = tokens.shape[1]
    for start in range(0, length, WIDTH):
        columns = start + ct.arange(WIDTH, dtype=ct.int32)
        found = ct.gather(tokens, (row, columns), padding_value=mark) == mark
        first = ct.min(ct.where(found, columns, start + WIDTH))
        if first < start + WIDTH:
            length = first
            break
    return length


def without_padding(tokens: ct.Array, row: ct.Tile, pad: int) -> ct.Tile:
    for end in range(tokens.shape[1], 0, -WIDTH):
        columns = end - WIDTH + ct.arange(WIDTH, dtype=ct.int32)
        found = ct.gather(tokens, (row, columns), padding_value=pad) != pad
        last = ct.max(ct.where(found, columns, -1))
        if last >= 0:
            return last + 1
    return ct.int32(0)


@ct.kernel
def lengths_kernel(tokens: ct.Array, out: ct.Array, mark: int, pad: int) -> None:
    row = ct.bid(0)
    length = ct.minimum(
        up_to_end_mark(tokens, row, mark), without_padding(tokens, row, pad)
    )
    ct.store(out, row, length)


def lengths(tokens: Any, out: Any, mark: int, pad: int, *, stream: Any = None) -> None:
    """Counts each row's int32 tokens before its first `mark` or its trailing `pad`s."""
    ct.launch(stream, (len(tokens),), lengths_kernel, (tokens, out, mark, pad))
