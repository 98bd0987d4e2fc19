"""Spells constraints as part of a symbol, and reads them back, in cuTile's format.

Each starts with a capital: `Si32` is a scalar, `I_7` the constant -7, `T2..` a pair, and
`L..` a list. `A2f32_1v4l0_2t1_p16` is a matrix of float32. After its dtype come sets of
axes, each a mask in hexadecimal with what holds for them, and then what holds for all.
"""

import enum
import re
import struct
from collections.abc import Sequence
from typing import Any

from smalti.tile._dtypes import DType, int32, int64, named, uint32
from smalti.tile.compilation._constraints import (
    ArrayConstraint,
    ConstantConstraint,
    ListConstraint,
    ParameterConstraint,
    ScalarConstraint,
    TupleConstraint,
    walk,
)

_DTYPE_CODES = {
    "bool_": "b8",
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "bfloat16": "bf16",
    "tfloat32": "tf32",
    "float8_e4m3fn": "f8m3fn",
    "float8_e5m2": "f8m2",
    "float8_e8m0fnu": "f8m0fnu",
}
# An axis's properties, in order: the letter, the field, and the value that goes unsaid.
_AXIS_FIELDS = [
    ("s", "shape_constant", None),
    ("i", "shape_divisible_by", 1),
    ("t", "stride_constant", None),
    ("v", "stride_divisible_by", 1),
    ("l", "stride_lower_bound_incl", None),
]
_INDEX_CODES = {int32: "", uint32: "u", int64: "w"}
_INTEGER = r"_?\d+"
# In a string, "K" is escaped so that only the function's name is followed by "_K".
_ESCAPED = "[^a-zA-JL-Z0-9]"
_ESCAPE = "_(?:[_k]|[0-9a-f]{2}|u[0-9a-f]{4}|w[0-9a-f]{8})"


def spell(parameters: Sequence[ParameterConstraint]) -> str:
    used = (
        name for each in walk(parameters) for name in getattr(each, "alias_groups", ())
    )
    numbers = {name: number for number, name in enumerate(dict.fromkeys(used))}
    return "".join(f"_{_spell(each, numbers)}" for each in parameters)


def _spell(constraint: ParameterConstraint, numbers: dict[str, int]) -> str:
    match constraint:
        case ScalarConstraint(dtype):
            return f"S{_spell_dtype(dtype)}"
        case ConstantConstraint(value):
            return _spell_constant(value)
        case TupleConstraint(items):
            return f"T{len(items)}" + "".join(_spell(each, numbers) for each in items)
    groups = sorted(numbers[name] for name in constraint.alias_groups)
    aliasing = "".join(f"g{number:x}" for number in groups)
    if isinstance(constraint, ListConstraint):
        element = _spell(constraint.element, numbers)
        return f"L{aliasing}{'i' * constraint.elements_may_alias}{element}"
    alignment = constraint.base_addr_divisible_by
    whole = f"p{alignment}" * (alignment != 1) + aliasing
    whole += "i" * constraint.may_alias_internally + _INDEX_CODES[constraint.index_dtype]
    head = f"A{constraint.ndim}{_spell_dtype(constraint.dtype)}"
    return head + _spell_axes(constraint) + (whole and f"_{whole}")


def _spell_axes(array: ArrayConstraint) -> str:
    by_mask: dict[int, str] = {}
    for letter, field, unsaid in _AXIS_FIELDS:
        values = getattr(array, field)
        for value in set(values) - {unsaid}:
            mask = sum(1 << axis for axis, each in enumerate(values) if each == value)
            by_mask[mask] = by_mask.get(mask, "") + letter + _spell_integer(value)
    return "".join(f"_{mask:x}{by_mask[mask]}" for mask in sorted(by_mask))


def _spell_constant(value: object) -> str:
    match value:
        case enum.Enum():
            words = (type(value).__module__, type(value).__qualname__, value.name)
            return "Ce_" + "".join(map(_spell_string, words))
        case bool():
            return f"B{value:d}"
        case int():
            return f"I{_spell_integer(value)}"
        case float():
            return f"F{struct.pack('>d', value).hex()}"
        case str():
            return f"Cs_{_spell_string(value)}"
        case DType():
            return f"Cd_{_spell_dtype(value)}"
    return "Cn_"


