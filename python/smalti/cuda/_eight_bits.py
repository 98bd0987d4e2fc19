"""Conversions to and from the 8-bit floats, whose values are held as their bits."""

from __future__ import annotations

from typing import Any

from smalti.cuda import _casts, _values, types
from smalti.cuda.types import Type, float32, float64, int32, int64

# The formats of simt.encode_float and simt.decode_float.
_FORMATS: dict[Type, str] = {
    types.fp8_e4m3: "format = 3 : i32",
    types.fp8_e5m2: "format = 4 : i32",
}


def encode(x: Any, target: Type) -> Any:
    """As CUDA's constructors do: saturating, and to nearest but for e8m0's, up."""
    if target is types.fp8_e8m0:
        return _casts.bitcast(power_of_two(x, upward=True, saturates=True), target)
    single = _casts.cast(x, float32)
    if x.type is float64:  # Rounded to odd, so that rounding again is rounding once.
        sizes = [_values.make("math.absf", each.type, each) for each in (single, x)]
        bits = (_casts.bitcast(single, int32) - (sizes[0] > sizes[1])) | (single != x)
        single = _casts.bitcast(_casts.cast(bits, int32), float32)
    return _values.make("simt.encode_float", target, single, attributes=_FORMATS[target])


def decode(x: Any) -> Any:
    """The same number as a float32."""
    if x.type in _FORMATS:
        attributes = _FORMATS[x.type]
        half = _values.make("simt.decode_float", types.float16, x, attributes=attributes)
        return _casts.cast(half, float32)
    code = _casts.cast(_casts.bitcast(x, types.uint8), int64)
    bits = _casts.select(code == 0, 1 << 22, code << 23)
    bits = _casts.select(code == 255, 0x7FFFFFFF, bits)
    return _casts.bitcast(_casts.cast(bits, int32), float32)


def power_of_two(x: Any, *, upward: bool, saturates: bool) -> Any:
    """The bits of the e8m0 next to `abs(x)`. Overflow gives NaN, unless it saturates."""
    x = _casts.cast(x, float64)
    bits = _casts.bitcast(x, int64)
    code = (bits >> 52 & 0x7FF) - (1023 - 127) + ((bits << 12 != 0) & upward)
    code = _values.make("arith.maxsi", int64, code, 0)
    code = _values.make("arith.minsi", int64, code, 254 if saturates else 255)
    return _casts.cast(_casts.select(x != x, 255, code), types.uint8)
