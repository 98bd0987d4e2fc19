"""The suites of matrix products: plain, fused, 8-bit, ragged and grouped."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from benchmarks.checking import empty, random
from benchmarks.contest import Candidate, Case, compare, library
from benchmarks.ours import Hints, candidate, count_hgmma, shape_label
from benchmarks.results import OURS
from benchmarks.worker import Worker
from examples.grouped_matmul import grouped_matmul
from examples.matmul import Tiles, matmul, matmul_bias_gelu

Choices = Sequence[tuple[Tiles, Hints]]

SHAPES = [
    (1024, 1024, 1024),
    (2048, 2048, 2048),
    (4096, 4096, 4096),
    (8192, 8192, 8192),
    (4096, 14336, 4096),
    (8192, 8192, 512),
    (128, 8192, 8192),
    (4000, 5000, 3000),
]
LARGE_TILES: Choices = [
    ((128, 256, 64), {}),
    ((256, 128, 64), {}),
    ((128, 128, 64), {}),
]
SMALL_TILES: Choices = [((128, 64, 64), {}), ((128, 64, 128), {}), ((64, 128, 128), {})]


def gemm(worker: Worker) -> None:
    choices, triton = (
        _clustered([*LARGE_TILES, *SMALL_TILES]),
        not worker.options.no_triton,
    )
    cases = [
        gemm_case(*shape, flip, choices, triton)
        for shape in SHAPES
        for flip in (False, True)
    ]
    compare(worker, cases)


def gelu(worker: Worker) -> None:
    compare(
        worker, [gelu_case(4096, n, 4096, _clustered(LARGE_TILES)) for n in (4096, 14336)]
    )


def fp8(worker: Worker) -> None:
    n = 8192
    a, b = (random(n, n, dtype=torch.float8_e4m3fn) for _ in range(2))
    b, out, one = b.T, empty(n, n), torch.ones((), device="cuda")
    choices = _clustered([((tm, tn, 128), hints) for (tm, tn, _), hints in LARGE_TILES])
    sides = {
        OURS: _ours(choices, matmul, a, b, out, fast_accumulation=True),
        "cuBLAS": library(
            lambda: torch._scaled_mm(
                a, b, one, one, out_dtype=torch.bfloat16, use_fast_accum=True
            )
        ),
    }
    case = _case("A@B.T", a, b, out, sides)
    # Fast accumulation keeps some 14 bits of each partial sum, on either side.
    case.tolerance = 0.1
    compare(worker, [case])


def ragged(worker: Worker) -> None:
    m, n, k = 1000, 777, 333
    operands = {
        "A@B": (random(m, k), random(k, n)),
        "A@B.T": (random(m, k), random(n, k).T),
        "A.T@B": (random(k, m).T, random(k, n)),
        "A.T@B.T": (random(k, m).T, random(n, k).T),
        "padded": (random(m, 336)[:, :k], random(k, 784)[:, :n]),
        "stepped": (random(m, 2 * k)[:, ::2], random(2 * k, 3 * n)[::2, ::3]),
    }
    compare(worker, [_ragged_case(name, *pair) for name, pair in operands.items()])


def grouped(worker: Worker) -> None:
    shapes = [(8, 2, 7168, 4096), (64, 6, 1536, 2048)]
    compare(worker, [_grouped_case(worker, *shape) for shape in shapes])


def gemm_case(
    m: int, n: int, k: int, k_major: bool, choices: Choices, triton: bool = False
) -> Case:
    a, b, out = random(m, k), random(n, k).T if k_major else random(k, n), empty(m, n)
    sides = {
        OURS: _ours(choices, matmul, a, b, out),
        "cuBLAS": library(lambda: torch.mm(a, b, out=out)),
    }
    if triton:
        from benchmarks.peers import matmul as peer

        sides["Triton"] = [
            Candidate(str(config), launches=[peer.matmul(a, b, out, config)])
            for config in peer.CONFIGS
        ]
    case = _case("A@B.T" if k_major else "A@B", a, b, out, sides)
    if m == n == k == 4096 and not k_major:
        case.inspect = count_hgmma
    return case


def gelu_case(m: int, n: int, k: int, choices: Choices) -> Case:
    # As in a layer, the products are about as large as one, where GELU bends.
    a, b, bias, out = random(m, k), (random(n, k) * k**-0.5).T, random(n), empty(m, n)
    sides = {
        OURS: _ours(choices, matmul_bias_gelu, a, b, bias, out),
        "plain": _ours(choices, matmul, a, b, out),
    }
    case = _case("A@B.T", a, b, out, sides)
    case.other_references["plain"] = case.reference
    case.reference = lambda: [
        torch.nn.functional.gelu(a.float() @ b.float() + bias, approximate="tanh")
    ]
    return case


def _ragged_case(name: str, a: torch.Tensor, b: torch.Tensor) -> Case:
    out = empty(a.shape[0], b.shape[1])
    sides = {
        OURS: _ours([LARGE_TILES[2], SMALL_TILES[0]], matmul, a, b, out),
        "cuBLAS": library(lambda: torch.mm(a, b, out=out)),
    }
    return _case(name, a, b, out, sides)


def _grouped_case(worker: Worker, experts: int, each_to: int, n: int, k: int) -> Case:
    """Each token goes to some experts at random, whose rows are padded to whole tiles."""
    tokens, tm = 8192, 128
    routes = torch.rand(tokens, experts).topk(each_to).indices
    members = [(routes == each).any(1).nonzero().flatten() for each in range(experts)]
    padded = [torch.cat([each, torch.full((-len(each) % tm,), -1)]) for each in members]
    numbered = [torch.full_like(each, index) for index, each in enumerate(padded)]
    rows, groups = (torch.cat(each).int().cuda() for each in (padded, numbered))
    a, b, out = random(tokens, k), random(experts, k, n), empty(len(rows), n)

    def reference() -> list[torch.Tensor]:
        parts = [a[each.cuda()].float() @ b[i].float() for i, each in enumerate(padded)]
        return [torch.cat(parts) * (rows >= 0)[:, None]]

    choices = _clustered([each for each in LARGE_TILES if each[0][0] == tm])
    sides = {OURS: _ours(choices, grouped_matmul, a, b, rows, groups, out)}
    if not worker.options.no_triton:
        from benchmarks.peers import matmul as peer

        sides["Triton"] = [
            Candidate(
                str(each), launches=[peer.grouped_matmul(a, b, rows, groups, out, each)]
            )
            for each in peer.GROUPED_CONFIGS
        ]
    m = tokens * each_to
    name = f"{m}x{n}x{k} in {experts} groups"
    return Case(name, "TFLOP/s", 2 * m * n * k, sides, [out], reference)


def _case(
    form: str,
    a: torch.Tensor,
    b: torch.Tensor,
    out: torch.Tensor,
    sides: dict[str, list[Candidate]],
) -> Case:
    (m, n), k = out.shape, a.shape[1]
    name, work = f"{m}x{n}x{k} {form}", 2 * m * n * k
    return Case(name, "TFLOP/s", work, sides, [out], lambda: [a.float() @ b.float()])


def _clustered(choices: Choices) -> Choices:
    """Each choice alone, and in clusters of two blocks that share their loads."""
    return [(tiles, {**hints, "num_ctas": n}) for n in (1, 2) for tiles, hints in choices]


def _ours(
    choices: Choices, example: Callable[..., None], *arrays: torch.Tensor, **options: Any
) -> list[Candidate]:
    return [
        candidate(shape_label(tiles), hints, example, *arrays, tiles=tiles, **options)
        for tiles, hints in choices
    ]
