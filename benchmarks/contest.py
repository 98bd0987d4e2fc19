"""Compares sides on cases: compiles, checks, picks each side's best, and races those."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import torch

from benchmarks.checking import Expected, Reference
from benchmarks.results import OURS, TILEIRAS, Row
from benchmarks.timing import race
from benchmarks.worker import Step, Worker

_SELECTION_ROUNDS = 4
_FINAL_ROUNDS = 12
_COMPILE_SECONDS = 1800


class Launch(Protocol):
    """A kernel with its grid and arguments."""

    @property
    def variant(self) -> str:
        """A name that launches of the same compiled code share."""

    def compile(self) -> str:
        """Compiles without running, in any thread, and describes the resources used."""

    def __call__(self) -> None: ...


@dataclass
class Candidate:
    """One way for a side to do a case: a library's call, or launches."""

    label: str
    call: Callable[[], object] | None = None
    launches: Sequence[Launch] = ()

    def __call__(self) -> object:
        for launch in self.launches:
            launch()
        return self.call() if self.call else None


@dataclass
class Case:
    name: str
    unit: str
    work: float
    # Each side's candidates. They write `outputs`, which must then match `reference`.
    sides: dict[str, list[Candidate]]
    outputs: Sequence[torch.Tensor]
    reference: Reference
    tolerance: float = 0.02
    strays: float = 0
    # The references of the sides that compute something else.
    other_references: dict[str, Reference | None] = field(default_factory=dict)
    # What to count in the code of our best candidate.
    inspect: Callable[[Candidate], dict[str, int]] | None = None

    def row(self) -> Row:
        return Row(self.name, self.unit, self.work)


def library(call: Callable[[], object]) -> list[Candidate]:
    """The side of a library, which makes its own choices."""
    return [Candidate("", call)]


def compare(worker: Worker, cases: Sequence[Case]) -> None:
    wanted = worker.plan(case.row() for case in cases)
    cases = [case for case in cases if case.name in wanted]
    if skip := worker.options.skip:
        for case in cases:
            for candidates in case.sides.values():
                candidates[:] = [
                    each for each in candidates if not skip.search(each.label)
                ]
    resources: dict[str, str] = {}
    if worker.options.compile_only:
        for case in cases:
            case.sides = {TILEIRAS: case.sides.get(TILEIRAS, [])}
    step = Step("compile", "compiling", _COMPILE_SECONDS)
    worker.attempt(step, partial(_compile, cases, resources))
    if worker.options.compile_only:
        print(f"   {len(resources)} cubins in {worker.options.cubins}")
        return
    for case in cases:
        row = case.row()
        right = _check(worker, case)
        row.counts["failed"] = len(case.sides[OURS]) - len(right[OURS])
        if not worker.options.check_only:
            step = Step(case.name, f"{case.name}, timing", 15)
            worker.attempt(step, partial(_time, worker, right, row, resources))
        if case.inspect and OURS in row.choices:
            [best] = [each for each in right[OURS] if each.label == row.choices[OURS]]
            step = Step("inspect", f"{case.name}, reading the code", 15)
            worker.attempt(step, partial(_inspect, case.inspect, best, row))
        worker.finish(row)


def _compile(cases: Sequence[Case], resources: dict[str, str]) -> None:
    launches = {
        launch.variant: launch
        for case in cases
        for candidates in case.sides.values()
        for candidate in candidates
        for launch in candidate.launches
    }
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = {variant: pool.submit(each.compile) for variant, each in launches.items()}
    for error in filter(None, (job.exception() for job in jobs.values())):
        print(f"   cannot compile: {error}", file=sys.stderr)
    # What does not compile here fails again when it is checked, and counts then.
    resources |= {key: job.result() for key, job in jobs.items() if not job.exception()}


def _check(worker: Worker, case: Case) -> dict[str, list[Candidate]]:
    """The candidates that give the right result."""
    common = Expected(case.reference, case.tolerance, case.strays)
    right: dict[str, list[Candidate]] = {}
    for side, candidates in case.sides.items():
        right[side] = []
        expected: Expected | None = common
        if side in case.other_references:
            reference = case.other_references[side]
            expected = Expected(reference, case.tolerance) if reference else None
        for each in candidates:
            title = f"{case.name}, {side} {each.label}".rstrip()
            key = " ".join(launch.variant for launch in each.launches) or title
            action = partial(expected.check, each, case.outputs) if expected else each
            # A library's first call may have to load or compile a great deal.
            if worker.attempt(Step(key, title, 10 if each.launches else 60), action):
                right[side].append(each)
    return right


def _time(
    worker: Worker, sides: dict[str, list[Candidate]], row: Row, resources: dict[str, str]
) -> None:
    best = {}
    for side, candidates in sides.items():
        if not candidates:
            continue
        best[side] = candidates[0]
        if len(candidates) == 1 and not candidates[0].launches:
            continue
        times = race(candidates, _SELECTION_ROUNDS)
        best[side] = candidates[times.index(min(times))]
        for each, seconds in zip(candidates, times, strict=True):
            if worker.options.verbose:
                used = "; ".join(resources.get(one.variant, "?") for one in each.launches)
                print(
                    f"    {side} {each.label:<36}{row.figure(seconds):>5}  {used}",
                    flush=True,
                )
    # The winners are timed afresh, or a side with more candidates would gain by luck.
    row.seconds = dict(zip(best, race([*best.values()], _FINAL_ROUNDS), strict=True))
    row.choices = {side: each.label for side, each in best.items()}


def _inspect(
    inspect: Callable[[Candidate], dict[str, int]], best: Candidate, row: Row
) -> None:
    row.counts |= inspect(best)
