"""The suite of the thread language's examples, beside Numba-CUDA and CUDA C++."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from benchmarks.checking import Reference
from benchmarks.contest import Candidate, Case, compare
from benchmarks.peers import threads as peer
from benchmarks.results import NUMBA, NVCC, OURS
from benchmarks.worker import Worker
from smalti import cuda

# For each side, the `cuda` of each of its candidates.
Languages = dict[str, dict[str, Any]]

SIDE, LENGTH = 8192, 2**26


class Example(NamedTuple):
    # The file in examples/threads, and its host function.
    name: str
    arguments: Sequence[Any]
    outputs: Sequence[torch.Tensor]
    reference: Reference
    tolerance: float = 1e-5
    strays: float = 0


def threads(worker: Worker) -> None:
    languages: Languages = {
        OURS: {"": cuda},
        NVCC: {each.label: each for each in peer.nvcc_forms()},
    }
    if version := peer.numba_version():
        worker.add_software(version)
        languages[NUMBA] = {"": peer.numba_cuda()}
    makers = [_saxpy, _stencil, _matmul, _transpose, _reduction, _histogram, _nbody]
    makers += [_black_scholes, _spmv, _mandelbrot]
    compare(worker, [_case(make(), languages) for make in makers])


def _case(example: Example, languages: Languages) -> Case:
    sides = {
        side: [Candidate(label, _bind(example, each)) for label, each in forms.items()]
        for side, forms in languages.items()
    }
    return Case(
        example.name,
        "us",
        0,
        sides,
        example.outputs,
        example.reference,
        example.tolerance,
        example.strays,
    )


def _bind(example: Example, language: Any) -> Callable[[], None]:
    """The example's call, with that language's own views of the arrays."""
    function = peer.load(peer.EXAMPLES / f"{example.name}.py", language)[example.name]
    arguments = [
        language.as_cuda_array(each) if isinstance(each, torch.Tensor) else each
        for each in example.arguments
    ]

    def run() -> None:
        # The histogram adds to what is there.
        if example.name == "histogram":
            example.outputs[0].zero_()
        function(*arguments)

    return run


def _uniform(*shape: int, low: float = 0.5, high: float = 2) -> torch.Tensor:
    return torch.empty(shape, device="cuda").uniform_(low, high)


def _saxpy() -> Example:
    x, y, out = _uniform(3, LENGTH)
    return Example("saxpy", (1.5, x, y, out), [out], lambda: [1.5 * x + y])


def _stencil() -> Example:
    u, out = _uniform(2, SIDE, SIDE)

    def reference() -> list[torch.Tensor]:
        v = u.clone()
        v[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
        return [v]

    return Example("stencil", (u, out), [out], reference)


def _matmul() -> Example:
    a, b, out = _uniform(3, 2048, 2048, low=-2)
    return Example("matmul", (a, b, out), [out], lambda: [a.double() @ b.double()])


def _transpose() -> Example:
    x, out = _uniform(2, SIDE, SIDE)
    return Example("transpose", (x, out), [out], lambda: [x.T], tolerance=0)


def _reduction() -> Example:
    x, parts, out = _uniform(2 * LENGTH), _uniform(1024), _uniform(1)
    return Example("reduction", (x, parts, out), [out], lambda: [x.double().sum()[None]])


def _histogram() -> Example:
    data = torch.randint(256, (2 * LENGTH,), dtype=torch.uint8, device="cuda")
    counts = torch.empty(256, dtype=torch.int32, device="cuda")
    return Example(
        "histogram", (data, counts), [counts], lambda: [data.bincount().float()], 0
    )


def _nbody() -> Example:
    bodies, out = _uniform(32768, 4), _uniform(32768, 3)

    def pulls(some: torch.Tensor) -> torch.Tensor:
        apart = bodies[:, :3] - some[:, None, :3]
        strengths = bodies[:, 3] * (apart.square().sum(-1) + 0.01) ** -1.5
        return (apart * strengths[..., None]).sum(1)

    def reference() -> list[torch.Tensor]:
        return [torch.cat([pulls(each) for each in bodies.split(2048)])]

    return Example("nbody", (bodies, out), [out], reference, tolerance=1e-4)


def _black_scholes() -> Example:
    spots, strikes, years, calls, puts = _uniform(5, LENGTH // 2)
    rate, volatility = 0.02, 0.3

    def reference() -> list[torch.Tensor]:
        present = strikes * torch.exp(-rate * years.double())
        spread = volatility * years.double().sqrt()
        middle, cdf = torch.log(spots / present) / spread, torch.special.ndtr
        prices = spots * cdf(middle + spread / 2) - present * cdf(middle - spread / 2)
        return [prices, prices - spots + present]

    arguments = (spots, strikes, years, rate, volatility, calls, puts)
    return Example("black_scholes", arguments, [calls, puts], reference)


def _spmv() -> Example:
    """Rows have 1 to 15 entries, in random columns near the diagonal."""
    count = 2**22
    lengths = torch.randint(1, 16, (count,), device="cuda")
    starts = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)]).int()
    rows = torch.repeat_interleave(lengths)
    columns = ((rows + torch.randint_like(rows, -512, 512)) % count).int()
    values, x, out = _uniform(len(rows)), _uniform(count), _uniform(count)
    return Example(
        "spmv",
        (starts, columns, values, x, out),
        [out],
        lambda: [torch.zeros_like(x).index_add_(0, rows, values * x[columns])],
    )


def _mandelbrot() -> Example:
    side, limit, corner = 4096, 256, -2 - 1.25j
    pixel = 2.5 / side
    image = torch.empty(side, side, dtype=torch.int32, device="cuda")

    def reference() -> list[torch.Tensor]:
        steps = torch.arange(side, device="cuda") * pixel
        points = corner + steps + 1j * steps[:, None]
        z, counts = torch.zeros_like(points), torch.zeros(side, side, device="cuda")
        for _ in range(limit):
            inside = z.abs() <= 2
            counts += inside
            z = torch.where(inside, z * z + points, z)
        return [counts]

    # At the set's edge, one rounding decides when a point escapes.
    arguments = (corner, pixel, limit, image)
    return Example("mandelbrot", arguments, [image], reference, 0, strays=0.01)
