"""Reads `scope.toml`, which says what is left out of the suite."""

import tomllib
from pathlib import Path

_SCOPE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
_REASONS: dict[str, str] = {
    test: group["reason"] for group in _SCOPE["excluded"] for test in group["tests"]
}

DROPPED: dict[str, list[str]] = _SCOPE["dropped"]


def function_of(case: str) -> str:
    """A case's id without its parameters."""
    return case.partition("[")[0]


def why_excluded(case: str) -> str | None:
    name = function_of(case)
    while name and name not in _REASONS:
        name = name.rpartition("::")[0]
    return _REASONS.get(name)
