"""The module `math`."""

import math
from functools import partial
from typing import Any

from smalti.cuda import _functions, types
from smalti.cuda._casts import cast
from smalti.cuda._intrinsics.signatures import (
    Cases,
    Emit,
    alike,
    define,
    external,
    matched,
    same,
)
from smalti.cuda._registry import implements
from smalti.cuda._values import constant, make, type_of
from smalti.cuda.types import boolean, float32, float64, int32, int64, uint64

_UNARY = alike(1, int64, uint64, float32, float64)
_BINARY = alike(2, float32, float64)
_WITH_INTEGER = [(float32, int32), (float64, int32)]
# Where a function has no case for a 16-bit float, it is computed in float32.
_HALF = [*_UNARY, (types.float16,)]
_HALVES = [*_HALF, (types.bfloat16,)]


def library(name: str, *operands: Any) -> Any:
    """Calls whichever of libdevice's two versions suits the first operand."""
    kind = operands[0].type
    return external(name + "f" * (kind is float32), kind, *operands)


def _through_pointer(name: str, x: Any) -> Any:
    from smalti.cuda import libdevice  # Few kernels need all that it defines.

    return getattr(libdevice, name + "f" * (x.type is float32))(x)


def _scale(factor: float, x: Any) -> Any:
    return x * constant(factor, x.type)


def _power(x: Any, y: Any) -> Any:
    return library("powi", x, y) if y.type is int32 else same("math.powf", x, y)


def _logarithm(x: Any, *base: Any) -> Any:
    return same("math.log", x) / same("math.log", *base) if base else same("math.log", x)


def _test(name: str, x: Any) -> Any:
    return make(f"math.{name}", boolean, x)


def _ops(names: str, cases: Cases) -> dict[str, tuple[Emit, Cases]]:
    return {name: (partial(same, f"math.{name}"), cases) for name in names.split()}


_TABLE: dict[str, tuple[Emit, Cases]] = {
    **_ops("acos acosh asin asinh atan atanh cbrt cosh erf erfc", _UNARY),
    **_ops("expm1 log1p sinh tan", _UNARY),
    **_ops("ceil cos exp exp2 floor log10 sin sqrt tanh trunc", _HALVES),
    **_ops("log2", _HALF),
    **_ops("copysign", _BINARY),
    **_ops("atan2", [*alike(2, int64, uint64), *_BINARY]),
    "log": (_logarithm, _HALVES + _BINARY),
    "fabs": (partial(same, "math.absf"), _HALF),
    "fma": (partial(same, "math.fma"), alike(3, float32, float64)),
    "fmod": (partial(same, "arith.remf"), _BINARY),
    "pow": (_power, _BINARY + _WITH_INTEGER),
    "degrees": (partial(_scale, 180 / math.pi), _UNARY),
    "radians": (partial(_scale, math.pi / 180), _UNARY),
    "gamma": (partial(library, "tgamma"), _UNARY),
    "lgamma": (partial(library, "lgamma"), _UNARY),
    "hypot": (partial(library, "hypot"), [*alike(2, int64, uint64), *_BINARY]),
    "nextafter": (partial(library, "nextafter"), _BINARY),
    "remainder": (partial(library, "remainder"), _BINARY),
    "ldexp": (partial(library, "ldexp"), _WITH_INTEGER),
    "frexp": (partial(_through_pointer, "frexp"), alike(1, float32, float64)),
    "modf": (partial(_through_pointer, "modf"), alike(1, float64, float32)),
    **{name: (partial(_test, name), _UNARY) for name in ("isnan", "isinf", "isfinite")},
}


def _on_floats(emit: Emit, *operands: Any) -> Any:
    """A case of 64-bit integers stands for float64."""
    return emit(*(cast(x, float64) if x.type in (int64, uint64) else x for x in operands))


REAL = {
    name: define(f"math.{name}", "", partial(_on_floats, emit), cases)
    for name, (emit, cases) in _TABLE.items()
}
for _name in REAL.keys() & vars(math).keys():
    implements(getattr(math, _name))(REAL[_name])


def _euclid(a: Any, b: Any) -> Any:
    while b:
        a, b = b, cast(a % b, type_of(a))
    return a


@implements(math.gcd)
def _gcd(*arguments: Any) -> Any:
    cases = alike(2, *sorted(types.signed_domain), *sorted(types.unsigned_domain))
    a, b = matched("math.gcd", arguments, cases)
    found = _functions.call(_euclid, a, b)
    return same("math.absi", found) if a.type.signed else found
