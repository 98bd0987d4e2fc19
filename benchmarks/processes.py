"""Takes figures in new processes, with every cache off and the sides taking turns.

A process prints a line once it is set up, waits for one, and prints its figures as JSON.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType

from benchmarks.results import Row
from benchmarks.timing import orders
from benchmarks.worker import Step, Worker


def measure(
    worker: Worker, probe: ModuleType, sides: Sequence[str], rounds: int = 3
) -> None:
    """A suite whose rows are the medians of what the probe prints for each side."""
    module = probe.__name__
    rows = [Row(case, "ms") for case in probe.CASES]
    if worker.plan(rows) and not worker.options.check_only:
        step = Step(module, "new processes", 300)
        worker.attempt(step, lambda: _fill(rows, module, sides, rounds))
        for row in rows:
            worker.finish(row)


def _fill(rows: Sequence[Row], module: str, sides: Sequence[str], rounds: int) -> None:
    turns = [sides[index] for order in orders(len(sides), rounds) for index in order]
    samples: dict[str, list[dict[str, float]]] = {side: [] for side in sides}
    with ExitStack() as stack:
        # The processes set up all at once, then are measured one at a time.
        processes = [_start(module, side, stack) for side in turns]
        for process in processes:
            assert process.stdout
            process.stdout.readline()
        for side, process in zip(turns, processes, strict=True):
            output, _ = process.communicate("go\n")
            if process.returncode == 0:
                samples[side].append(json.loads(output.splitlines()[-1]))
    for side, runs in samples.items():
        if len(runs) == rounds:
            for row in rows:
                row.seconds[side] = statistics.median(run[row.case] for run in runs)
    if failed := [side for side, runs in samples.items() if len(runs) < rounds]:
        raise RuntimeError(f"a process of {failed[0]} failed, as it printed above")


def _start(module: str, side: str, stack: ExitStack) -> subprocess.Popen[str]:
    caches_off = {
        "SMALTI_CACHE_SIZE": "0",
        "TRITON_CACHE_DIR": stack.enter_context(tempfile.TemporaryDirectory()),
        "CUDA_CACHE_DISABLE": "1",
        "CUDA_TILE_CACHE_DIR": "off",
    }
    process = subprocess.Popen(
        [sys.executable, "-m", module, side],
        cwd=Path(__file__).parents[1],
        env=os.environ | caches_off,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    return stack.enter_context(process)
