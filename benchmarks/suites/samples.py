"""The suite of cuTile's own samples, unchanged, from the folder that `--samples` names.

Each script must pass its own check under `smalti run`. Their kernels are then timed
beside our examples at the same tile sizes.
"""

import importlib
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

import smalti.tile as ct
from benchmarks.checking import Reference, empty, multiprocessors, random
from benchmarks.contest import Candidate, Case, compare
from benchmarks.ours import candidate
from benchmarks.results import EXAMPLE, OURS, Row
from benchmarks.suites import attention
from benchmarks.worker import Step, Worker
from examples.grouped_matmul import grouped_matmul
from examples.matmul import matmul
from examples.norm import norm
from examples.swiglu import swiglu
from examples.transpose import transpose
from examples.vector_add import vector_add

# The others need Blackwell (BlockScaledMatMul) or several GPUs (AllGatherMatmul).
SCRIPTS = [
    "AttentionFMHA",
    "BatchMatMul",
    "FFT",
    "LayerNorm",
    "MatMul",
    "MoE",
    "Transpose",
    "VectorAddition",
]
ROWS, COLUMNS = 16384, 8192
ALIASES = {"cuda.tile": ct, "cuda.tile.tune": ct.tune}
_SMALTI_RUN = (sys.executable, "-m", "smalti", "run")


def scripts(worker: Worker, python: Sequence[str] = _SMALTI_RUN) -> None:
    if not (folder := folder_of(worker)):
        return
    rows = [Row(name, "") for name in SCRIPTS]
    wanted = worker.plan(rows)
    with ThreadPoolExecutor(len(rows)) as pool:
        runs = {name: pool.submit(_run_script, python, folder, name) for name in wanted}
        for row in (row for row in rows if row.case in wanted):
            step = Step(row.case, row.case, 120)
            passed = worker.attempt(step, runs[row.case].result)
            row.counts["failed"] = int(not passed)
            row.choices[OURS] = "passed" if passed else "failed"
            worker.finish(row)


def kernels(worker: Worker) -> None:
    if not (folder := folder_of(worker)):
        return
    sys.path.append(str(folder))
    sys.modules.setdefault("cuda", ModuleType("cuda"))
    sys.modules |= ALIASES
    cases = [*products(), *attention_cases(), _experts(), *_elementwise(), *_norms()]
    compare(worker, cases)


def folder_of(worker: Worker) -> Path | None:
    folder: Path | None = worker.options.samples
    if not folder:
        print("   left out: it needs --samples, the `samples` folder of cutile-python")
    return folder and folder.resolve()


