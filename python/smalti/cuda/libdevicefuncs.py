"""The signatures of libdevice's functions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from smalti.cuda import types
from smalti.cuda.types import Signature, Type

__all__ = ["arg", "create_signature", "functions"]


class arg(NamedTuple):
    """A parameter. Through a pointer, the function gives one more result."""

    name: str
    ty: Type
    is_ptr: bool


# A signature is a letter for each parameter, `>` and a letter for the result. A capital
# is a pointer, and `x` stands for both floats: `name` has f64, and `name`f has f32.
_LETTERS = {
    "h": types.int16, "i": types.int32, "l": types.int64, "f": types.float32,
    "d": types.float64, "v": types.void,
}  # fmt: skip
_PLAIN = {
    "x>x": """acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc erfcinv
        erfcx erfinv exp exp10 exp2 expm1 fabs floor j0 j1 lgamma log log10 log1p log2
        logb nearbyint normcdf normcdfinv rcbrt rint round rsqrt sin sinh sinpi sqrt tan
        tanh tgamma trunc y0 y1""",
    "xx>x": "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    "xxx>x": "fma",
    "xi>x": "ldexp powi scalbn",
    "ix>x": "jn yn",
    "x>i": "ilogb",
    "x>l": "llrint llround",
    "xI>x": "frexp",
    "xX>x": "modf",
    "xxI>x": "remquo",
    "xXX>v": "sincos sincospi",
    "f>f": """fast_cosf fast_exp10f fast_expf fast_log10f fast_log2f fast_logf fast_sinf
        fast_tanf frsqrt_rn saturatef""",
    "ff>f": "fast_fdividef fast_powf",
    "fFF>v": "fast_sincosf",
    "f>h": "float2half_rn",
    "h>f": "half2float",
    "f>i": "finitef float_as_int isinff isnanf signbitf",
    "d>i": "double2hiint double2loint isfinited isinfd isnand signbitd",
    "d>l": "double_as_longlong",
    "i>f": "int_as_float",
    "i>d": "int2double_rn uint2double_rn",
    "l>d": "longlong_as_double",
    "ii>d": "hiloint2double",
    "i>i": "abs brev clz ffs popc",
    "l>i": "clzll ffsll popcll",
    "l>l": "brevll llabs",
    "ii>i": "hadd max min mul24 mulhi rhadd uhadd umax umin umul24 umulhi urhadd",
    "ll>l": "llmax llmin mul64hi ullmax ullmin umul64hi",
    "iii>i": "byte_perm sad usad",
}
# These come in each of the four rounding modes.
_ROUNDED = {
    "f>f": "frcp fsqrt",
    "d>d": "drcp dsqrt",
    "ff>f": "fadd fdiv fmul fsub",
    "dd>d": "dadd ddiv dmul",
    "xxx>x": "fma",
    "d>f": "double2float",
    "f>i": "float2int float2uint",
    "f>l": "float2ll float2ull",
    "d>i": "double2int double2uint",
    "d>l": "double2ll double2ull",
    "i>f": "int2float uint2float",
    "l>f": "ll2float ull2float",
    "l>d": "ll2double ull2double",
}


def _rows(table: dict[str, str]) -> Iterator[tuple[str, tuple[Type, list[arg]]]]:
    for generic, names in table.items():
        for letter, suffix in (("d", ""), ("f", "f"))[: 1 + ("x" in generic)]:
            letters = generic.replace("x", letter).replace("X", letter.upper())
            parameters = [
                arg(name, _LETTERS[each.lower()], each.isupper())
                for name, each in zip("xyz", letters[:-2], strict=False)
            ]
            for name in names.split():
                yield f"__nv_{name}{suffix}", (_LETTERS[letters[-1]], parameters)


# The result and the parameters, by symbol.
functions = dict(_rows(_PLAIN)) | {
    f"{name}_r{mode}": row for name, row in _rows(_ROUNDED) for mode in "nzdu"
}


def create_signature(retty: Type, args: Sequence[arg]) -> Signature:
    """The signature that a kernel sees, in which the pointers have become results."""
    results = [retty] * (retty is not types.void) + [x.ty for x in args if x.is_ptr]
    result = results[0] if len(results) == 1 else types.BaseTuple.from_types(results)
    return Signature(result, tuple(x.ty for x in args if not x.is_ptr))
