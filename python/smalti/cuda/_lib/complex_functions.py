"""The module `cmath`, with Python's results at infinities, NaNs and signed zeros.

Each function takes the two parts of its argument. The inverse ones follow Kahan, "Branch
Cuts for Complex Elementary Functions" (1987).
"""

import cmath
import math
from functools import partial
from typing import Any

from smalti.cuda import _functions
from smalti.cuda._casts import cast
from smalti.cuda._intrinsics.signatures import Emit, alike, define
from smalti.cuda._lib.complex_numbers import divide, pair
from smalti.cuda._lib.real_functions import REAL
from smalti.cuda._registry import implements
from smalti.cuda._values import constant, type_of
from smalti.cuda.types import complex64, complex128, float32, float64

_HUGE = 2.0**1020
_TINY = 2.0**-1020
# Past this, cosh and sinh are both half of exp, and soon overflow.
_EXP_LIMIT = 700.0
_LN2 = math.log(2)


def _signed(size: Any, like: Any) -> Any:
    """`copysign` that takes no sign from a NaN."""
    return abs(size) if math.isnan(like) else math.copysign(size, like)


def _is_huge(x: Any, y: Any) -> Any:
    return abs(x) > _HUGE or abs(y) > _HUGE


def _log_of_twice(x: Any, y: Any) -> Any:
    """log(2 |z|), where |z| itself might overflow."""
    return math.log(math.hypot(x / 2, y / 2)) + 2 * _LN2


def _rect(radius: Any, angle: Any) -> Any:
    """In the precision of its arguments."""
    kind = type_of(radius)
    if not angle:
        return pair(radius, angle * cast(_signed(1.0, radius), kind))
    if not math.isfinite(angle) and not radius:
        return pair(abs(radius), abs(radius))
    if not math.isfinite(angle) and math.isinf(radius):
        return pair(abs(radius), angle - angle)
    return pair(radius * math.cos(angle), radius * math.sin(angle))


def _exp(x: Any, y: Any) -> Any:
    if not math.isfinite(y) and not math.isinf(x):
        return pair(y - y, y - y)
    return _rect(math.exp(x), y)


def _sqrt(x: Any, y: Any) -> Any:
    if math.isinf(y):
        return pair(math.inf, y)
    if x == -math.inf:
        return pair(y - y, _signed(x, y))
    if x == 0 and y == 0:
        return pair(0.0, y)
    scale = 0.25 if _is_huge(x, y) else 2.0**60 if abs(x) + abs(y) < _TINY else 1.0
    a, b = abs(x) * scale, y * scale
    larger = math.sqrt((a + math.hypot(a, b)) / 2) / math.sqrt(scale)
    smaller = abs(y) / (2 * larger)
    if x < 0:
        return pair(smaller, math.copysign(larger, y))
    return pair(larger, math.copysign(smaller, y))


def _hyperbolic(x: Any, y: Any, odd: Any) -> Any:
    """sinh if `odd`, and else cosh."""
    first, second = math.cosh(x), math.sinh(x)
    if odd:
        first, second = second, first
    if y == 0:
        return pair(first, 0.0 if math.isnan(x) and not odd else y * _signed(1.0, second))
    if not math.isfinite(y) and (x == 0 or math.isinf(x)):
        across = 0.0 if x == 0 and not odd else math.nan
        return pair(abs(x) if odd or x != 0 else math.nan, across)
    if abs(x) > _EXP_LIMIT:
        root = math.exp(abs(x) / 2)
        first, second = math.copysign(root / 2, first), math.copysign(root / 2, second)
        return pair(first * math.cos(y) * root, second * math.sin(y) * root)
    return pair(first * math.cos(y), second * math.sin(y))


def _sinh(x: Any, y: Any) -> Any:
    return _hyperbolic(x, y, True)


def _cosh(x: Any, y: Any) -> Any:
    return _hyperbolic(x, y, False)


def _tanh(x: Any, y: Any) -> Any:
    if y == 0:
        return pair(math.tanh(x), y)
    if abs(x) > _EXP_LIMIT:
        lost = math.isinf(x) and not math.isfinite(y)
        rest = 0.0 if lost else 4 * math.sin(y) * math.cos(y) * math.exp(-2 * abs(x))
        return pair(math.copysign(1.0, x) + rest * 0, rest)
    # The addition formula, with 1 - tanh(x)^2 written so that it cannot cancel.
    along, across, secant = math.tanh(x), math.tan(y), 1 / math.cosh(x)
    scale = 1 + (along * across) ** 2
    return pair(along * (1 + across**2) / scale, across / scale * secant * secant)


def _acos(x: Any, y: Any) -> Any:
    if _is_huge(x, y):
        return pair(math.atan2(abs(y), x), _signed(_log_of_twice(x, y), -y))
    if x == 0 and math.isnan(y):
        return pair(math.pi / 2, y)
    below, above = _sqrt(1 - x, -y), _sqrt(1 + x, y)
    cross = above.real * below.imag - above.imag * below.real
    return pair(2 * math.atan2(below.real, above.real), math.asinh(cross))


