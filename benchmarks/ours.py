"""Makes candidates of the examples, by recording what their host functions launch."""

import functools
import re
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast
from unittest import mock

import torch

import smalti
import smalti.tile as ct
from benchmarks.contest import Candidate

Hints = Mapping[str, int]


class SmaltiLaunch(NamedTuple):
    grid: tuple[int, ...]
    kernel: Any
    arguments: tuple[Any, ...]
    hints: Hints

    @property
    def variant(self) -> str:
        described = [_describe(each) for each in self.arguments]
        return f"{self.kernel.__module__}.{self.kernel.__name__} {self.hints} {described}"

    def __call__(self) -> None:
        ct.launch(None, self.grid, self.kernel, self.arguments)

    def compile(self) -> str:
        # A launch finds the result in the disk cache.
        report = smalti.compile(self.kernel, self.arguments).explain()
        figures = dict(
            re.findall(r"^(threads|registers|shared memory): (\d+)", report, re.M)
        )
        summary = [
            f"{figures['threads']} threads",
            f"{figures['registers']} registers",
            f"{int(figures['shared memory']) // 1024} KiB",
            *(f"{size} B SPILT" for size in re.findall(r"^spills: (\d+)", report, re.M)),
            *sorted(set(re.findall(r"C75\d\d", report))),
        ]
        return ", ".join(summary)


def candidate(
    label: str,
    hints: Hints,
    example: Callable[..., None],
    /,
    *arguments: Any,
    **options: Any,
) -> Candidate:
    """The launches of `example(*arguments, **options)`, with hints on their kernels."""
    with mock.patch.object(ct, "launch") as launch:
        example(*arguments, **options)
    calls = (call.args for call in launch.call_args_list)
    launches = [
        SmaltiLaunch(grid, kernel, passed, {}) for _, grid, kernel, passed in calls
    ]
    return hinted(Candidate(label, launches=launches), hints)


def hinted(base: Candidate, hints: Hints) -> Candidate:
    """The same launches, with those of the hints that they do not have yet."""
    ours = cast(Sequence[SmaltiLaunch], base.launches)
    new = {name: value for name, value in hints.items() if name not in ours[0].hints}
    launches = [
        each._replace(kernel=_hinted(each.kernel, **new), hints={**each.hints, **new})
        for each in ours
    ]
    words = [base.label, *(f"{name}={value}" for name, value in new.items())]
    return Candidate(" ".join(words).strip(), launches=launches)


def shape_label(tiles: tuple[int, ...]) -> str:
    return "x".join(map(str, tiles))


def count_hgmma(best: Candidate) -> dict[str, int]:
    """How many of Hopper's tensor core instructions the kernel's SASS has."""
    [launch] = best.launches
    assert isinstance(launch, SmaltiLaunch)
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(smalti.compile(launch.kernel, launch.arguments).cubin)
        file.flush()
        sass = subprocess.check_output(["cuobjdump", "--dump-sass", file.name], text=True)
    return {"HGMMA": sass.count("HGMMA")}


@functools.cache
def _hinted(kernel: Any, **hints: int) -> Any:
    return kernel.replace_hints(**hints) if hints else kernel


def _describe(argument: object) -> object:
    if isinstance(argument, torch.Tensor):
        divisible = [each % 16 == 0 for each in argument.shape]
        return argument.dtype, divisible, [each == 1 for each in argument.stride()]
    return argument
