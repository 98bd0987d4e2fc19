"""Takes a kernel through NVIDIA's front end and Tile IR, where ours would trace it."""

import enum
import importlib
import tempfile
import types

import smalti
import smalti.tile as ours
from smalti import _facts
from smalti.tile._annotations import parameters_of


def cutile():
    """It is imported late, so that collecting tests leaves `cuda` alone."""
    return importlib.import_module("cuda.tile")


def names_in(code):
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from names_in(inner)


def twin(value):
    """`value`, with cuTile's names wherever it refers to ours."""
    if value is ours:
        return cutile()
    if isinstance(value, ours.DType):
        return getattr(cutile(), value.name)
    if isinstance(value, enum.Enum) and type(value).__module__.startswith("smalti"):
        return getattr(cutile(), type(value).__name__)[value.name]
    if type(value) in (tuple, list):
        return type(value)(map(twin, value))
    if not isinstance(value, types.FunctionType):
        return value
    if str(value.__module__).startswith("smalti."):
        return getattr(cutile(), value.__name__)
    used = set(names_in(value.__code__)) & value.__globals__.keys() - {value.__name__}
    return types.FunctionType(
        value.__code__,
        value.__globals__ | {name: twin(value.__globals__[name]) for name in used},
        argdefs=twin(value.__defaults__),
        closure=tuple(
            types.CellType(twin(cell.cell_contents)) for cell in value.__closure__ or ()
        ),
    )


def constraint(facts, overlap):
    """What cuTile's launcher would say of an argument."""
    ct = cutile()
    match facts:
        case _facts.ConstantFacts(value):
            return twin(value)
        case _facts.ScalarFacts(dtype):
            dtype = getattr(ct, "int32" if dtype == "bool" else dtype)
            return ct.compilation.ScalarConstraint(dtype)
        case _facts.ListFacts(element):
            return ct.compilation.ListConstraint(
                constraint(element, overlap), alias_groups=(), elements_may_alias=True
            )
    dtype = getattr(ct, "bool_" if facts.dtype == "bool" else facts.dtype)
    run = 128 // dtype.bitwidth
    return ct.compilation.ArrayConstraint(
        dtype,
        facts.rank,
        index_dtype=ct.int64 if facts.wide else ct.int32,
        stride_lower_bound_incl=0,
        alias_groups=("all",) * overlap,
        may_alias_internally=False,
        base_addr_divisible_by=16 if facts.aligned else 1,
        shape_divisible_by=[run if each else 1 for each in facts.divisible],
        stride_constant=[1 if x == _facts.Stride.UNIT else None for x in facts.strides],
        stride_divisible_by=[
            run if each == _facts.Stride.ALIGNED else 1 for each in facts.strides
        ],
    )


def export(kernel, args, file, version="13.4", arch="sm_90"):
    """Writes the kernel as `kernel`, and returns the arguments that are passed."""
    ct = cutile()
    facts, overlapping = kernel._describe(args)
    constants = [isinstance(each, _facts.ConstantFacts) for each in facts]
    function = twin(kernel.__wrapped__)
    function.__annotations__ = {
        parameter.name: ct.Constant if constant else ct.ScalarInt64
        for parameter, constant, each in zip(
            parameters_of(kernel.__wrapped__), constants, facts, strict=True
        )
        if constant or (parameter.wide and isinstance(each, _facts.ScalarFacts))
    }
    signature = ct.compilation.KernelSignature(
        [constraint(each, len(overlapping) > 1) for each in facts],
        ct.compilation.CallingConvention.cutile_python_v3(),
        "kernel",
    )
    ct.compilation.export_kernel(
        ct.kernel(function, **kernel._hints),
        [signature],
        file,
        gpu_code=arch,
        output_format="tileir_bytecode",
        bytecode_version=version,
    )
    return [each for each, constant in zip(args, constants, strict=True) if not constant]


def imported(kernel, args, **target):
    """The kernel as it comes back from Tile IR, and the arguments that it takes."""
    with tempfile.NamedTemporaryFile(suffix=".tileirbc") as file:
        passed = export(kernel, args, file.name, **target)
        return smalti.load(file.name)["kernel"], passed
