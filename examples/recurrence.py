"""A recurrence whose two arguments are views of one array, a row apart.

Each step loads through one view what the step before stored through the other. The
launch sees that they overlap, and the accesses keep their order.
"""

from typing import Any

import smalti.tile as ct

WIDTH = 256


@ct.kernel
def step_kernel(before: ct.Array, after: ct.Array, decay: float) -> None:
    for time in range(after.shape[0]):
        at = (time, ct.bid(0))
        state = decay * ct.load(before, at, (1, WIDTH)) + ct.load(after, at, (1, WIDTH))
        ct.store(after, at, state.astype(after.dtype))


def recurrence(x: Any, decay: float, *, stream: Any = None) -> None:
    """In place and for each `t` in turn, `x[t] += decay * x[t - 1]`."""
    grid = (ct.cdiv(x.shape[1], WIDTH),)
    ct.launch(stream, grid, step_kernel, (x[:-1], x[1:], decay))
