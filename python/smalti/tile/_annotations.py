"""The annotations that say how a kernel takes its arguments."""

import typing
from types import FunctionType
from typing import Annotated, TypeVar

from smalti._dispatcher import Parameter
from smalti.tile._dtypes import DType, int32, int64

T = TypeVar("T")


class ConstantAnnotation:
    """In `Annotated`, makes an argument a compile-time constant. See `Constant`."""


class ArrayAnnotation:
    """In `Annotated`, sets the least dtype of an array's extents and strides."""

    def __init__(self, *, index_dtype: DType = int32) -> None:
        if index_dtype not in (int32, int64):
            raise ValueError(f"index_dtype can be int32 or int64, not {index_dtype}")
        self.index_dtype = index_dtype


class _WideScalar:
    pass


# The argument is compiled into the kernel, so it can be a tile's extent.
Constant = Annotated[T, ConstantAnnotation()]
# The array's extents and strides are int64, however small it is.
IndexedWithInt64 = Annotated[T, ArrayAnnotation(index_dtype=int64)]
# The number is passed in 64 bits.
ScalarInt64 = Annotated[T, _WideScalar()]

_VARIADIC = 0x4 | 0x8  # The code flags of *args and **kwargs.


def parameters_of(function: FunctionType) -> list[Parameter]:
    code = function.__code__
    if code.co_flags & _VARIADIC or code.co_kwonlyargcount:
        raise TypeError(
            f"the kernel {function.__name__} can have only named, positional parameters"
        )
    hints = typing.get_type_hints(function, include_extras=True)
    parameters = []
    for name in code.co_varnames[: code.co_argcount]:
        notes = getattr(hints.get(name), "__metadata__", ())
        constant = any(isinstance(note, ConstantAnnotation) for note in notes)
        wide = any(
            isinstance(note, _WideScalar)
            or (isinstance(note, ArrayAnnotation) and note.index_dtype == int64)
            for note in notes
        )
        parameters.append(Parameter(name, constant, wide))
    return parameters
