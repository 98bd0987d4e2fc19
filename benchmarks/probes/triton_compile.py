"""One new process's times from nothing to a kernel's result, for the side it is given.

PyTorch and its context are ready before the clock starts. "One more" is a kernel with
new tile sizes after another of its kind, so that Triton does not build a launcher for it.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from benchmarks.checking import Expected, empty, random
from benchmarks.probes import report, wait_for_turn
from benchmarks.results import OURS

CASES = [
    "first kernel, with import",
    "one more add",
    "one more GEMM",
    "one more attention",
]


def our_add(a: Tensor, b: Tensor, out: Tensor, tile: int) -> None:
    from examples.vector_add import vector_add

    vector_add(a, b, out, tile=tile)


def our_matmul(a: Tensor, b: Tensor, out: Tensor, tn: int) -> None:
    from examples.matmul import matmul

    matmul(a, b, out, tiles=(128, tn, 64))


def our_attention(q: Tensor, k: Tensor, v: Tensor, out: Tensor, tn: int) -> None:
    from examples.attention import attention

    attention(q, k, v, out, tiles=(128, tn))


def triton_add(a: Tensor, b: Tensor, out: Tensor, tile: int) -> None:
    from benchmarks.peers.add import add_kernel

    add_kernel[(len(out) // tile,)](a, b, out, len(out), tile)


def triton_matmul(a: Tensor, b: Tensor, out: Tensor, tn: int) -> None:
    from benchmarks.peers.matmul import Config, matmul

    matmul(a, b, out, Config(128, tn, 64, warps=8, stages=3))()


def triton_attention(q: Tensor, k: Tensor, v: Tensor, out: Tensor, tn: int) -> None:
    from benchmarks.peers.attention import Config, attention

    attention(q, k, v, out, False, Config(128, tn, warps=8, stages=3))()


def main(side: str) -> None:
    add, matmul, attention = (
        (our_add, our_matmul, our_attention)
        if side == OURS
        else (triton_add, triton_matmul, triton_attention)
    )
    x, y = (random(4096, dtype=torch.float32) for _ in range(2))
    a, b = (random(1024, 1024) for _ in range(2))
    q, k, v = (random(2, 4, 1024, 128) for _ in range(3))
    z, c, o = empty(4096, dtype=torch.float32), empty(1024, 1024), empty(*q.shape)
    sums = Expected(lambda: [x + y], 1e-6)
    products = Expected(lambda: [a.float() @ b.float()], 0.02)
    weights = (q.float() @ k.float().mT * 128**-0.5).softmax(-1)
    attended = Expected(lambda: [weights @ v.float()], 0.02)
    torch.cuda.synchronize()
    wait_for_turn()

    def timed(run: Callable[[], None], expected: Expected, out: Tensor) -> float:
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        seconds = time.perf_counter() - start
        expected.check(run, [out])
        return seconds

    times = [timed(partial(add, x, y, z, tile), sums, z) for tile in (1024, 512)]
    matmul(a, b, c, 128)
    times.append(timed(partial(matmul, a, b, c, 256), products, c))
    attention(q, k, v, o, 64)
    times.append(timed(partial(attention, q, k, v, o, 128), attended, o))
    report(CASES, times)


if __name__ == "__main__":
    main(sys.argv[1])
