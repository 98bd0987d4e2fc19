"""Compiles a kernel's source with cuTile and `tileiras`, in a process without Smalti."""

import importlib
import io
import sys
from types import ModuleType
from typing import Any, NamedTuple

SYMBOL = "kernel"


class Array(NamedTuple):
    """What cuTile's launcher would learn of an aligned array, and tell its compiler."""

    dtype: str
    shape_constant: tuple[int | None, ...]
    shape_divisible_by: tuple[int, ...]
    stride_constant: tuple[int | None, ...]
    stride_divisible_by: tuple[int, ...]


class Scalar(NamedTuple):
    dtype: str


class Request(NamedTuple):
    module: str
    kernel: str
    hints: dict[str, int]
    # An `Array`, a `Scalar` or a constant for each parameter.
    parameters: tuple[object, ...]


def export(request: Request, arch: str) -> bytes:
    ct = _cutile()
    kernel = getattr(importlib.import_module(request.module), request.kernel)
    signature = ct.compilation.KernelSignature(
        [_constraint(each) for each in request.parameters],
        ct.compilation.CallingConvention.cutile_python_v3(),
        SYMBOL,
    )
    cubin = io.BytesIO()
    kernel = kernel.replace_hints(**request.hints)
    try:
        ct.compilation.export_kernel(
            kernel, [signature], cubin, gpu_code=arch, output_format="cubin"
        )
    except Exception as error:
        # Only this process can import the error's class.
        raise RuntimeError(f"{request.kernel} {request.hints}: {error}") from None
    return cubin.getvalue()


def _cutile() -> Any:
    """Imports cuTile, and lets the examples' own import find it."""
    ct = importlib.import_module("cuda.tile")
    sys.modules |= {"smalti": ModuleType("smalti"), "smalti.tile": ct}
    vars(sys.modules["smalti"])["tile"] = ct
    return ct


def _constraint(parameter: object) -> object:
    ct = _cutile()
    if isinstance(parameter, Scalar):
        return ct.compilation.ScalarConstraint(getattr(ct, parameter.dtype))
    if not isinstance(parameter, Array):
        return parameter
    facts = parameter._asdict()
    return ct.compilation.ArrayConstraint(
        getattr(ct, facts.pop("dtype")),
        len(parameter.shape_constant),
        index_dtype=ct.int32,
        stride_lower_bound_incl=0,
        alias_groups=(),
        may_alias_internally=False,
        base_addr_divisible_by=16,
        **facts,
    )
