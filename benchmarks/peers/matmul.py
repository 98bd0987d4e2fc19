"""Matrix products in Triton: a persistent one through TMA, and a grouped one."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from benchmarks.peers.launch import TritonLaunch, tiled


class Config(NamedTuple):
    tm: int
    tn: int
    tk: int
    warps: int
    stages: int
    # Storing a tile in two halves leaves shared memory for another stage.
    halves: bool = False

    def __str__(self) -> str:
        text = f"{self.tm}x{self.tn}x{self.tk} warps={self.warps} stages={self.stages}"
        return text + " halves" * self.halves


CONFIGS = [
    Config(128, 256, 64, 8, 3),
    Config(128, 256, 64, 8, 4, halves=True),
    Config(256, 128, 64, 8, 4, halves=True),
    Config(128, 128, 64, 4, 5),
    Config(64, 128, 64, 4, 6),
    Config(64, 128, 128, 4, 4),
    Config(128, 64, 128, 4, 4),
]
GROUPED_CONFIGS = [
    Config(128, 256, 64, 8, 3),
    Config(128, 256, 64, 8, 4),
    Config(128, 128, 64, 4, 3),
    Config(128, 128, 64, 8, 5),
]


@triton.jit
def place_of(tile, rows, columns):
    """Numbers the tiles down the columns of bands of eight rows, for the L2 cache."""
    band, inside = tile // (8 * columns), tile % (8 * columns)
    height = tl.minimum(rows - 8 * band, 8)
    return 8 * band + inside % height, inside // height


@triton.jit(do_not_specialize=["m", "n", "k"])
def matmul_kernel(
    a, b, out, m, n, k,
    TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr,
    K_MAJOR: tl.constexpr, HALVES: tl.constexpr, BLOCKS: tl.constexpr,
):  # fmt: skip
    rows, columns, steps = tl.cdiv(m, TM), tl.cdiv(n, TN), tl.cdiv(k, TK)
    for tile in tl.range(tl.program_id(0), rows * columns, BLOCKS, flatten=True):
        i, j = place_of(tile, rows, columns)
        acc = tl.zeros((TM, TN), tl.float32)
        for step in range(steps):
            left = a.load([i * TM, step * TK])
            if K_MAJOR:
                acc = tl.dot(left, b.load([j * TN, step * TK]).T, acc)
            else:
                acc = tl.dot(left, b.load([step * TK, j * TN]), acc)
        if HALVES:
            first, second = acc.reshape(TM, 2, TN // 2).permute(0, 2, 1).split()
            out.store([i * TM, j * TN], first.to(out.dtype))
            out.store([i * TM, j * TN + TN // 2], second.to(out.dtype))
        else:
            out.store([i * TM, j * TN], acc.to(out.dtype))


@triton.jit
def grouped_kernel(
    a, b, chosen_rows, groups, out, m,
    N: tl.constexpr, K: tl.constexpr,
    TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr,
):  # fmt: skip
    i, j = place_of(tl.program_id(0), m // TM, N // TN)
    chosen = tl.load(chosen_rows + i * TM + tl.arange(0, TM))[:, None]
    first_row = tl.load(groups + i * TM) * K
    pointers = a + chosen * K + tl.arange(0, TK)[None, :]
    acc = tl.zeros((TM, TN), tl.float32)
    for start in range(0, K, TK):
        left = tl.load(pointers + start, chosen >= 0, 0.0)
        acc = tl.dot(left, b.load([first_row + start, j * TN]), acc)
    out.store([i * TM, j * TN], acc.to(out.dtype))


def matmul(
    a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, config: Config
) -> TritonLaunch:
    tm, tn, tk, warps, stages, halves = config
    (m, k), n = a.shape, b.shape[1]
    k_major = b.stride(0) == 1
    blocks = torch.cuda.get_device_properties(0).multi_processor_count
    return TritonLaunch(
        matmul_kernel,
        (min(blocks, triton.cdiv(m, tm) * triton.cdiv(n, tn)),),
        tiled(a, tm, tk),
        tiled(b.T, tn, tk) if k_major else tiled(b, tk, tn),
        tiled(out, tm, tn // 2 if halves else tn),
        m, n, k,
        TM=tm, TN=tn, TK=tk, K_MAJOR=k_major, HALVES=halves, BLOCKS=blocks,
        num_warps=warps, num_stages=stages,
    )  # fmt: skip


def grouped_matmul(
    a: torch.Tensor,
    b: torch.Tensor,
    rows: torch.Tensor,
    groups: torch.Tensor,
    out: torch.Tensor,
    config: Config,
) -> TritonLaunch:
    """The tiles must divide the extents."""
    tm, tn, tk, warps, stages, _ = config
    (m, n), k = out.shape, a.shape[1]
    return TritonLaunch(
        grouped_kernel,
        (m // tm * (n // tn),),
        a, tiled(b, tk, tn), rows, groups, tiled(out, tm, tn), m,
        N=n, K=k, TM=tm, TN=tn, TK=tk, num_warps=warps, num_stages=stages,
    )  # fmt: skip
