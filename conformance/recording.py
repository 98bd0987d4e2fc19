"""The pytest plugin that applies a suite's scope and records each case's outcome.

The record is a file of JSON lines: the suite's name, the ids that were collected, and
then an object for each case as it ends. So a run that is cut short still has its results.
"""

import collections
import json
import random
import re
from collections.abc import Iterable
from pathlib import Path

import pytest

from conformance.scope import Scope, function_of


class _Recorder:
    def __init__(self, path: Path, suite: str) -> None:
        self._path = path
        self._listed = False
        path.write_text("")
        self._write(suite=suite)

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
    if hasattr(report, "wasxfail"):
        return "the suite expects it to fail, and it does"
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return str(crash.message)[:1200]
    errors = re.findall(r"^E +(.*)", report.longreprtext, re.MULTILINE)
    return "\n".join(errors)[:1200] or report.longreprtext[-1200:]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--suite", help="the folder of the suite's scope.toml")
    parser.addoption("--outcomes", type=Path, help="the file to record outcomes in")
    parser.addoption("--sample", type=int, help="run this many cases of each function")
    parser.addoption("--only", help="run the cases whose id has this regular expression")


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        recorder = _Recorder(config.getoption("outcomes"), config.getoption("suite"))
        config.pluginmanager.register(recorder)


def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> None:
    functions = collections.defaultdict(list)
    for item in items:
        if re.search(config.getoption("only") or "", item.nodeid):
            functions[function_of(item.nodeid)].append(item)
    items.clear()
    for name, cases in functions.items():
        count = min(config.getoption("sample") or len(cases), len(cases))
        chosen = random.Random(name).sample(range(len(cases)), count)
        items += [cases[at] for at in sorted(chosen)]
    scope = Scope(config.getoption("suite"))
    for item in items:
        if reason := scope.why_excluded(item.nodeid):
            item.add_marker(pytest.mark.skip(reason))
