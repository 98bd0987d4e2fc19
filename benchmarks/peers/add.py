"""Vector add in Triton, for the times of launching and compiling."""

import triton
import triton.language as tl


@triton.jit
def add_kernel(a, b, out, count, TILE: tl.constexpr):
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = at < count
    tl.store(out + at, tl.load(a + at, inside) + tl.load(b + at, inside), inside)
