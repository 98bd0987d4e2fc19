"""What an exported kernel may assume of each parameter. Nothing checks it at launch."""

from __future__ import annotations

import enum
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from smalti.tile._dtypes import DType, int32, int64, uint32

ConstantValue = bool | int | float | str | enum.Enum | DType | None
# One value for all axes, or one for each.
PerAxis = Sequence[int | None] | int | None


@dataclass(frozen=True)
class ScalarConstraint:
    """A number of this dtype, passed by value."""

    dtype: DType

    def __post_init__(self) -> None:
        _require(self.dtype, DType, "dtype")


@dataclass(frozen=True, init=False)
class ArrayConstraint:
    """An array, passed as a pointer, then its extents, then its strides in elements.

    Extents and strides are of `index_dtype`. Two arrays may overlap only if they have one
    of `alias_groups` in common, and two elements of one array only with
    `may_alias_internally`. The base address is counted in bytes. A constant extent or
    stride is compiled in, and is still passed.
    """

    dtype: DType
    ndim: int
    index_dtype: DType
    stride_lower_bound_incl: tuple[int | None, ...]
    alias_groups: tuple[str, ...]
    may_alias_internally: bool
    stride_constant: tuple[int | None, ...]
    shape_constant: tuple[int | None, ...]
    stride_divisible_by: tuple[int, ...]
    shape_divisible_by: tuple[int, ...]
    base_addr_divisible_by: int

    def __init__(
        self,
        dtype: DType,
        ndim: int,
        *,
        index_dtype: DType,
        stride_lower_bound_incl: PerAxis,
        alias_groups: Sequence[str],
        may_alias_internally: bool,
        stride_constant: PerAxis = None,
        shape_constant: PerAxis = None,
        stride_divisible_by: Sequence[int] | int = 1,
        shape_divisible_by: Sequence[int] | int = 1,
        base_addr_divisible_by: int = 1,
    ) -> None:
        _require(dtype, DType, "dtype")
        _require_at_least(ndim, 0, "ndim")
        _require_at_least(base_addr_divisible_by, 1, "base_addr_divisible_by")
        if index_dtype not in (int32, uint32, int64):
            raise ValueError(f"index_dtype can be int32 or int64, not {index_dtype}")
        strides = _per_axis(stride_constant, ndim, "stride_constant")
        extents = _per_axis(shape_constant, ndim, "shape_constant", least=0)
        bounds = _per_axis(stride_lower_bound_incl, ndim, "stride_lower_bound_incl")
        for stride, bound in zip(strides, bounds, strict=True):
            if stride is not None and bound is not None and stride < bound:
                raise ValueError(f"the stride {stride} is below its lower bound, {bound}")
        vars(self).update(
            dtype=dtype,
            ndim=ndim,
            index_dtype=index_dtype,
            # A constant says all that a bound or a divisor could.
            stride_lower_bound_incl=tuple(
                bound if stride is None else None
                for stride, bound in zip(strides, bounds, strict=True)
            ),
            alias_groups=_group_names(alias_groups),
            may_alias_internally=bool(may_alias_internally),
            stride_constant=strides,
            shape_constant=extents,
            stride_divisible_by=_divisors(stride_divisible_by, strides, "stride"),
            shape_divisible_by=_divisors(shape_divisible_by, extents, "shape"),
            base_addr_divisible_by=base_addr_divisible_by,
        )


@dataclass(frozen=True, init=False)
class ListConstraint:
    """A list of arrays, passed as the address of a table and an int32 length.

    A row of the table is an array's pointer, extents and strides, in 64 bits each.
    `alias_groups` is about the table; the arrays' own groups are in `element`.
    """

    element: ArrayConstraint
    alias_groups: tuple[str, ...]
    elements_may_alias: bool

    def __init__(
        self,
        element: ArrayConstraint,
        *,
        alias_groups: Sequence[str],
        elements_may_alias: bool,
    ) -> None:
        _require(element, ArrayConstraint, "element")
        vars(self).update(
            element=element,
            alias_groups=_group_names(alias_groups),
            elements_may_alias=bool(elements_may_alias),
        )


@dataclass(frozen=True, init=False)
class TupleConstraint:
    """A tuple, passed as its items one after another."""

    items: tuple[ParameterConstraint, ...]

    def __init__(self, items: Iterable[object]) -> None:
        vars(self).update(items=tuple(map(as_constraint, items)))


@dataclass(frozen=True, eq=False)
class ConstantConstraint:
    """A value that is compiled in, and is not passed."""

    value: ConstantValue

    def __post_init__(self) -> None:
        if not isinstance(self.value, ConstantValue):
            raise TypeError(f"{self.value!r} is neither a constraint nor a constant")

    def _key(self) -> object:
        """Tells 1 from 1.0 and True, and makes a NaN equal to itself."""
        value = self.value
        return type(value), struct.pack("d", value) if isinstance(value, float) else value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConstantConstraint) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


ParameterConstraint = (
    ScalarConstraint
    | ArrayConstraint
    | ListConstraint
    | TupleConstraint
    | ConstantConstraint
)


def as_constraint(given: Any) -> ParameterConstraint:
    """Lets a plain tuple or a plain constant stand for its constraint."""
    if isinstance(given, ParameterConstraint):
        return given
    return (
        TupleConstraint(given) if isinstance(given, tuple) else ConstantConstraint(given)
    )


def walk(constraints: Iterable[ParameterConstraint]) -> Iterator[ParameterConstraint]:
    """Each constraint, followed by those inside it."""
    for each in constraints:
        yield each
        if isinstance(each, TupleConstraint):
            yield from walk(each.items)
        elif isinstance(each, ListConstraint):
            yield each.element


def _require(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be of type {kind.__name__}, but is {value!r}")


def _require_at_least(value: Any, least: int | None, name: str) -> None:
    _require(value, int, name)
    if least is not None and value < least:
        raise ValueError(f"{name} must be at least {least}, but is {value}")


def _per_axis(
    given: PerAxis, ndim: int, name: str, least: int | None = None
) -> tuple[int | None, ...]:
    values = tuple(given) if isinstance(given, Iterable) else (given,) * ndim
    if len(values) != ndim:
        raise ValueError(f"{name} has {len(values)} values for {ndim} axes")
    for value in values:
        if value is not None:
            _require_at_least(value, least, name)
    return tuple(None if value is None else int(value) for value in values)


def _divisors(
    given: PerAxis, constants: tuple[int | None, ...], what: str
) -> tuple[int, ...]:
    name = f"{what}_divisible_by"
    divisors = [each or 1 for each in _per_axis(given, len(constants), name, least=1)]
    for axis, constant in enumerate(constants):
        if constant is not None:
            if constant % divisors[axis]:
                raise ValueError(
                    f"{what}_constant has {constant} where {name} has {divisors[axis]}"
                )
            divisors[axis] = 1
    return tuple(divisors)


def _group_names(given: Sequence[str]) -> tuple[str, ...]:
    names = tuple(given)
    if isinstance(given, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"alias_groups must be a sequence of strings, but is {given!r}")
    if len(set(names)) < len(names):
        raise ValueError(f"alias_groups names a group twice: {given!r}")
    return names
