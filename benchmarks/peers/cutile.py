"""NVIDIA's `tileiras` as a peer: Smalti's launches, with the same source compiled by it.

The cubins are kept in a folder, so a machine with no GPU can make them for one with no
`tileiras`. They are launched as cuTile launches them.
"""

import ctypes
import functools
import hashlib
import inspect
import multiprocessing.pool
import os
import typing
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import torch

import smalti.tile as ct
from benchmarks import driver
from benchmarks.contest import Candidate
from benchmarks.ours import SmaltiLaunch
from benchmarks.peers.cutile_export import SYMBOL, Array, Request, Scalar, export

ARCH = "sm_90"
_FORMAT = "cubins 1"


class CutileLaunch:
    def __init__(self, ours: SmaltiLaunch, folder: Path) -> None:
        function = inspect.unwrap(ours.kernel)
        annotations = typing.get_type_hints(function, include_extras=True)
        names = inspect.signature(function).parameters
        parameters: list[object] = []
        self._passed = []
        for name, argument in zip(names, ours.arguments, strict=True):
            notes = getattr(annotations.get(name), "__metadata__", ())
            if argument is None or ct.ConstantAnnotation in map(type, notes):
                parameters.append(argument)
            else:
                parameters.append(_constraint(argument))
                self._passed.append(argument)
        self._grid = ours.grid
        self._request = Request(
            function.__module__, function.__name__, dict(ours.hints), tuple(parameters)
        )
        key = repr((_FORMAT, ARCH, self._request, _source(function.__code__.co_filename)))
        self.variant = hashlib.sha256(key.encode()).hexdigest()[:24]
        self._cubin = folder / f"{self.variant}.cubin"
        self._pool = None if self._cubin.exists() or not installed() else _pool()

    def compile(self) -> str:
        if not self._cubin.exists():
            if not self._pool:
                raise FileNotFoundError(f"{self._cubin} is missing, and so is tileiras")
            self._cubin.write_bytes(self._pool.apply(export, (self._request, ARCH)))
            self._cubin.with_name("compiler.txt").write_text(installed() or "")
        return self._cubin.name

    @functools.cached_property
    def _launch(self) -> driver.Launch:
        self.compile()
        values = [value for each in self._passed for value in _flattened(each)]
        # The cubin itself says how many threads, how much shared memory and what cluster.
        return driver.Launch(self._cubin.read_bytes(), SYMBOL, self._grid, (1,), values)

    def __call__(self) -> None:
        self._launch()


def candidates(ours: Sequence[Candidate], folder: Path) -> list[Candidate]:
    """The same choices of tiles and hints, for the other compiler."""
    return [
        Candidate(
            each.label,
            launches=[
                CutileLaunch(typing.cast(SmaltiLaunch, launch), folder)
                for launch in each.launches
            ],
        )
        for each in ours
    ]


@functools.cache
def installed() -> str | None:
    try:
        versions = map(metadata.version, ["cuda-tile", "nvidia-cuda-tileiras"])
        return "cuTile {}, tileiras {}".format(*versions)
    except metadata.PackageNotFoundError:
        return None


def compiler_of(folder: Path) -> str | None:
    """What made the folder's cubins, or else what would."""
    record = folder / "compiler.txt"
    return record.read_text() if record.exists() else installed()


@functools.cache
def _pool() -> multiprocessing.pool.Pool:
    return multiprocessing.get_context("spawn").Pool(len(os.sched_getaffinity(0)))


@functools.cache
def _source(path: str) -> str:
    return Path(path).read_text(encoding="utf-8")


def _constraint(argument: torch.Tensor | float) -> Array | Scalar:
    if not isinstance(argument, torch.Tensor):
        return Scalar("int32" if isinstance(argument, int) else "float32")
    if argument.data_ptr() % 16:
        raise ValueError("the peer's arrays must be aligned to 16 bytes")
    run, strides = 16 // argument.itemsize, argument.stride()
    return Array(
        str(argument.dtype).removeprefix("torch."),
        shape_constant=tuple(1 if each == 1 else None for each in argument.shape),
        shape_divisible_by=tuple(1 if each % 16 else 16 for each in argument.shape),
        stride_constant=tuple(1 if each == 1 else None for each in strides),
        stride_divisible_by=tuple(1 if each % run else run for each in strides),
    )


def _flattened(argument: torch.Tensor | float) -> list[driver.Value]:
    if isinstance(argument, torch.Tensor):
        sizes = map(ctypes.c_int32, (*argument.shape, *argument.stride()))
        return [ctypes.c_void_p(argument.data_ptr()), *sizes]
    if isinstance(argument, int):
        return [ctypes.c_int32(argument)]
    return [ctypes.c_float(argument)]
