"""Counts the outcomes of a run, and groups its failures by cause.

python -m conformance.summary results.jsonl
"""

import collections
import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

from conformance.scope import Scope, function_of

# A function has the first of these that any of its cases has.
_OUTCOMES = ("failed", "not run", "passed", "skipped", "excluded")


class _Result(NamedTuple):
    outcome: str
    cause: str


def _read(path: Path) -> dict[str, _Result]:
    results: dict[str, _Result] = {}
    header, *lines = path.read_text().splitlines()
    scope = Scope(json.loads(header)["suite"])
    for line in lines:
        record = json.loads(line)
        for case in record.get("collected", ()):
            results.setdefault(case, _Result("not run", ""))
        case = record.get("case")
        if case and not (case in results and results[case].outcome == "failed"):
            results[case] = _Result(record["outcome"], record["cause"])
    for case in results:
        if reason := scope.why_excluded(case):
            results[case] = _Result("excluded", reason)
    return results


def _counts(results: dict[str, _Result]) -> list[str]:
    functions = collections.defaultdict(list)
    for case, result in results.items():
        functions[function_of(case)].append(result.outcome)
    rows = {
        "functions": [min(each, key=_OUTCOMES.index) for each in functions.values()],
        "cases": [result.outcome for result in results.values()],
    }
    lines = [" " * 10 + "".join(f"{name:>10}" for name in ("all", *_OUTCOMES))]
    for name, outcomes in rows.items():
        counts = [len(outcomes), *map(outcomes.count, _OUTCOMES)]
        due = sum(counts[1:4])
        rate = f"   {outcomes.count('passed') / max(due, 1):.2%} of {due} pass"
        lines.append(f"{name:10}" + "".join(f"{count:10}" for count in counts) + rate)
    return lines


def _causes(results: dict[str, _Result], outcome: str) -> list[str]:
    groups: dict[str, list[str]] = collections.defaultdict(list)
    for case, result in results.items():
        if result.outcome == outcome:
            headline = re.sub(r"^smalti[\w.]*\.", "", result.cause.strip()).split("\n")[0]
            groups[re.sub(r"\b\d+\b", "N", headline)[:160]].append(case)
    lines = [f"\n{outcome.capitalize()}:"] if groups else []
    for cause, cases in sorted(groups.items(), key=lambda group: -len(group[1])):
        functions = collections.Counter(map(function_of, cases))
        lines.append(f"{len(cases):6}  {cause} ({len(functions)} functions)")
        if outcome == "failed":
            lines += [f"{'':10}{name} x{count}" for name, count in functions.items()]
    return lines


def report(path: Path) -> str:
    results = _read(path)
    sections = [_causes(results, each) for each in ("excluded", "skipped", "failed")]
    return "\n".join(line for lines in (_counts(results), *sections) for line in lines)


if __name__ == "__main__":
    print(report(Path(sys.argv[1])))
