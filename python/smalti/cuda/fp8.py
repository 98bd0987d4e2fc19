"""The 8-bit float types, and `cuda_fp8.h`'s conversions, which give bits as uint8."""

import enum
from functools import partial
from typing import Any

from smalti.cuda import types
from smalti.cuda._casts import bitcast, cast
from smalti.cuda._eight_bits import power_of_two
from smalti.cuda._intrinsics.signatures import Emit, define, same
from smalti.cuda._values import Aggregate, require_constant, type_of
from smalti.cuda.types import float32, float64, fp8_e4m3, fp8_e5m2, fp8_e8m0, uint8

__all__ = [
    "cvt_bfloat16raw_to_e8m0", "cvt_bfloat16raw_to_fp8", "cvt_double_to_e8m0",
    "cvt_double_to_fp8", "cvt_e8m0_to_bf16raw", "cvt_float_to_e8m0", "cvt_float_to_fp8",
    "fp8_e4m3", "fp8_e5m2", "fp8_e8m0", "fp8_interpretation_t", "saturation_t",
]  # fmt: skip


class saturation_t(enum.IntEnum):
    """Whether a number that is too large becomes the largest finite one."""

    NOSAT = 0
    SATFINITE = 1


class fp8_interpretation_t(enum.IntEnum):
    """Which format the bits are in."""

    E4M3 = 0
    E5M2 = 1


class _RawBfloat16(types.Type):
    def __init__(self) -> None:
        super().__init__("bfloat16_raw")
        self._fields = {"x": types.uint16}


# Two of the cases of CUDA's cudaRoundMode.
_TOWARD_ZERO, _UPWARD = 1, 2


def _number(value: Any, source: types.Type) -> Any:
    if type_of(value) is _RawBfloat16():
        value = bitcast(value.parts[0], types.bfloat16)
    return cast(cast(value, source), float64 if source is float64 else float32)


def _saturates(saturate: Any) -> bool:
    return bool(saturation_t(require_constant(saturate, "the saturation")))


def _to_fp8(source: types.Type, x: Any, saturate: Any, fp8_interpretation: Any) -> Any:
    x = _number(x, source)
    is_e5m2 = fp8_interpretation_t(require_constant(fp8_interpretation, "the format"))
    bits = bitcast(cast(x, fp8_e5m2 if is_e5m2 else fp8_e4m3), uint8)
    if _saturates(saturate):
        return bits
    # These are the ties above the largest numbers. The next code is infinity or NaN.
    size = same("math.absf", x)
    return cast(bits + (size >= 61440.0 if is_e5m2 else size > 464.0), uint8)


def _to_e8m0(source: types.Type, x: Any, saturate: Any, rounding: Any) -> Any:
    mode = int(require_constant(rounding, "the rounding mode"))
    if mode not in (_TOWARD_ZERO, _UPWARD):
        raise ValueError("e8m0 is rounded with cudaRoundZero or cudaRoundPosInf")
    upward, saturates = mode == _UPWARD, _saturates(saturate)
    return power_of_two(_number(x, source), upward=upward, saturates=saturates)


def _from_e8m0(x: Any) -> Any:
    bits = bitcast(cast(bitcast(x, fp8_e8m0), float32), types.uint32) >> 16
    return Aggregate(_RawBfloat16(), (cast(bits, types.uint16),))


def _family(target: str, parameter: str, emit: Emit) -> list[Emit]:
    sources = {"float": float32, "double": float64, "bfloat16raw": types.bfloat16}
    summary = f"(x, saturate, {parameter}): The bits of `x` as {target}."
    return [
        define(f"cvt_{name}_to_{target}", summary, partial(emit, source))
        for name, source in sources.items()
    ]


cvt_float_to_fp8, cvt_double_to_fp8, cvt_bfloat16raw_to_fp8 = _family(
    "fp8", "fp8_interpretation", _to_fp8
)
cvt_float_to_e8m0, cvt_double_to_e8m0, cvt_bfloat16raw_to_e8m0 = _family(
    "e8m0", "rounding", _to_e8m0
)
cvt_e8m0_to_bf16raw = define(
    "cvt_e8m0_to_bf16raw", "Gives a bfloat16's bits, as `.x`.", _from_e8m0, [(uint8,)]
)
