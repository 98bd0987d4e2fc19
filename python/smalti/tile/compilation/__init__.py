"""Compiles kernels ahead of time, for programs that launch them through the driver."""

from smalti.tile.compilation._constraints import (
    ArrayConstraint,
    ConstantConstraint,
    ConstantValue,
    ListConstraint,
    ParameterConstraint,
    ScalarConstraint,
    TupleConstraint,
)
from smalti.tile.compilation._export import export_kernel
from smalti.tile.compilation._signature import (
    CallingConvention,
    KernelSignature,
    demangle_kernel_name,
    mangle_kernel_name,
)

__all__ = [
    "ArrayConstraint",
    "CallingConvention",
    "ConstantConstraint",
    "ConstantValue",
    "KernelSignature",
    "ListConstraint",
    "ParameterConstraint",
    "ScalarConstraint",
    "TupleConstraint",
    "demangle_kernel_name",
    "export_kernel",
    "mangle_kernel_name",
]
