"""Attention's forward pass in Triton, for lengths that the tiles divide.

Only the steps on the diagonal pay for the causal mask, and the longest blocks go first.
"""

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from benchmarks.peers.launch import TritonLaunch, tiled


class Config(NamedTuple):
    # The rows that a block keeps, and those that it loads at each step.
    kept: int
    step: int
    warps: int
    stages: int
    # Triton's warp specialization, which on Hopper takes one loop and no causal mask.
    specialized: bool = False

    def __str__(self) -> str:
        text = f"{self.kept}x{self.step} warps={self.warps} stages={self.stages}"
        return text + " specialized" * self.specialized


CONFIGS = {
    64: [
        Config(128, 128, 8, 3),
        Config(128, 64, 8, 3),
        Config(128, 64, 4, 3),
        Config(64, 128, 4, 2),
        Config(64, 64, 4, 3),
        Config(128, 128, 4, 2, specialized=True),
    ],
    128: [
        Config(128, 128, 8, 3),
        Config(128, 64, 8, 3),
        Config(128, 64, 8, 2),
        Config(64, 64, 4, 3),
        Config(64, 64, 4, 2),
        Config(128, 128, 4, 2, specialized=True),
    ],
}


@triton.jit
def attend(
    acc, top, total, q, keys, values, row, start, stop, scale,
    TN: tl.constexpr, MASKED: tl.constexpr, SPECIALIZED: tl.constexpr,
):  # fmt: skip
    for column in tl.range(start, stop, TN, warp_specialize=SPECIALIZED):
        s = tl.dot(q, keys.load([column, 0]).T)
        if MASKED:
            rows = row + tl.arange(0, q.shape[0])
            s = tl.where(rows[:, None] >= column + tl.arange(0, TN), s, float("-inf"))
        new_top = tl.maximum(top, tl.max(s, 1) * scale)
        p = tl.exp2(s * scale - new_top[:, None])
        decay = tl.exp2(top - new_top)
        total = total * decay + tl.sum(p, 1)
        acc = tl.dot(p.to(q.dtype), values.load([column, 0]), acc * decay[:, None])
        top = new_top
    return acc, top, total


@triton.jit
def attention_kernel(
    queries, keys, values, out, length, scale,
    TM: tl.constexpr, TN: tl.constexpr, SIZE: tl.constexpr,
    CAUSAL: tl.constexpr, SPECIALIZED: tl.constexpr,
):  # fmt: skip
    if SPECIALIZED:
        # The pass splits the tiles among warp groups, so it must see their descriptors.
        rows = tl.num_programs(1) * length
        queries = tl.make_tensor_descriptor(queries, [rows, SIZE], [SIZE, 1], [TM, SIZE])
        keys = tl.make_tensor_descriptor(keys, [rows, SIZE], [SIZE, 1], [TN, SIZE])
        values = tl.make_tensor_descriptor(values, [rows, SIZE], [SIZE, 1], [TN, SIZE])
        out = tl.make_tensor_descriptor(out, [rows, SIZE], [SIZE, 1], [TM, SIZE])
    first = tl.program_id(1) * length
    row = first + (tl.num_programs(0) - 1 - tl.program_id(0)) * TM
    q = queries.load([row, 0])
    top = tl.full((TM,), float("-inf"), tl.float32)
    total = tl.zeros((TM,), tl.float32)
    acc = tl.zeros((TM, SIZE), tl.float32)
    stop = row // TN * TN if CAUSAL else first + length
    acc, top, total = attend(
        acc, top, total, q, keys, values, row, first, stop, scale, TN, False, SPECIALIZED
    )
    if CAUSAL:
        acc, top, total = attend(
            acc, top, total, q, keys, values, row, stop, row + TM, scale, TN, True, False
        )
    out.store([row, 0], (acc * (1 / total)[:, None]).to(q.dtype))


def attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    out: torch.Tensor,
    causal: bool,
    config: Config,
) -> TritonLaunch:
    tm, tn, warps, stages, specialized = config
    batch, heads, length, size = q.shape
    if specialized:
        triton.set_allocator(_allocate)
    arrays = [
        each if specialized else tiled(each, rows, size)
        for each, rows in [(q, tm), (k, tn), (v, tn), (out, tm)]
    ]
    return TritonLaunch(
        attention_kernel,
        (length // tm, batch * heads),
        *arrays, length, math.log2(math.e) * size**-0.5,
        TM=tm, TN=tn, SIZE=size, CAUSAL=causal, SPECIALIZED=specialized,
        num_warps=warps, num_stages=stages,
    )  # fmt: skip


def _allocate(size: int, alignment: int, stream: int | None) -> torch.Tensor:
    """Space for the descriptors that kernels make. PyTorch aligns to 512 bytes."""
    return torch.empty(size, dtype=torch.uint8, device="cuda")
