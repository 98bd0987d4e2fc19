"""The base class of types, signatures, and the types of numbers."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

_interned: dict[tuple[type, Hashable], Any] = {}


def _intern(made: Type) -> Any:
    return _interned.setdefault((type(made), made.key), made)


def _unpickle(kind: type[Type], state: dict[str, Any]) -> Any:
    made = object.__new__(kind)
    vars(made).update(state)
    return _intern(made)


class _Interning(type):
    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        return _intern(super().__call__(*arguments, **keywords))


class Type(metaclass=_Interning):
    """The type of a value in a kernel. Equal types are one object.

    Calling a type with types gives a signature, and slicing it gives an array type.
    """

    mutable = False
    # A run-time value is either one IR value of the type `_ir`, or has `_fields`,
    # which memory holds as a C struct that is aligned to at least `_align`.
    _ir = ""
    _fields: Mapping[str, Type] | None = None
    _align = 1

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def key(self) -> Hashable:
        """What tells this type from the others of its class."""
        return self.name

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), vars(self))

    def __call__(self, *arguments: Any) -> Any:
        from smalti.cuda._typeof import as_type, is_type

        if len(arguments) == 1 and not is_type(arguments[0]):
            return self.cast_python_value(arguments[0])
        return Signature(self, tuple(as_type(x) if is_type(x) else x for x in arguments))

    def __getitem__(self, key: object) -> Any:
        from smalti.cuda.types import Array

        axes = key if isinstance(key, tuple | list) else (key,)
        if not all(isinstance(x, slice) and x.start is x.stop is None for x in axes):
            raise KeyError(f"an array type is written with `:` and `::1`, not {key}")
        if axes and axes[-1].step == 1 and (len(axes) == 1 or axes[0].step != 1):
            return Array(self, len(axes), "C")
        return Array(self, len(axes), "F" if axes and axes[0].step == 1 else "A")

    def cast_python_value(self, value: Any) -> Any:
        """Converts a value on the host."""
        from smalti.cuda._typeof import as_dtype

        return as_dtype(self).type(value)


class Signature:
    """The types of a function's result and arguments."""

    def __init__(self, return_type: Type | None, args: tuple[Type, ...]) -> None:
        self.return_type = return_type
        self.args = args

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Signature) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.return_type, self.args))

    def __repr__(self) -> str:
        return f"{self.args} -> {self.return_type}"


class Boolean(Type):
    """True or false."""

    _ir = "i1"
    bitwidth = 8

    def cast_python_value(self, value: Any) -> bool:
        return bool(value)


class Number(Type):
    """The base of integer, floating-point and complex types."""

    bitwidth: int

    def __lt__(self, other: Number) -> bool:
        return self.bitwidth < other.bitwidth


class Integer(Number):
    """A signed or unsigned integer."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.signed = name.startswith("int")
        self.bitwidth = int(name.partition("int")[2])
        self.minval = -(1 << self.bitwidth - 1) if self.signed else 0
        self.maxval = self.minval + (1 << self.bitwidth) - 1
        self._ir = f"i{self.bitwidth}"

    @staticmethod
    def from_bitwidth(bitwidth: int, signed: bool = True) -> Integer:
        return Integer(f"{'int' if signed else 'uint'}{bitwidth}")


class Float(Number):
    """An IEEE floating-point number."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.bitwidth = int(name.removeprefix("float"))
        self._ir = f"f{self.bitwidth}"


class NarrowFloat(Number):
    """bfloat16 or an 8-bit format, which NumPy knows only through ml_dtypes."""

    def __init__(self, name: str, bitwidth: int, ir: str, dtype_name: str) -> None:
        super().__init__(name)
        self.bitwidth = bitwidth
        self._ir = ir
        self._dtype_name = dtype_name
        self.__name__ = name  # In Numba, these are classes.


class Complex(Number):
    """A pair of floats."""

    def __init__(self, name: str, underlying_float: Float) -> None:
        super().__init__(name)
        self.underlying_float = underlying_float
        self.bitwidth = 2 * underlying_float.bitwidth
        self._fields = {"real": underlying_float, "imag": underlying_float}


class _Time(Type):
    _ir = "i64"
    bitwidth = 64
    type_name: str

    def __init__(self, unit: str) -> None:
        super().__init__(f"{self.type_name}[{unit}]")
        self.unit = unit

    def cast_python_value(self, value: Any) -> Any:
        return getattr(np, self.type_name)(value, self.unit or "generic")


class NPDatetime(_Time):
    """`numpy.datetime64` of one unit."""

    type_name = "datetime64"


class NPTimedelta(_Time):
    """`numpy.timedelta64` of one unit."""

    type_name = "timedelta64"


class EnumMember(Type):
    """A member of one enumeration, whose values have the type `dtype`."""

    def __init__(self, cls: type, dtype: Type) -> None:
        kind = type(self).__name__.removesuffix("Member")
        super().__init__(f"{kind}<{dtype}>({cls.__name__})")
        self.instance_class = cls
        self.dtype = dtype
        # A member is held as its value if that is one number, and else as its position.
        self._held_as = dtype if dtype._ir else Integer("int32")
        self._ir = self._held_as._ir

    @property
    def key(self) -> Hashable:
        return self.instance_class, self.dtype


class IntEnumMember(EnumMember):
    """A member of an `IntEnum`, which converts to an integer."""


class Opaque(Type):
    """The type of something that exists only at compile time."""


class NoneType(Opaque):
    """The type of `None`."""


class UnicodeType(Opaque):
    """The type of a string."""


class Omitted(Opaque):
    """An argument that was left to its default, `value`."""

    def __init__(self, value: object) -> None:
        super().__init__(f"omitted(default={value!r})")
        self.value = value

    @property
    def key(self) -> Hashable:
        return id(self.value)


class Literal(Type):
    """The type of one constant, as an overload may be shown it."""

    literal_value: Any
    literal_type: Type

    def _hold(self, value: object, plain: Type) -> None:
        vars(self).update(vars(plain), literal_value=value, literal_type=plain)
        self.name = f"Literal[{type(value).__name__}]({value})"


class IntegerLiteral(Literal, Integer):
    """The type of one integer constant."""

    def __init__(self, value: int) -> None:
        self._hold(value, Integer("int64" if value < 2**63 else "uint64"))


class BooleanLiteral(Literal, Boolean):
    """The type of the constant `True`, or of `False`."""

    def __init__(self, value: bool) -> None:
        self._hold(value, Boolean("bool"))


class StringLiteral(Literal, Opaque):
    """The type of one string constant."""

    def __init__(self, value: str) -> None:
        self._hold(value, UnicodeType("unicode_type"))


def unliteral(kind: Type) -> Type:
    """The type without its constant, if it has one."""
    return kind.literal_type if isinstance(kind, Literal) else kind