def _run_script(python: Sequence[str], folder: Path, name: str) -> None:
    command = [*python, f"{name}.py", "--correctness-check"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode or "Correctness check passed" not in result.stdout:
        print(result.stderr[-2000:], file=sys.stderr)
        raise RuntimeError("the script did not pass its own check")


def _case(
    name: str,
    work: float,
    launch: tuple[str, tuple[int, ...], tuple[Any, ...]],
    example: Candidate,
    outputs: Sequence[torch.Tensor],
    reference: Reference,
    unit: str = "GB/s",
) -> Case:
    """`launch` is a sample's kernel by name, its grid and its arguments."""
    sides = {OURS: _sample(*launch), EXAMPLE: [example]}
    return Case(name, unit, work, sides, outputs, reference)


def _sample(
    name: str, grid: tuple[int, ...], arguments: tuple[Any, ...]
) -> list[Candidate]:
    module, _, function = name.partition(".")
    kernel = getattr(importlib.import_module(module), function)
    return [candidate("", {}, lambda: ct.launch(None, grid, kernel, arguments))]


def products() -> Iterator[Case]:
    n, tiles = 4096, (128, 256, 64)
    a, b, out = random(n, n), random(n, n), empty(n, n)
    for name, kernel, blocks in [
        ("MatMul", "matmul_kernel", n // tiles[0] * n // tiles[1]),
        ("MatMul, persistent", "persistent_matmul_kernel", multiprocessors()),
    ]:
        launch = (f"MatMul.{kernel}", (blocks,), (a, b, out, *tiles))
        example = candidate("", {}, matmul, a, b, out, tiles=tiles)
        reference = partial(_product, a, b)
        yield _case(name, 2 * n**3, launch, example, [out], reference, "TFLOP/s")

    batch, tiles = 2, (128, 256, 128)
    a, b, out = random(batch, n, n), random(batch, n, n), empty(batch, n, n)

    def one_by_one() -> None:
        for arrays in zip(a, b, out, strict=True):
            matmul(*arrays, tiles=tiles)

    grid = (batch, n // tiles[0], n // tiles[1])
    yield _case(
        "BatchMatMul",
        2 * batch * n**3,
        ("BatchMatMul.batch_matmul_kernel", grid, (a, b, out, *tiles)),
        candidate("", {}, one_by_one),
        [out],
        partial(_product, a, b),
        "TFLOP/s",
    )


def _product(a: torch.Tensor, b: torch.Tensor) -> list[torch.Tensor]:
    return [a.float() @ b.float()]


def attention_cases() -> Iterator[Case]:
    for size, causal in [(64, False), (64, True), (128, False), (128, True)]:
        case = attention.forward_case(size, causal, 4096, [(128, 128)])
        [[launch]] = [each.launches for each in case.sides[OURS]]
        arrays = launch.arguments[:4]  # type: ignore[attr-defined]
        batch, heads, length, _ = arrays[0].shape
        arguments = (*arrays, size**-0.5, 0, size, heads, 128, 128, 1, causal, True)
        grid = (length // 128, batch * heads)
        sample = _sample("AttentionFMHA.fmha_kernel", grid, arguments)
        case.name = f"AttentionFMHA {size} {'causal' if causal else 'full'}"
        case.sides = {OURS: sample, EXAMPLE: case.sides[OURS]}
        yield case


def _experts() -> Case:
    """The sample also scatters its rows back, where the example leaves them sorted."""
    m, n, k, experts, tiles = 16384, 4096, 4096, 8, (128, 128, 64)
    a, b, out = random(m, k), random(experts, n, k), empty(m, n)
    rows = torch.randperm(m, dtype=torch.int32).to(a.device)
    groups = (torch.arange(m, dtype=torch.int32) * experts // m).to(a.device)
    routes = (random(m), rows, groups[:: tiles[0]].contiguous())

    def sorted_rows() -> list[torch.Tensor]:
        return [(a[rows].view(experts, -1, k).float() @ b.mT.float()).view(m, n)]

    grid = (m // tiles[0] * n // tiles[1],)
    case = _case(
        "MoE",
        2 * m * n * k,
        ("MoE.fused_moe_kernel", grid, (a, b, out, *routes, 1, False, *tiles)),
        candidate("", {}, grouped_matmul, a, b.mT, rows, groups, out, tiles=tiles),
        [out],
        lambda: [sorted_rows()[0][rows.argsort()]],
        "TFLOP/s",
    )
    case.other_references[EXAMPLE] = sorted_rows
    return case


def _elementwise() -> Iterator[Case]:
    x, y, out = random(ROWS, COLUMNS), random(ROWS, COLUMNS), empty(ROWS, COLUMNS)
    flat = (x.flatten(), y.flatten(), out.flatten())
    for suffix in ["", "_gather"]:
        for rank, grid, arguments in [
            ("1d", (x.numel() // 1024,), (*flat, 1024)),
            ("2d", (ROWS, COLUMNS // 1024), (x, y, out, 1, 1024)),
        ]:
            yield _case(
                f"VectorAddition {rank}{suffix}",
                3 * x.nbytes,
                (f"VectorAddition.vec_add_kernel_{rank}{suffix}", grid, arguments),
                candidate("", {}, vector_add, *flat, tile=1024),
                [out],
                lambda: [x.float() + y],
            )
    yield _case(
        "MoE activation",
        3 * x.nbytes,
        ("MoE.silu_and_mul_kernel", (ROWS,), (x, y, out, COLUMNS)),
        candidate("", {}, swiglu, x, y, out, tile=COLUMNS),
        [out],
        lambda: [torch.nn.functional.silu(x.float()) * y],
    )
    flipped, grid = out.view(COLUMNS, ROWS), (ROWS // 128, COLUMNS // 128)
    yield _case(
        "Transpose",
        2 * x.nbytes,
        ("Transpose.transpose_kernel", grid, (x, flipped, 128, 128)),
        candidate("", {}, transpose, x, flipped, tiles=(128, 128)),
        [flipped],
        lambda: [x.T.contiguous().float()],
    )


def _norms() -> Iterator[Case]:
    """Our example's tile is a whole row, so here the sample's is too."""
    for width in (1024, 8192):
        rows = ROWS * COLUMNS // width
        x, out = random(rows, width), empty(rows, width)
        weight, bias = random(width), random(width)
        means, scales = (empty(rows, dtype=torch.float32) for _ in range(2))
        arguments = (x, weight, bias, out, means, scales, 1e-5, width)
        yield _case(
            f"LayerNorm {width}",
            2 * x.nbytes,
            ("LayerNorm.layer_norm_fwd", (rows,), arguments),
            candidate("", {}, norm, x, weight, out, scales, means=means, bias=bias),
            [out],
            partial(_layer_norm, x, weight, bias),
        )


def _layer_norm(*arrays: torch.Tensor) -> list[torch.Tensor]:
    x, weight, bias = (each.float() for each in arrays)
    return [torch.nn.functional.layer_norm(x, weight.shape, weight, bias)]
