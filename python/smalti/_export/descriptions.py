"""Reads the command line's descriptions of arguments, which are Python expressions."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from smalti._export.variant import C_TYPES, ExportError

# Each name, and the dtype that it stands for.
_DTYPES = {
    name: name
    for name in [
        *C_TYPES,
        *["float16", "bfloat16", "tfloat32", "complex64", "complex128"],
        *["float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu"],
    ]
} | {"bool": "bool_", "boolean": "bool_"}


class Axis(NamedTuple):
    """Written `extent::stride`. Each is None unless it is fixed."""

    extent: int | None
    stride: int | None


@dataclasses.dataclass(frozen=True)
class Array:
    dtype: str
    axes: tuple[Axis, ...]


@dataclasses.dataclass(frozen=True)
class Number:
    """A number that is passed or, for a constant parameter, the dtype itself."""

    dtype: str
    divisor: int = 1

    def __getitem__(self, key: object) -> Array:
        axes = key if isinstance(key, tuple) else (key,)
        return Array(self.dtype, tuple(map(_axis, axes)))

    def __mod__(self, divisor: object) -> "Number":
        if "int" not in self.dtype or divisor != 16:
            raise ValueError("only an integer can be a multiple, and only of 16")
        return Number(self.dtype, 16)


def _axis(key: object) -> Axis:
    match key if isinstance(key, slice) else slice(key, None):
        case slice(start=int() | None as extent, stop=None, step=int() | None as stride):
            if 0 <= (extent or 0) < 2**63 and abs(stride or 0) < 2**63:
                return Axis(extent, stride)
    raise ValueError("an axis is `:`, `::stride`, an extent or `extent::stride`")


def read(text: str, names: Mapping[str, Any]) -> Any:
    """An `Array`, a `Number`, a constant, or a tuple of these.

    `names` are the globals of the kernel's module, which the dtypes' names hide.
    """
    dtypes = {name: Number(dtype) for name, dtype in _DTYPES.items()}
    try:
        return eval(text.strip(), {**names, **dtypes})
    except Exception as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise ExportError(f"cannot read the argument {text!r}: {cause}") from None
