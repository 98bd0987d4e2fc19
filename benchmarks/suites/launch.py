"""The suite of the host's time for one launch with three PyTorch tensors."""

import ctypes
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch

import smalti.tile as ct
from benchmarks import driver
from benchmarks.checking import Expected, empty, random
from benchmarks.results import OURS, Row
from benchmarks.timing import orders
from benchmarks.worker import Step, Worker
from examples.vector_add import vector_add_kernel

# A batch is too short to fill the driver's queue, so the host never waits for the GPU.
BATCH, ROUNDS, SIZE = 200, 48, 1024
EMPTY_KERNEL = b"""
.version 7.0
.target sm_80
.address_size 64
.visible .entry nothing(.param .u64 a, .param .u64 b, .param .u64 out) { ret; }
"""


def launch(worker: Worker) -> None:
    row = Row("three tensors", "us")
    if worker.plan([row]) and not worker.options.check_only:
        step = Step("launch", "launching", 60)
        worker.attempt(step, lambda: _measure(row, not worker.options.no_triton))
        worker.finish(row)


def _measure(row: Row, with_triton: bool) -> None:
    a, b = (random(SIZE, dtype=torch.float32) for _ in range(2))
    out = empty(SIZE, dtype=torch.float32)

    def ours() -> None:
        for _ in range(BATCH):
            ct.launch(None, (1,), vector_add_kernel, (a, b, out, SIZE))

    def pytorch() -> None:
        for _ in range(BATCH):
            torch.add(a, b, out=out)

    batches: dict[str, Callable[[], None]] = {OURS: ours, "PyTorch": pytorch}
    if with_triton:
        from benchmarks.peers.add import add_kernel

        def triton() -> None:
            for _ in range(BATCH):
                add_kernel[(1,)](a, b, out, SIZE, SIZE)

        batches["Triton"] = triton
    for batch in batches.values():
        Expected(lambda: [a + b], 1e-6).check(batch, [out])
    batches["driver"] = _bare_batch()

    sides = list(batches)
    samples: dict[str, list[float]] = {side: [] for side in sides}
    for order in orders(len(sides), ROUNDS):
        for side in (sides[index] for index in order):
            torch.cuda.synchronize()
            start = time.perf_counter()
            batches[side]()
            samples[side].append((time.perf_counter() - start) / BATCH)
    row.seconds = {side: statistics.median(each) for side, each in samples.items()}


def _bare_batch() -> Callable[[], None]:
    """A batch of launches from a loop in C, in PyTorch's context and on its stream."""
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("bare_launch.c"), f"{folder}/bare.so"
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True
        )
        loop = ctypes.CDLL(library).launchMany
    call, function = (
        driver.library().cuLaunchKernel,
        driver.function(EMPTY_KERNEL, "nothing"),
    )
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    return lambda: driver.require(loop(call, function, stream, BATCH))
