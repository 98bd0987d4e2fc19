"""Tries one program, in a process that may crash or hang."""

import importlib
import multiprocessing
import re
import warnings
from typing import NamedTuple

import numpy as np

LANGUAGES = ("thread", "tile")
# The judge could not run the program, which says nothing about the compiler.
UNJUDGED = "unjudged"
PASSED = "passed"


class Outcome(NamedTuple):
    verdict: str
    detail: str = ""
    covered: frozenset = frozenset()


def judge_of(language):
    return importlib.import_module(f"random_programs.{language}_judge")


def _covered(kernel, language):
    """The ops at each stage, and the compiler's remarks without their numbers."""
    stages = ("tile", "sched", "simt") if language == "tile" else ("simt",)
    text = "".join(map(kernel.ir, stages))
    ops = re.findall(r'^ *(?:%[^=\n]* = )?"?([a-z]+\.[a-z_.0-9]+)', text, re.MULTILINE)
    remarks = re.findall(r"^    ([a-z ]+: .*)", kernel.explain(), re.MULTILINE)
    return frozenset(ops + [re.sub(r"\d+", "N", each) for each in remarks])


def _compare(observed, expected):
    for number, (got, wanted) in enumerate(zip(observed, expected, strict=True)):
        differs = (got != wanted) & ((got == got) | (wanted == wanted))
        if differs.any():
            at = tuple(np.argwhere(differs)[0].tolist())
            return f"array {number} has {got[at]} at {at}, not {wanted[at]}"
    return None


def attempt(language, source, seed, coverage=False, on_judged=lambda: None):
    judge = judge_of(language)
    try:
        with np.errstate(all="ignore"):
            expected = judge.expected(source, seed)
    except Exception as error:
        return Outcome(UNJUDGED, f"{type(error).__name__}: {error}")
    on_judged()
    try:
        if difference := _compare(judge.observed(source, seed), expected):
            return Outcome("mismatch", difference)
        if coverage:
            return Outcome(PASSED, "", _covered(judge.compiled(source, seed), language))
    except Exception as error:
        return Outcome(type(error).__name__, str(error))
    return Outcome(PASSED)


def _serve(pipe):
    warnings.simplefilter("ignore")
    while True:
        pipe.send(attempt(*pipe.recv(), on_judged=lambda: pipe.send(None)))


class Worker:
    """A process that is replaced when a program may have harmed it."""

    def __init__(self, patience):
        self._patience = patience
        self._process = None

    def attempt(self, language, source, seed, coverage=False):
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
            self._process.start()
            theirs.close()
        self._pipe.send((language, source, seed, coverage))
        if (outcome := self._receive()) is not None:
            return Outcome(UNJUDGED, outcome.detail or outcome.verdict)
        outcome = self._receive()
        # A fault on a GPU ends the context.
        if outcome.verdict in ("KernelFault", "CudaAPIError", "RuntimeError"):
            self.close()
        return outcome

    def _receive(self):
        try:
            if self._pipe.poll(self._patience):
                return self._pipe.recv()
            verdict = "hang"
        except (EOFError, ConnectionError):
            verdict = "crash"
        self.close()
        return Outcome(verdict)

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None
