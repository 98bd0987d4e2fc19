"""The suite of kernels that memory bounds, each against a copy of as many bytes."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from benchmarks.checking import Reference, empty, multiprocessors, random
from benchmarks.contest import Candidate, Case, compare, library
from benchmarks.ours import Hints, candidate, shape_label
from benchmarks.results import OURS
from benchmarks.worker import Worker
from examples.norm import norm, norm_backward
from examples.rope import rope
from examples.row_sum import row_sum
from examples.softmax import softmax
from examples.swiglu import swiglu
from examples.transpose import transpose
from examples.vector_add import vector_add

ROWS, COLUMNS = 32768, 8192
EPSILON = 1e-5


class Choice(NamedTuple):
    label: str
    options: dict[str, Any]
    hints: Hints


class Kernel(NamedTuple):
    name: str
    # The example with its arrays.
    example: Callable[..., None]
    inputs: Sequence[torch.Tensor]
    outputs: Sequence[torch.Tensor]
    reference: Reference
    choices: Sequence[Choice]


def memory(worker: Worker) -> None:
    compare(worker, cases())


def cases() -> list[Case]:
    x, y, out = random(ROWS, COLUMNS), random(ROWS, COLUMNS), empty(ROWS, COLUMNS)
    source, target = random(2 * ROWS * COLUMNS), empty(2 * ROWS * COLUMNS)

    def case(kernel: Kernel, name: str, **options: bool) -> Case:
        ours = [
            candidate(each.label, each.hints, kernel.example, **each.options, **options)
            for each in kernel.choices
        ]
        moved = sum(each.nbytes for each in (*kernel.inputs, *kernel.outputs))
        count = moved // 2 // source.itemsize
        copy = partial(target[:count].copy_, source[:count])
        sides: dict[str, list[Candidate]] = {OURS: ours, "copy": library(copy)}
        return Case(
            name,
            "GB/s",
            moved,
            sides,
            kernel.outputs,
            kernel.reference,
            other_references={"copy": None},
        )

    made = [case(_vector_add(x.flatten(), y.flatten(), out.flatten()), "vector add")]
    for kernel in _kernels(x, y, out):
        made.append(case(kernel, f"{kernel.name}, load", gather=False))
        made.append(case(kernel, f"{kernel.name}, gather", gather=True))
    return made


def _choices(option: str, *values: Any) -> list[Choice]:
    labels = (shape_label(each) if isinstance(each, tuple) else each for each in values)
    return [
        Choice(f"{option}={label}", {option: value}, {})
        for label, value in zip(labels, values, strict=True)
    ]


# Where a tile is a whole row, the choice that is left is how many warps hold it.
_WARPS = [
    Choice("", {}, hints)
    for hints in ({}, {"num_worker_warps": 4}, {"num_worker_warps": 8})
]


def _vector_add(x: torch.Tensor, y: torch.Tensor, out: torch.Tensor) -> Kernel:
    return Kernel(
        "vector add",
        partial(vector_add, x, y, out),
        [x, y],
        [out],
        lambda: [x.float() + y],
        _choices("tile", 1024, 2048, 4096, 8192),
    )


def _kernels(x: torch.Tensor, y: torch.Tensor, out: torch.Tensor) -> Iterator[Kernel]:
    yield Kernel(
        "softmax",
        partial(softmax, x, out),
        [x],
        [out],
        lambda: [x.float().softmax(1)],
        _WARPS,
    )
    yield from _norms("layer norm", True, x, y, out)
    yield from _norms("RMS norm", False, x, y, out)
    yield _rope(x.view(ROWS, -1, 128), out.view(ROWS, -1, 128))
    yield Kernel(
        "SwiGLU",
        partial(swiglu, x, y, out),
        [x, y],
        [out],
        lambda: [torch.nn.functional.silu(x.float()) * y],
        _choices("tile", 2048, 4096, 8192),
    )
    flipped = out.view(COLUMNS, ROWS)
    yield Kernel(
        "transpose",
        partial(transpose, x, flipped),
        [x],
        [flipped],
        lambda: [x.T.contiguous().float()],
        _choices("tiles", (64, 64), (64, 128), (128, 64), (128, 128), (256, 64)),
    )
    sums = empty(ROWS, dtype=torch.float32)
    yield Kernel(
        "sum",
        partial(row_sum, x, sums),
        [x],
        [sums],
        lambda: [x.float().sum(1)],
        _choices("tile", 2048, 4096, 8192),
    )


def _norms(
    name: str, layer: bool, x: torch.Tensor, d_out: torch.Tensor, out: torch.Tensor
) -> Iterator[Kernel]:
    weight, bias = random(COLUMNS), random(COLUMNS)
    mean = x.float().mean(1) * layer
    scale = ((x.float() - mean[:, None]).square().mean(1) + EPSILON).rsqrt()
    # RMS norm lacks the last of each list of results.
    kept = 3 if layer else 2

    def unit() -> torch.Tensor:
        return (x.float() - mean[:, None]) * scale[:, None]

    scales, means = (empty(ROWS, dtype=torch.float32) for _ in range(2))
    extras = {"means": means, "bias": bias} if layer else {}
    yield Kernel(
        name,
        partial(norm, x, weight, out, scales, epsilon=EPSILON, **extras),
        [x],
        [out, scales, means][:kept],
        lambda: [unit() * weight + bias * layer, scale, mean][:kept],
        [*_WARPS, *_choices("tile_rows", 2)],
    )

    def gradients() -> list[torch.Tensor]:
        u, dy = unit(), d_out.float()
        g = dy * weight
        g -= u * (g * u).mean(1, keepdim=True) + layer * g.mean(1, keepdim=True)
        return [g * scale[:, None], (dy * u).sum(0), dy.sum(0)][:kept]

    choices = []
    for blocks, rows in itertools.product((1, 2, 4), (1, 2)):
        parts = empty(2, blocks * multiprocessors(), COLUMNS, dtype=torch.float32)
        label = f"blocks={parts.shape[1]} tile_rows={rows}"
        choices.append(Choice(label, {"parts": parts, "tile_rows": rows}, {}))
        if (blocks, rows) == (2, 1):
            choices.append(choices[-1]._replace(hints={"occupancy": 2}))
    d_weight, d_bias = empty(COLUMNS), empty(COLUMNS)
    extras = {"means": mean, "d_bias": d_bias} if layer else {}
    yield Kernel(
        f"{name} backward",
        partial(norm_backward, x, weight, scale, d_out, out, d_weight, **extras),
        [x, d_out],
        [out, d_weight, d_bias][:kept],
        gradients,
        choices,
    )


def _rope(x: torch.Tensor, out: torch.Tensor) -> Kernel:
    angles = random(ROWS, x.shape[2] // 2, dtype=torch.float32)
    cos, sin = angles.cos(), angles.sin()

    def reference() -> list[torch.Tensor]:
        (a, b), c, s = x.float().chunk(2, -1), cos[:, None], sin[:, None]
        return [torch.cat([a * c - b * s, a * s + b * c], -1)]

    example = partial(rope, x, cos, sin, out)
    choices = _choices("tile_heads", 16, 32, 64)
    return Kernel("RoPE", example, [x, cos, sin], [out], reference, choices)
