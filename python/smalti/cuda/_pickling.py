"""Pickles a function by value, for those that another process could not import.

It takes its source, its closure and the globals that it names. Only the same version
of Python can load it.
"""

import importlib
import linecache
import marshal
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any


def is_importable(value: Any) -> bool:
    """Whether its own name finds it, in a module that is not the running script."""
    module = sys.modules.get(value.__module__) if value.__module__ != "__main__" else None
    return getattr(module, value.__qualname__, None) is value


def outline(function: FunctionType) -> tuple[Any, ...]:
    """What `from_outline` needs. Nothing in it can refer back to the function."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename, function.__globals__)
    return sys.implementation.cache_tag, marshal.dumps(code), function.__module__, lines


def from_outline(tag: str, dumped: bytes, module: str, lines: list[str]) -> FunctionType:
    if tag != sys.implementation.cache_tag:
        raise RuntimeError(f"this kernel was pickled by another Python, {tag}")
    code = marshal.loads(dumped)
    if lines and not linecache.getlines(code.co_filename):
        linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    cells = tuple(CellType() for _ in code.co_freevars)
    return FunctionType(code, {"__name__": module}, closure=cells)


def contents(function: FunctionType, seen: dict[int, Any]) -> tuple[Any, ...]:
    """What `fill` needs. `seen` holds the stand-ins that have been made so far."""

    def portable(value: object) -> object:
        if isinstance(value, ModuleType):
            return _Module(value.__name__)
        if isinstance(value, FunctionType) and not is_importable(value):
            return seen.setdefault(id(value), _Function(value, seen))
        return value

    known = function.__globals__
    named = {x: portable(known[x]) for x in _names(function.__code__) if x in known}
    cells = {}
    for index, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):  # The cell is empty.
            cells[index] = portable(cell.cell_contents)
    return named, cells, function.__defaults__, function.__kwdefaults__


def fill(function: FunctionType, state: tuple[Any, ...]) -> None:
    named, cells, function.__defaults__, function.__kwdefaults__ = state
    function.__globals__.update(named)
    for index, cell in enumerate(function.__closure__ or ()):
        if index in cells:
            cell.cell_contents = cells[index]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


class _Module:
    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.name,)


class _Function:
    def __init__(self, function: FunctionType, seen: dict[int, Any]) -> None:
        self.function = function
        self.seen = seen

    def __reduce__(self) -> tuple[Any, ...]:
        state = contents(self.function, self.seen)
        return from_outline, outline(self.function), state, None, None, fill
