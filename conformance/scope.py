"""Reads a suite's `scope.toml`, which says what is left out of it.

Each `excluded` group has a reason and the ids of files, classes or functions. `dropped`
gives, for a function that stays, the words that mark the statements to take out of it.
"""

import ast
import tomllib
from collections.abc import Iterator
from pathlib import Path


def function_of(case: str) -> str:
    """A case's id without its parameters."""
    return case.partition("[")[0]


class Scope:
    def __init__(self, suite: str) -> None:
        self.settings = tomllib.loads(
            (Path(__file__).parent / suite / "scope.toml").read_text()
        )
        self._reasons: dict[str, str] = {
            test: group["reason"]
            for group in self.settings["excluded"]
            for test in group["tests"]
        }

    def why_excluded(self, case: str) -> str | None:
        name = function_of(case)
        while name and name not in self._reasons:
            name = name.rpartition("::")[0]
        return self._reasons.get(name)

    def drop_statements(self, tests: Path) -> None:
        """Edits a scratch copy of the suite. Lines keep their numbers."""
        for test, words in self.settings["dropped"].items():
            file, function = test.split("::")
            lines = (tests / file).read_text().split("\n")
            marked = [
                statement
                for node in ast.walk(ast.parse("\n".join(lines)))
                if isinstance(node, ast.FunctionDef) and node.name == function
                for statement in _marked(node, words)
            ]
            if not marked:
                raise ValueError(f"{test} has no statement with any of {words}")
            for statement in marked:
                first, end = statement.lineno - 1, statement.end_lineno or 0
                lines[first:end] = [""] * (end - first)
                lines[first] = " " * statement.col_offset + "pass"
            (tests / file).write_text("\n".join(lines))


def _marked(block: ast.AST, words: list[str]) -> Iterator[ast.stmt]:
    """The outermost statements that have one of the words, not counting their bodies."""
    for statement in ast.iter_child_nodes(block):
        if isinstance(statement, ast.stmt):
            head = ast.unparse(statement).partition("\n")[0]
            if any(word in head for word in words):
                yield statement
            else:
                yield from _marked(statement, words)