def _spell_integer(value: int) -> str:
    return str(value).replace("-", "_")


def _spell_dtype(dtype: DType) -> str:
    if dtype.name not in _DTYPE_CODES:
        raise ValueError(f"a mangled name cannot hold {dtype}; give the symbol yourself")
    return _DTYPE_CODES[dtype.name]


def _spell_string(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        if found[0] in "_K":
            return f"_{found[0].lower()}"
        code = ord(found[0])
        if code < 2**8:
            return f"_{code:02x}"
        return f"_u{code:04x}" if code < 2**16 else f"_w{code:08x}"

    return re.sub(_ESCAPED, escape, text) + "_z"


def read(text: str) -> list[ParameterConstraint]:
    """The constraints that `spell` would spell so."""
    reader, parameters = _Reader(text), []
    while reader.rest:
        reader.take("_")
        parameters.append(reader.constraint())
    if spell(parameters) != text:
        raise ValueError("its parts are repeated or out of order")
    return parameters


class _Reader:
    def __init__(self, text: str) -> None:
        self.rest = text

    def take(self, pattern: str) -> str:
        found = re.match(pattern, self.rest, re.ASCII)
        if not found:
            raise ValueError(f"{self.rest[:20]!r} is not understood")
        self.rest = self.rest[found.end() :]
        return found[0]

    def maybe(self, pattern: str) -> str:
        return self.take(f"(?:{pattern})?")

    def constraint(self) -> ParameterConstraint:
        match self.take("[ALTSBIF]|C[nsd]_"):
            case "A":
                return self.array()
            case "L":
                groups, overlap = self.groups(), bool(self.maybe("i"))
                self.take("A")
                return ListConstraint(
                    self.array(), alias_groups=groups, elements_may_alias=overlap
                )
            case "T":
                return TupleConstraint(self.constraint() for _ in range(self.integer()))
            case "S":
                return ScalarConstraint(self.dtype())
            case kind:
                return ConstantConstraint(self.constant(kind))

    def constant(self, kind: str) -> Any:
        match kind:
            case "B":
                return self.take("[01]") == "1"
            case "I":
                return self.integer()
            case "F":
                return struct.unpack(">d", bytes.fromhex(self.take("[0-9a-f]{16}")))[0]
            case "Cs_":
                text = self.take(f"(?:[a-zA-JL-Z0-9]|{_ESCAPE})*_z").removesuffix("_z")
                return re.sub(_ESCAPE, _unescape, text)
            case "Cd_":
                return self.dtype()
        return None

    def array(self) -> ArrayConstraint:
        ndim, dtype = int(self.take(r"\d{1,3}")), self.dtype()
        fields: dict[str, Any] = {
            name: [unsaid] * ndim for _, name, unsaid in _AXIS_FIELDS
        }
        while digits := self.maybe("_[0-9a-f]+"):
            axes = [axis for axis in range(ndim) if int(digits[1:], 16) >> axis & 1]
            for letter, name, _ in _AXIS_FIELDS:
                if self.maybe(letter):
                    value = self.integer()
                    for axis in axes:
                        fields[name][axis] = value
        self.maybe("_(?=[a-z])")
        alignment = self.integer() if self.maybe("p") else 1
        groups, overlap, width = self.groups(), bool(self.maybe("i")), self.maybe("[uw]")
        [index] = [each for each, code in _INDEX_CODES.items() if code == width]
        return ArrayConstraint(
            dtype,
            ndim,
            index_dtype=index,
            alias_groups=groups,
            may_alias_internally=overlap,
            base_addr_divisible_by=alignment,
            **fields,
        )

    def groups(self) -> list[str]:
        numbers = self.take("(?:g[0-9a-f]+)*").split("g")[1:]
        return [f"group{int(number, 16)}" for number in numbers]

    def integer(self) -> int:
        return int(self.take(_INTEGER).replace("_", "-"))

    def dtype(self) -> DType:
        code = self.take("|".join(_DTYPE_CODES.values()))
        return next(named(name) for name, each in _DTYPE_CODES.items() if each == code)


def _unescape(found: re.Match[str]) -> str:
    code = found[0][1:]
    return code.upper() if code in "_k" else chr(int(code.lstrip("uw"), 16))
