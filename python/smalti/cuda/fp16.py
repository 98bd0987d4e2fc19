"""The functions of `cuda_fp16.h`, such as `hadd`, `hsqrt` and `__float2half_rz`."""

from typing import Any

from smalti.cuda import types
from smalti.cuda._intrinsics import halves


def _name(conversion: halves.Conversion) -> str:
    source, target = (halves.C_NAMES.get(kind, "half") for kind in conversion[:2])
    mode = conversion.mode
    return f"__{source}_as_{target}" if mode == "as" else f"__{source}2{target}{mode}"


_operators = halves.operators(types.float16)
_members: dict[str, Any] = {
    "__half": types.float16,
    **_operators,
    **{f"__{name}": function for name, function in _operators.items()},
    **halves.math_functions(types.float16),
    **{_name(x): x.define(_name(x)) for x in halves.conversions(types.float16)},
}
globals().update(_members)
__all__ = sorted(_members)
