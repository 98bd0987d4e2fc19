"""The annotations that say how a kernel takes its arguments."""

import dataclasses
import typing
from types import FunctionType
from typing import Annotated, Any, TypeVar

from smalti._dispatcher import Parameter
from smalti.tile._dtypes import DType, int32, int64

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class ConstantAnnotation:
    """In `Annotated`, makes an argument a compile-time constant. See `Constant`."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class ArrayAnnotation:
    """In `Annotated`, says how an array is passed.

    `index_dtype` is the least dtype of its extents and strides. The extents of the
    axes in `static_shape_dims`, and the strides of those in `static_stride_dims`, are
    compile-time constants, so each new value compiles the kernel again.
    """

    index_dtype: DType = int32
    static_shape_dims: tuple[int, ...] = ()
    static_stride_dims: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        _check_width("index_dtype", self.index_dtype)
        for name in ("static_shape_dims", "static_stride_dims"):
            axes = getattr(self, name)
            if not isinstance(axes, tuple) or any(type(x) is not int for x in axes):
                raise TypeError(f"{name} must be a tuple of integers, not {axes!r}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScalarAnnotation:
    """In `Annotated`, says whether an integer is passed as int32 or as int64."""

    dtype: DType

    def __post_init__(self) -> None:
        _check_width("dtype", self.dtype)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ListAnnotation:
    """In `Annotated`, says how each array of a list is passed.

    `element` is an `ArrayAnnotation`, or a type that has one, such as
    `IndexedWithInt64`.
    """

    element: Any

    def __post_init__(self) -> None:
        notes = getattr(self.element, "__metadata__", [self.element])
        found = [note for note in notes if isinstance(note, ArrayAnnotation)]
        if len(found) != 1:
            raise TypeError(f"element must have one ArrayAnnotation: {self.element!r}")
        object.__setattr__(self, "element", found[0])


def _check_width(name: str, dtype: DType) -> None:
    if dtype not in (int32, int64):
        raise ValueError(f"{name} can be int32 or int64, not {dtype}")


# The argument is compiled into the kernel, so it can be a tile's extent.
Constant = Annotated[T, ConstantAnnotation()]
# The array's extents and strides are int64, however small it is.
IndexedWithInt64 = Annotated[T, ArrayAnnotation(index_dtype=int64)]
# The number is passed in 64 bits.
ScalarInt64 = Annotated[T, ScalarAnnotation(dtype=int64)]

_NOTES = (ConstantAnnotation, ScalarAnnotation, ArrayAnnotation, ListAnnotation)
_VARIADIC = 0x4 | 0x8  # The code flags of *args and **kwargs.


def parameters_of(function: FunctionType) -> list[Parameter]:
    code = function.__code__
    if code.co_flags & _VARIADIC:
        raise TypeError(f"the kernel {function.__name__} can have only named parameters")
    hints = typing.get_type_hints(function, include_extras=True)
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return [_parameter(name, hints.get(name), ()) for name in names]


def _parameter(name: str, hint: Any, notes: tuple[object, ...]) -> Parameter:
    """What `hint` says, inside a tuple whose own annotation has `notes`."""
    if typing.get_origin(hint) is Annotated:
        hint, notes = hint.__origin__, (*hint.__metadata__, *notes)
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin is list and inner:
        return _parameter(name, inner[0], notes)
    if origin is tuple and inner:
        repeated = inner[-1] is ...
        items = [_parameter(name, each, notes) for each in inner if each is not ...]
        # A constant can be any kind of tuple, so it is read whole.
        if not all(item.constant for item in items):
            return Parameter(name, items=tuple(items), repeated=repeated)
        return Parameter(name, constant=True)

    found = [
        next(note for note in notes if isinstance(note, kind))
        for kind in _NOTES
        if any(isinstance(note, kind) for note in notes)
    ]
    match found:
        case []:
            return Parameter(name)
        case [ConstantAnnotation()]:
            return Parameter(name, constant=True)
        case [ScalarAnnotation(dtype=dtype)]:
            return Parameter(name, wide=dtype == int64)
        case [ArrayAnnotation() as array] | [ListAnnotation(element=array)]:
            return Parameter(
                name,
                wide=array.index_dtype == int64,
                static_extents=array.static_shape_dims,
                static_strides=array.static_stride_dims,
            )
    kinds = " and a ".join(type(note).__name__ for note in found)
    return Parameter(name, conflict=f"a parameter cannot have both a {kinds}")
