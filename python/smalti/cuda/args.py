"""Hints that say which way a launch must copy an array that is on the host."""

from typing import Any

from smalti.cuda._typeof import typeof as _typeof
from smalti.cuda.types import Type as _Type

__all__ = ["ArgHint", "In", "InOut", "Out", "wrap_arg"]


class ArgHint:
    """The base of the hints."""

    def __init__(self, value: Any) -> None:
        self.value = value

    @property
    def _numba_type_(self) -> _Type:
        return _typeof(self.value)


class In(ArgHint):
    """A host array that keeps its contents, whatever the kernel writes."""


class Out(ArgHint):
    """A host array that the kernel fills."""


class InOut(ArgHint):
    """A host array that is copied both ways, as it is with no hint."""


def wrap_arg(value: Any, default: type[ArgHint] = InOut) -> ArgHint:
    """Gives a value a hint, unless it has one."""
    return value if isinstance(value, ArgHint) else default(value)
