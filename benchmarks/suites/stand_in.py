"""The suites of cuTile's samples under NVIDIA's `cuda.tile`, with Smalti as `tileiras`.

Each script must pass its own check. The products and attention are then timed, launched
by cuTile, beside the same kernels launched by Smalti.
"""

import contextlib
import functools
import importlib
import importlib.util
import os
import runpy
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast
from unittest import mock

import torch

import smalti.tile as ct
from benchmarks.contest import compare, library
from benchmarks.ours import SmaltiLaunch
from benchmarks.peers import cutile
from benchmarks.results import NATIVE, OURS
from benchmarks.suites import samples
from benchmarks.worker import Worker


def scripts(worker: Worker) -> None:
    with _standing_in() as ready:
        if ready:
            samples.scripts(worker, python=[sys.executable])


def kernels(worker: Worker) -> None:
    with _standing_in() as ready:
        if not ready or not (folder := samples.folder_of(worker)):
            return
        sys.path.append(str(folder))
        stock: Any = importlib.import_module("cuda.tile")
        theirs = {name: importlib.import_module(name) for name in samples.ALIASES}
        sys.modules |= samples.ALIASES
        with mock.patch.object(sys.modules["cuda"], "tile", ct):
            cases = [*samples.products(), *samples.attention_cases()]
        sys.modules |= theirs

        read = functools.cache(runpy.run_path)
        stream = torch.cuda.current_stream()
        for case in cases:
            [native] = case.sides[OURS]
            [launch] = cast(list[SmaltiLaunch], native.launches)
            module = read(str(folder / f"{launch.kernel.__module__}.py"))
            kernel = module[launch.kernel.__name__]
            call = (stream, launch.grid, kernel, launch.arguments)
            case.sides = {OURS: library(functools.partial(stock.launch, *call))}
            case.sides[NATIVE], case.inspect = [native], None
        compare(worker, cases)


@contextlib.contextmanager
def _standing_in() -> Iterator[bool]:
    """Puts `smalti-tileiras` first on the path as `tileiras`, if cuTile would take it."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    program = shutil.which("smalti-tileiras", path=path)
    has_cutile = importlib.util.find_spec("cuda") and importlib.util.find_spec(
        "cuda.tile"
    )
    if not program or not has_cutile or cutile.installed():
        print("   left out: it needs Smalti's wheel, and cuda-tile without its tileiras")
        yield False
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tileiras").symlink_to(program)
        path = os.pathsep.join([folder, os.environ["PATH"]])
        with mock.patch.dict(os.environ, PATH=path, CUDA_TILE_CACHE_DIR="off"):
            yield True
