"""The pytest plugin that applies the scope and records each case's outcome.

The record is a file of JSON lines: the ids that were collected, and then an object for
each case as it ends. So a run that is cut short still has its results.
"""

import collections
import json
import os
import random
import re
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

import pytest
import torch

import smalti
import smalti.tile as ct
from conformance.cutile import scope

# What each `pytest.raises` of the running case was to match, and what it caught.
_expectations: list[tuple[object, Any]] = []


class _BenchmarkHooks:
    """The suite's conftest.py implements these hooks of pytest-benchmark."""

    def pytest_benchmark_update_machine_info(
        self, config: object, machine_info: object
    ) -> None: ...

    def pytest_benchmark_update_json(
        self, config: object, benchmarks: object, output_json: object
    ) -> None: ...


class _Recorder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._listed = False
        path.write_text("")

    def _write(self, **fields: object) -> None:
        with self._path.open("a") as file:
            print(json.dumps(fields), file=file)

    def _list(self, cases: Iterable[str]) -> None:
        if not self._listed:
            self._write(collected=list(cases))
            self._listed = True

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._list(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._list(ids)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._write(case=report.nodeid, outcome=report.outcome, cause=_cause(report))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            self._write(
                case=report.nodeid,
                outcome=report.outcome,
                cause=_cause(report),
                seconds=round(report.duration, 2),
                **dict(report.user_properties),
            )


def _cause(report: pytest.CollectReport | pytest.TestReport) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2])
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message)[:1200] if crash else report.longreprtext[-1200:]


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(_BenchmarkHooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--outcomes", type=Path, help="the file to record outcomes in")
    parser.addoption("--sample", type=int, help="run this many cases of each function")
    parser.addoption("--only", help="run the cases whose id has this regular expression")


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder(config.getoption("outcomes")))
    raises, warns = pytest.raises, pytest.warns

    def raises_any_wording(*arguments: Any, match: object = None) -> Any:
        context = raises(*arguments)
        _expectations.append((match, context))
        return context

    patch = pytest.MonkeyPatch()
    patch.setattr(pytest, "raises", raises_any_wording)
    patch.setattr(pytest, "warns", lambda *arguments, match=None: warns(*arguments))
    # The tests that assert on nothing but IR are excluded. The others keep the rest of
    # their checks.
    patch.setattr("util.get_bytecode", _compile)
    patch.setattr("util.filecheck", lambda bytecode, directives: None)
    config.add_cleanup(patch.undo)


def _compile(kernel: Any, arguments: Any) -> bytes:
    kernel = kernel if isinstance(kernel, ct.kernel) else ct.kernel(kernel)
    return smalti.compile(kernel, arguments).cubin


def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> None:
    functions = collections.defaultdict(list)
    for item in items:
        if re.search(config.getoption("only") or "", item.nodeid):
            functions[scope.function_of(item.nodeid)].append(item)
    items.clear()
    for name, cases in functions.items():
        count = min(config.getoption("sample") or len(cases), len(cases))
        chosen = random.Random(name).sample(range(len(cases)), count)
        items += [cases[at] for at in sorted(chosen)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    if reason := scope.why_excluded(item.nodeid):
        pytest.skip(reason)
    _expectations.clear()
    torch.manual_seed(0)
    yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield
    torch.cuda.synchronize()  # A fault belongs to the case whose kernel made it.
    # For a reader to check that an error was raised for the reason that was meant.
    caught = [(str(match), str(each.excinfo.value)) for match, each in _expectations]
    if caught:
        item.user_properties.append(("caught", caught))


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """Ends a worker whose CUDA context is dead. xdist starts another."""
    if report.when == "teardown" and "PYTEST_XDIST_WORKER" in os.environ:
        try:
            torch.cuda.synchronize()
        except RuntimeError:
            os._exit(1)
