"""bfloat16 and its functions, such as `hadd`, `hsqrt` and `float32_to_bfloat16_rz`."""

from typing import Any

from smalti.cuda._intrinsics import halves
from smalti.cuda.types import bfloat16


def _name(conversion: halves.Conversion) -> str:
    source, target = (kind.name.removeprefix("__nv_") for kind in conversion[:2])
    mode = conversion.mode
    return f"{source}_as_{target}" if mode == "as" else f"{source}_to_{target}{mode}"


_members: dict[str, Any] = {
    "bfloat16": bfloat16,
    **halves.operators(bfloat16),
    **halves.math_functions(bfloat16),
    **{_name(x): x.define(_name(x)) for x in halves.conversions(bfloat16)},
}
globals().update(_members)
__all__ = sorted(_members)
