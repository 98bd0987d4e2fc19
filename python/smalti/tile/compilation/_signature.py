"""A kernel's signature: its parameters' constraints, how they are passed, its symbol."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from smalti.tile import _kernel
from smalti.tile.compilation import _facts, _mangling
from smalti.tile.compilation._constraints import (
    ArrayConstraint,
    ParameterConstraint,
    TupleConstraint,
    as_constraint,
    walk,
)


@dataclass(frozen=True)
class CallingConvention:
    """How parameters are passed: in order, without the constants.

    Version 2 adds tuples and constant extents to version 1.
    """

    version: int

    @staticmethod
    def cutile_python_v1() -> CallingConvention:
        return CallingConvention(1)

    @staticmethod
    def cutile_python_v2() -> CallingConvention:
        return CallingConvention(2)

    @staticmethod
    def from_code(code: str, /) -> CallingConvention:
        if code not in ("t1", "t2"):
            raise ValueError(f"{code!r} is not a calling convention; they are t1 and t2")
        return CallingConvention(int(code[1:]))

    @property
    def name(self) -> str:
        return f"cutile_python_v{self.version}"

    @property
    def code(self) -> str:
        """What stands for it in a mangled name."""
        return f"t{self.version}"


@dataclass(frozen=True, init=False)
class KernelSignature:
    """One variant of a kernel to export, with a constraint for each parameter.

    A constant or a tuple may stand for its own constraint. With no `symbol`, the
    variant's name in the cubin is the mangled one.
    """

    parameters: tuple[ParameterConstraint, ...]
    calling_convention: CallingConvention
    symbol: str | None

    def __init__(
        self,
        parameters: Sequence[object],
        calling_convention: CallingConvention,
        symbol: str | None = None,
    ) -> None:
        if not isinstance(calling_convention, CallingConvention):
            raise TypeError(f"{calling_convention!r} is not a CallingConvention")
        if not isinstance(symbol, str | None):
            raise TypeError(f"symbol must be a string or None, but is {symbol!r}")
        constraints = tuple(map(as_constraint, parameters))
        _check_alias_groups(constraints)
        if calling_convention.version < 2 and any(map(_is_new, walk(constraints))):
            raise ValueError(
                "tuples and constant extents need a calling convention of version >= 2, "
                f"not {calling_convention.name}"
            )
        vars(self).update(
            parameters=constraints, calling_convention=calling_convention, symbol=symbol
        )

    def with_symbol(self, symbol: str | None) -> KernelSignature:
        return dataclasses.replace(self, symbol=symbol)

    def with_mangled_symbol(self, function_name: str) -> KernelSignature:
        return self.with_symbol(mangle_kernel_name(function_name, self))

    @staticmethod
    def from_kernel_args(
        kernel: _kernel.kernel,
        kernel_args: Sequence[object],
        calling_convention: CallingConvention,
        *,
        symbol: str | None = None,
    ) -> KernelSignature:
        """What a launch with these arguments would assume, which may be by chance."""
        constraints = _facts.constraints_of(*kernel._describe(tuple(kernel_args)))
        signature = KernelSignature(constraints, calling_convention, symbol)
        name = kernel._function.__name__
        return signature.with_mangled_symbol(name) if symbol is None else signature


def mangle_kernel_name(function_name: str, kernel_signature: KernelSignature) -> str:
    """The symbol that says all of the signature but the names of its alias groups."""
    code = kernel_signature.calling_convention.code
    return f"{function_name}_K{code}{_mangling.spell(kernel_signature.parameters)}"


def demangle_kernel_name(symbol: str) -> tuple[str, KernelSignature]:
    """The function's name and the signature. It cannot bring back an enum's member."""
    name, marker, rest = symbol.rpartition("_K")
    try:
        if not marker:
            raise ValueError("it has no _K")
        convention = CallingConvention.from_code(rest[:2])
        return name, KernelSignature(_mangling.read(rest[2:]), convention, symbol)
    except ValueError as error:
        raise ValueError(f"{symbol} is not a mangled name: {error}") from None


def _is_new(constraint: ParameterConstraint) -> bool:
    if isinstance(constraint, ArrayConstraint):
        return any(extent is not None for extent in constraint.shape_constant)
    return isinstance(constraint, TupleConstraint)


def _check_alias_groups(constraints: Sequence[ParameterConstraint]) -> None:
    members: dict[str, list[type]] = {}
    for each in walk(constraints):
        for name in getattr(each, "alias_groups", ()):
            members.setdefault(name, []).append(type(each))
    for name, kinds in members.items():
        if len(kinds) == 1:
            raise ValueError(f"the alias group {name!r} has only one member")
        if len(set(kinds)) > 1:
            raise ValueError(f"the alias group {name!r} has an array and a list's table")
