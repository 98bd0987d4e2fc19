"""The base class of both languages' kernels.

The C++ half reads a launch's arguments and finds the variant for their facts.
It calls the Python half only for a variant that it has not met before.
"""

import enum
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from smalti import _native
from smalti._facts import Facts

# A file, a line and a column.
Location = tuple[str, int, int]


@dataclass(frozen=True)
class Parameter:
    """How a kernel's signature says to treat one argument."""

    name: str
    # The value is compiled in. None always is.
    constant: bool = False
    # A number is passed in 64 bits, and so are an array's extents and strides.
    wide: bool = False


class Traced(Protocol):
    """What a front end makes of a kernel."""

    @property
    def module(self) -> "_native.Module | str":
        """A module that holds the one kernel, or its text."""

    @property
    def written(self) -> Collection[int]:
        """The positions, among all arguments, of the arrays that it writes."""


class Dispatcher(_native.Dispatcher):
    """A kernel and its compiled variants. `_native.launch` takes one."""

    # What a constant may be, besides None, a number, a string or a tuple of
    # constants. Instances must be immutable and hashable.
    _constant_types: ClassVar[tuple[type, ...]] = (enum.Enum,)

    def __init__(self, name: str, parameters: Sequence[Parameter]) -> None:
        super().__init__(name, [(p.name, p.constant, p.wide) for p in parameters])

    def _trace(self, arguments: tuple[Facts, ...], overlap: bool, arch: str) -> Traced:
        """Emits the kernel's IR for arguments with these facts."""
        raise NotImplementedError

    def _make_error(self, text: str, call_chain: Sequence[Location]) -> Exception:
        """Words a compiler error. The chain is its place, then that place's callers."""
        raise NotImplementedError
