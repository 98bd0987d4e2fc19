"""The suite of compile times, taken in new processes with every cache off."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.results import OURS, Row
from benchmarks.suites.cold_start import CASES
from benchmarks.timing import orders
from benchmarks.worker import Step, Worker

ROUNDS = 3


def compile_time(worker: Worker) -> None:
    rows = [Row(case, "ms") for case in CASES]
    if worker.plan(rows) and not worker.options.check_only:
        sides = [OURS] if worker.options.no_triton else [OURS, "Triton"]
        worker.attempt(Step("cold", "cold starts", 120), lambda: _measure(sides, rows))
        for row in rows:
            worker.finish(row)


def _measure(sides: list[str], rows: list[Row]) -> None:
    turns = [sides[index] for order in orders(len(sides), ROUNDS) for index in order]
    samples: dict[str, list[dict[str, float]]] = {side: [] for side in sides}
    with ExitStack() as stack:
        # The processes import PyTorch all at once, then are measured one at a time.
        processes = [_start(side, stack) for side in turns]
        for process in processes:
            assert process.stdout
            process.stdout.readline()
        for side, process in zip(turns, processes, strict=True):
            output, _ = process.communicate("go\n")
            if process.returncode == 0:
                samples[side].append(json.loads(output.splitlines()[-1]))
    for side, runs in samples.items():
        if len(runs) == ROUNDS:
            for row in rows:
                row.seconds[side] = statistics.median(run[row.case] for run in runs)
    if failed := [side for side, runs in samples.items() if len(runs) < ROUNDS]:
        raise RuntimeError(f"a process of {failed[0]} failed, as it printed above")


def _start(side: str, stack: ExitStack) -> subprocess.Popen[str]:
    caches_off = {
        "SMALTI_CACHE_SIZE": "0",
        "TRITON_CACHE_DIR": stack.enter_context(tempfile.TemporaryDirectory()),
        "CUDA_CACHE_DISABLE": "1",
    }
    process = subprocess.Popen(
        [sys.executable, "-m", "benchmarks.suites.cold_start", side],
        cwd=Path(__file__).parents[2],
        env=os.environ | caches_off,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    return stack.enter_context(process)
