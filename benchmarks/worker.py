"""Runs a suite in a process of its own, so that no candidate can end the whole run.

A kernel that faults spoils its CUDA context, and one that hangs keeps it. The worker
therefore announces each step. When it dies or overruns, another takes its place and
leaves that step out.
"""

import multiprocessing
import pkgutil
import re
import sys
import traceback
from argparse import Namespace
from collections.abc import Callable, Iterable
from importlib import metadata
from multiprocessing.connection import Connection
from typing import NamedTuple

from benchmarks.results import Results, Row
from benchmarks.suites import SUITES

_MAX_STARTS = 4


class Step(NamedTuple):
    # Steps with one key are expected to fail alike.
    key: str
    title: str
    seconds: float


_BETWEEN_STEPS = Step("", "setting up", 120)


class Worker:
    """A suite's link to the process that watches it."""

    def __init__(
        self, pipe: Connection, options: Namespace, results: Results, banned: set[str]
    ) -> None:
        self.options = options
        self._pipe = pipe
        self._results = results
        self._banned = banned

    def plan(self, rows: Iterable[Row]) -> set[str]:
        """Declares all the suite's cases, and returns those that are still to run."""
        self._results.rows = self._results.rows or list(rows)
        self._pipe.send(self._results)
        return {
            row.case
            for row in self._results.rows
            if not row.finished and re.search(self.options.cases, row.case)
        }

    def attempt(self, step: Step, action: Callable[[], object]) -> bool:
        """Runs a step, reports its failure, and says whether it succeeded."""
        if step.key in self._banned:
            return False
        self._pipe.send(step)
        succeeded = True
        try:
            action()
            _synchronize()
        except Exception as error:
            succeeded = False
            # This raises again, and ends the process, if the context is spoilt.
            _synchronize()
            _fail(self._results, f"{step.title}: {_summary(error)}")
            self._pipe.send(self._results)
        self._pipe.send(_BETWEEN_STEPS)
        return succeeded

    def add_software(self, name: str) -> None:
        self._results.software += f", {name}"

    def finish(self, row: Row) -> None:
        row.finished = True
        rows = self._results.rows
        rows[[each.case for each in rows].index(row.case)] = row
        self._pipe.send(self._results)
        print(row, flush=True)

    def _run(self) -> None:
        import torch

        try:
            torch.manual_seed(0)
            if torch.cuda.is_available():
                self._results.card = torch.cuda.get_device_name()
            self._results.software = (
                f"PyTorch {torch.__version__}, CUDA {torch.version.cuda}, "
                f"cuDNN {torch.backends.cudnn.version()}"
            )
            if not self.options.no_triton:
                self._results.software += f", Triton {metadata.version('triton')}"
            self._pipe.send(self._results)
            pkgutil.resolve_name(f"benchmarks.suites.{SUITES[self._results.suite]}")(self)
        except Exception:
            traceback.print_exc(limit=-3, chain=False)
            sys.exit(1)


def run_suite(suite: str, options: Namespace) -> Results:
    # Workers are forked from a server that has imported PyTorch but not touched the GPU.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch"])
    results, banned = Results(suite), set[str]()
    for _ in range(_MAX_STARTS):
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=Worker(sender, options, results, banned)._run)
        process.start()
        sender.close()
        step = _BETWEEN_STEPS
        try:
            while receiver.poll(step.seconds * options.patience):
                message = receiver.recv()
                if isinstance(message, Step):
                    step = message
                else:
                    results = message
            process.kill()
            process.join()
            outcome = f"no answer in {step.seconds * options.patience:g} s"
        except EOFError:
            process.join()
            if process.exitcode == 0:
                break
            outcome = f"the process ended with status {process.exitcode}"
        _fail(results, f"{step.title}: {outcome}")
        if step == _BETWEEN_STEPS:
            break
        banned.add(step.key)
    return results


def _synchronize() -> None:
    import torch

    if torch.cuda.is_available():
        torch.cuda.synchronize()


def _fail(results: Results, text: str) -> None:
    results.failures.append(text)
    print(f"FAILED {text}", flush=True)


def _summary(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
