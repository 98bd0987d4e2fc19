"""Attention's backward pass in Triton, for lengths that the tiles divide.

It has the same three kernels as our example. Only the steps on the diagonal pay for the
causal mask, and the longest blocks go first.
"""

import math

import torch
import triton
import triton.language as tl

from benchmarks.peers.attention import Config
from benchmarks.peers.launch import TritonLaunch, tiled

LOG2_E = tl.constexpr(math.log2(math.e))

KEY_CONFIGS = [Config(128, 64, 8, 3), Config(64, 64, 4, 2), Config(64, 32, 4, 3)]
QUERY_CONFIGS = [Config(128, 128, 8, 2), Config(128, 64, 8, 3), Config(64, 64, 4, 2)]


@triton.jit
def delta_kernel(out, d_out, deltas, TM: tl.constexpr, SIZE: tl.constexpr):
    rows = tl.program_id(0) * TM + tl.arange(0, TM)
    at = rows[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    products = tl.load(out + at).to(tl.float32) * tl.load(d_out + at).to(tl.float32)
    tl.store(deltas + rows, tl.sum(products, 1))


@triton.jit
def key_steps(
    dk, dv, k, v, queries, d_out, log_sum_exp, deltas, key_rows, start, stop, scale,
    STEP: tl.constexpr, MASKED: tl.constexpr,
):  # fmt: skip
    for first in range(start, stop, STEP):
        columns = tl.multiple_of(first, STEP) + tl.arange(0, STEP)
        q = queries.load([first, 0])
        do = d_out.load([first, 0])
        top = tl.load(log_sum_exp + columns)[None, :] * LOG2_E
        delta = tl.load(deltas + columns)[None, :]
        p = tl.exp2(tl.dot(k, q.T) * (scale * LOG2_E) - top)
        if MASKED:
            p = tl.where(columns[None, :] >= key_rows, p, 0.0)
        dv = tl.dot(p.to(do.dtype), do, dv)
        dk = tl.dot((p * (tl.dot(v, do.T) - delta)).to(q.dtype), q, dk)
    return dk, dv


@triton.jit
def key_value_gradient_kernel(
    queries, keys, values, d_out, log_sum_exp, deltas, d_keys, d_values, length, scale,
    KEPT: tl.constexpr, STEP: tl.constexpr, SIZE: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    first = tl.program_id(1) * length
    row = first + tl.program_id(0) * KEPT
    rows = (row + tl.arange(0, KEPT))[:, None]
    k = keys.load([row, 0])
    v = values.load([row, 0])
    dk = tl.zeros((KEPT, SIZE), tl.float32)
    dv = tl.zeros((KEPT, SIZE), tl.float32)
    start = row + KEPT if CAUSAL else first
    if CAUSAL:
        dk, dv = key_steps(
            dk, dv, k, v, queries, d_out, log_sum_exp, deltas, rows,
            row, start, scale, STEP, True,
        )  # fmt: skip
    dk, dv = key_steps(
        dk, dv, k, v, queries, d_out, log_sum_exp, deltas, rows,
        start, first + length, scale, STEP, False,
    )  # fmt: skip
    d_keys.store([row, 0], (dk * scale).to(k.dtype))
    d_values.store([row, 0], dv.to(v.dtype))


@triton.jit
def query_steps(
    dq, q, do, top, delta, keys, values, rows, start, stop, scale,
    STEP: tl.constexpr, MASKED: tl.constexpr,
):  # fmt: skip
    for first in range(start, stop, STEP):
        k = keys.load([first, 0])
        v = values.load([first, 0])
        p = tl.exp2(tl.dot(q, k.T) * (scale * LOG2_E) - top)
        if MASKED:
            p = tl.where(rows >= first + tl.arange(0, STEP)[None, :], p, 0.0)
        dq = tl.dot((p * (tl.dot(do, v.T) - delta)).to(k.dtype), k, dq)
    return dq


@triton.jit
def query_gradient_kernel(
    queries, keys, values, d_out, log_sum_exp, deltas, d_queries, length, scale,
    KEPT: tl.constexpr, STEP: tl.constexpr, SIZE: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    first = tl.program_id(1) * length
    row = first + (tl.num_programs(0) - 1 - tl.program_id(0)) * KEPT
    rows = row + tl.arange(0, KEPT)
    q = queries.load([row, 0])
    do = d_out.load([row, 0])
    top = tl.load(log_sum_exp + rows)[:, None] * LOG2_E
    delta = tl.load(deltas + rows)[:, None]
    dq = tl.zeros((KEPT, SIZE), tl.float32)
    stop = row if CAUSAL else first + length
    dq = query_steps(
        dq, q, do, top, delta, keys, values, rows[:, None],
        first, stop, scale, STEP, False,
    )  # fmt: skip
    if CAUSAL:
        dq = query_steps(
            dq, q, do, top, delta, keys, values, rows[:, None],
            row, row + KEPT, scale, STEP, True,
        )  # fmt: skip
    d_queries.store([row, 0], (dq * scale).to(q.dtype))


def attention_backward(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    out: torch.Tensor,
    log_sum_exp: torch.Tensor,
    d_out: torch.Tensor,
    gradients: tuple[torch.Tensor, torch.Tensor, torch.Tensor],
    deltas: torch.Tensor,
    causal: bool,
    for_keys: Config,
    for_queries: Config,
) -> list[TritonLaunch]:
    """In each configuration, the step must divide the rows that are kept."""
    batch, heads, length, size = q.shape
    dq, dk, dv = gradients

    def launch(
        kernel: object, config: Config, tm: int, tn: int, *results: torch.Tensor
    ) -> TritonLaunch:
        return TritonLaunch(
            kernel,
            (length // config.kept, batch * heads),
            tiled(q, tm, size), tiled(k, tn, size), tiled(v, tn, size),
            tiled(d_out, tm, size), log_sum_exp, deltas,
            *(tiled(each, config.kept, size) for each in results), length, size**-0.5,
            KEPT=config.kept, STEP=config.step, SIZE=size, CAUSAL=causal,
            num_warps=config.warps, num_stages=config.stages,
        )  # fmt: skip

    grid = (batch * heads * length // 64,)
    return [
        TritonLaunch(delta_kernel, grid, out, d_out, deltas, TM=64, SIZE=size),
        launch(key_value_gradient_kernel, for_keys, for_keys.step, for_keys.kept, dk, dv),
        launch(
            query_gradient_kernel, for_queries, for_queries.kept, for_queries.step, dq
        ),
    ]