def _acosh(x: Any, y: Any) -> Any:
    if _is_huge(x, y):
        return pair(_log_of_twice(x, y), math.atan2(y, x))
    below, above = _sqrt(x - 1, y), _sqrt(x + 1, y)
    dot = below.real * above.real + below.imag * above.imag
    return pair(math.asinh(dot), 2 * math.atan2(below.imag, above.real))


def _asinh(x: Any, y: Any) -> Any:
    if _is_huge(x, y):
        return pair(_signed(_log_of_twice(x, y), x), math.atan2(y, abs(x)))
    if math.isnan(x) and y == 0:
        return pair(x, y)
    above, below = _sqrt(1 + y, -x), _sqrt(1 - y, x)
    cross = above.real * below.imag - below.real * above.imag
    dot = above.real * below.real - above.imag * below.imag
    return pair(math.asinh(cross), math.atan2(y, dot))


def _atanh(x: Any, y: Any) -> Any:
    size = abs(x)
    if size > 2.0**500 or abs(y) > 2.0**500:
        half = math.hypot(x / 2, y / 2)
        real = 0.0 if math.isinf(half) else size / 4 / half / half
        return pair(_signed(real, x), y if math.isnan(y) else _signed(math.pi / 2, y))
    if x == 0 and math.isnan(y):
        return pair(x, y)
    if size == 1 and abs(y) < 2.0**-500:
        real = (_LN2 - math.log(abs(y))) / 2
        return pair(_signed(real, x), y if y == 0 else _signed(math.pi / 4, y))
    real = math.log1p(4 * size / ((1 - size) ** 2 + y * y)) / 4
    return pair(_signed(real, x), math.atan2(2 * y, (1 - size) * (1 + size) - y * y) / 2)


def _in_double(function: Emit, z: Any) -> Any:
    return cast(_functions.call(function, *cast(z, complex128).parts), z.type)


def _of_turned(function: Emit, z: Any, back: bool = True) -> Any:
    """f(iz) / i, or only f(iz)."""
    x, y = z.parts
    result = _in_double(function, pair(-y, x))
    return pair(result.parts[1], -result.parts[0]) if back else result


def _polar(z: Any) -> tuple[Any, Any]:
    return REAL["hypot"](*z.parts), _phase(z)


def _phase(z: Any) -> Any:
    return REAL["atan2"](*reversed(z.parts))


def _log(z: Any, base: Any = None) -> Any:
    if base is not None:
        return divide(*_log(z).parts, *_log(base).parts)
    radius, angle = _polar(z)
    return pair(REAL["log"](radius), angle)


def _log_in_base(base: int, z: Any) -> Any:
    unit = constant(math.log(base), z.type.underlying_float)
    return pair(*(part / unit for part in _log(z).parts))


def _either(test: str, z: Any) -> Any:
    x, y = map(REAL[test], z.parts)
    return x & y if test == "isfinite" else x | y


_TABLE: dict[str, Emit] = {
    "exp": lambda z: _functions.call(_exp, *z.parts),
    "log": _log,
    "log2": partial(_log_in_base, 2),
    "phase": _phase,
    "polar": _polar,
    "sqrt": partial(_in_double, _sqrt),
    "sinh": partial(_in_double, _sinh),
    "cosh": partial(_in_double, _cosh),
    "acos": partial(_in_double, _acos),
    "asinh": partial(_in_double, _asinh),
    "atanh": partial(_in_double, _atanh),
    # For a complex64 too, Numba gives these as complex128.
    "log10": lambda z: _log_in_base(10, cast(z, complex128)),
    "tanh": lambda z: _in_double(_tanh, cast(z, complex128)),
    "acosh": lambda z: _in_double(_acosh, cast(z, complex128)),
    "sin": partial(_of_turned, _sinh),
    "cos": partial(_of_turned, _cosh, back=False),
    "tan": partial(_of_turned, _tanh),
    "asin": partial(_of_turned, _asinh),
    "atan": partial(_of_turned, _atanh),
    **{name: partial(_either, name) for name in ("isnan", "isinf", "isfinite")},
}
_CASES = alike(1, complex64, complex128)
_OTHER_CASES = {"log": _CASES + alike(2, complex64, complex128)}

COMPLEX = {
    name: define(f"cmath.{name}", "", emit, _OTHER_CASES.get(name, _CASES))
    for name, emit in _TABLE.items()
}
COMPLEX["rect"] = define(
    "cmath.rect", "", lambda *xs: _functions.call(_rect, *xs), alike(2, float32, float64)
)
for _name in COMPLEX.keys() & vars(cmath).keys():
    implements(getattr(cmath, _name))(COMPLEX[_name])
