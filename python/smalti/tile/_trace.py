"""Traces a tile kernel for the facts of one launch."""

import functools
from collections.abc import Mapping, Sequence
from types import FunctionType

from smalti._facts import ArrayFacts, ConstantFacts, Facts, ScalarFacts, Stride
from smalti.frontend.trace import AddParameter, Traced, trace_kernel
from smalti.tile._array import Array
from smalti.tile._casts import cast
from smalti.tile._dtypes import bool_, int32, int64, named
from smalti.tile._language import LANGUAGE
from smalti.tile._memory import POINTER_TYPE, Aliases, Pointer, aliases
from smalti.tile._tile import Tile, scalar

# What "aligned" and "divisible" mean in the facts.
_ALIGNMENT = 16


def trace(
    kernel_function: FunctionType,
    hints: Mapping[str, int],
    arguments: Sequence[Facts],
    overlap: bool,
    arch: str,
) -> Traced:
    attributes = "tile.kernel"
    if hints:
        listed = ", ".join(f"{name} = {value} : i32" for name, value in hints.items())
        attributes += f", tile.hints = {{{listed}}}"
    arrays = [at for at, each in enumerate(arguments) if isinstance(each, ArrayFacts)]
    groups = {at: 0 if overlap else group for group, at in enumerate(arrays)}
    make_arguments = functools.partial(_arguments, arguments)
    while True:
        seen = Aliases(groups)
        token = aliases.set(seen)
        try:
            module, symbol = trace_kernel(
                LANGUAGE, kernel_function, make_arguments, attributes, arch
            )
        finally:
            aliases.reset(token)
        if not seen.merged:
            return Traced(module, symbol, tuple(sorted(seen.written)))


def _arguments(arguments: Sequence[Facts], add: AddParameter) -> list[object]:
    return [
        facts.value
        if isinstance(facts, ConstantFacts)
        else _scalar(facts, add)
        if isinstance(facts, ScalarFacts)
        else _array(facts, position, add)
        for position, facts in enumerate(arguments)
    ]


def _scalar(facts: ScalarFacts, add: AddParameter) -> Tile:
    dtype = named(facts.dtype)
    passed = int32 if dtype is bool_ else dtype
    known = _divisor(_ALIGNMENT) if facts.divisible else ""
    return cast(Tile(passed, (), add(passed._ir, known)), dtype)


def _array(facts: ArrayFacts, position: int, add: AddParameter) -> Array:
    dtype, index = named(facts.dtype), int64 if facts.wide else int32
    multiple = _divisor(_ALIGNMENT * 8 // dtype.bitwidth)
    base = add(POINTER_TYPE, _divisor(_ALIGNMENT) if facts.aligned else "")
    shape, strides = [], []
    for divisible in facts.divisible:
        known = ["tile.nonnegative"]
        known += ["tile.positive"] * facts.aligned + [multiple] * divisible
        shape.append(Tile(index, (), add(index._ir, ", ".join(known))))
    for stride in facts.strides:
        aligned = stride == Stride.ALIGNED
        handle = add(index._ir, f"{multiple}, tile.positive" if aligned else "")
        strides.append(
            scalar(1, index) if stride == Stride.UNIT else Tile(index, (), handle)
        )
    pointer = Pointer(dtype, frozenset({position}), base)
    return Array(pointer, tuple(shape), tuple(strides))


def _divisor(value: int) -> str:
    return f"tile.divisor = {value} : i32"
