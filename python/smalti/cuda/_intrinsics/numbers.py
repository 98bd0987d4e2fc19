"""Instructions on one thread's numbers that Python has no operator for."""

from functools import partial
from typing import Any

from smalti.cuda import types
from smalti.cuda._casts import cast, select
from smalti.cuda._intrinsics.signatures import alike, define, same
from smalti.cuda._registry import builtin, method
from smalti.cuda.types import float32, float64, uint32, uint64

_INTEGERS = alike(1, *sorted(types.signed_domain), *sorted(types.unsigned_domain))


def _first_set(x: Any) -> Any:
    return cast(select(x, cast(same("math.cttz", x), types.int64) + 1, 0), uint32)


popc = define("popc", "How many bits are set.", partial(same, "math.ctpop"), _INTEGERS)
clz = define("clz", "How many leading bits are 0.", partial(same, "math.ctlz"), _INTEGERS)
ffs = define("ffs", "The lowest set bit, counted from 1, or 0.", _first_set, _INTEGERS)
brev = define(
    "brev",
    "The bits of a uint32 or uint64 in reverse order.",
    partial(same, "llvm.intr.bitreverse"),
    alike(1, uint32, uint64),
)
fma = define(
    "fma",
    "(a, b, c): `a * b + c`, rounded once.",
    partial(same, "math.fma"),
    alike(3, float32, float64),
)
cbrt = define(
    "cbrt", "The cube root.", partial(same, "math.cbrt"), alike(1, float32, float64)
)
method(types.Integer, "bit_count")(popc)


@builtin
def selp(condition: Any, a: Any, b: Any) -> Any:
    """`a` if `condition` holds and else `b`, without a branch."""
    return select(condition, a, b)
