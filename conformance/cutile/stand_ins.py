"""When imported, provides the private modules of `cuda.tile` that its tests import.

A name that tests use as a judge is written here from cuTile's documentation. A name that
they test is answered by Smalti. Any other can be imported, and raises when it is called.
"""

import contextlib
import ctypes
import dataclasses
import enum
import functools
import importlib.util
import io
import os
import sys
import types
from collections.abc import Callable
from typing import Any, NoReturn
from unittest import mock

import smalti
import smalti.tile as ct
from smalti import _target
from smalti.tile import _casts, _dtypes, _errors, tune


class _Unavailable:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> "_Unavailable":
        if name.startswith("_"):
            raise AttributeError(name)
        return _Unavailable(f"{self._name}.{name}")

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise NotImplementedError(f"there is no stand-in for {self._name}")

    def __or__(self, other: object) -> "_Unavailable":
        return self  # In annotations.


def _provide(path: str, *sources: Callable[[], object], **names: object) -> Any:
    """Makes the module `cuda.tile.<path>` of `names` and the attributes of `sources`."""

    def find(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        found = (getattr(each(), name) for each in sources if hasattr(each(), name))
        return next(found, _Unavailable(f"{path}.{name}"))

    module = types.ModuleType(f"cuda.tile.{path}")
    vars(module).update(names, __getattr__=find, __path__=[])
    parent, _, child = module.__name__.rpartition(".")
    sys.modules[module.__name__] = module
    vars(sys.modules[parent]).setdefault(child, module)
    return module


def _compilation() -> Any:
    return importlib.import_module("cuda.tile.compilation")


# Versions and options. Smalti has the features of the newest version.


class _BytecodeVersion(enum.IntEnum):
    V_13_1, V_13_2, V_13_3, V_13_4 = range(1, 5)

    def major(self) -> int:
        return 13

    def minor(self) -> int:
        return self.value

    def as_string(self) -> str:
        return f"13.{self.value}"


@dataclasses.dataclass
class _CompilerOptions:
    opt_level: int = 3


@functools.cache
def _architecture() -> str:
    return _target.for_compile(None).arch


# Judges of dtypes.


class _Category(enum.IntEnum):
    Boolean, Integral, Float, RestrictedFloat = range(4)


def _category(dtype: ct.DType) -> _Category:
    if dtype.name in ("float16", "bfloat16", "float32", "float64"):
        return _Category.Float
    if "float" in dtype.name:
        return _Category.RestrictedFloat
    return _Category.Integral if "int" in dtype.name else _Category.Boolean


def _converts_implicitly(source: ct.DType, target: ct.DType) -> bool:
    if _Category.RestrictedFloat in (_category(source), _category(target)):
        return source is target
    if _category(source) != _category(target):
        return _category(source) < _category(target)
    same_sign = source.name.startswith("u") == target.name.startswith("u")
    return source is target or (same_sign and source.bitwidth < target.bitwidth)


def _is_of(*kinds: _dtypes.Kind) -> Callable[[ct.DType], bool]:
    return lambda dtype: dtype._kind in kinds


# Smalti's answers about dtypes. A tile's type is its dtype, and a constant's its value.


def _promote(x: Any, y: Any) -> ct.DType:
    x, y = (ct.Tile(t, (), None) if isinstance(t, ct.DType) else t for t in (x, y))
    return _casts.result_dtype(x, y)


def _check_implicit_cast(source: Any, target: ct.DType) -> None:
    is_dtype = isinstance(source, ct.DType)

    def probe() -> None:
        value = ct.ones((2,), source) if is_dtype else source
        _casts.implicit_cast(value, target, "the value")

    smalti.compile(ct.kernel(probe), ())


# Compiling.


def _compile_tile(function: Any, signatures: Any = None, **options: object) -> Any:
    """Compiles for `signatures`. A launch passes none, but a function that compiles."""
    if signatures is None:
        return function()
    _compilation().export_kernel(
        ct.kernel(function),
        signatures,
        io.BytesIO(),
        gpu_code=_architecture(),
        output_format="cubin",
    )
    return types.SimpleNamespace(final_ir=[_Unavailable("final_ir")])


def _load_variant(*arguments: Any, _load: Any = ct.kernel._load) -> Any:
    """Compiles for a launch through the two functions that tests patch."""
    arch = _compile.get_sm_arch()
    forced = {} if arch == _architecture() else {"SMALTI_ARCH": arch}
    with mock.patch.dict(os.environ, forced) if forced else contextlib.nullcontext():
        return _compile.compile_tile(functools.partial(_load, *arguments))


def _time_a_run(timer: Any, candidate: Any, _run: Any = tune._Timer.run) -> Any:
    """Takes the tuner's times from a test that makes them up."""
    if isinstance(_tune._benchmark, _Unavailable):
        return _run(timer, candidate)
    arguments = timer.args_fn(candidate.config)
    return _tune._benchmark(timer.stream, candidate.grid, candidate.kernel, arguments)


importlib.import_module("cuda.tile.tune")

mock.patch.object(tune._Timer, "run", _time_a_run).start()
mock.patch.object(ct.kernel, "_load", _load_variant).start()
mock.patch.object(
    ct.kernel, "_pyfunc", property(lambda self: self.__wrapped__), create=True
).start()

_compile = _provide(
    "_compile",
    compile_tile=_compile_tile,
    get_sm_arch=_architecture,
    _SUPPORTED_VERSIONS=list(_BytecodeVersion),
    _get_max_supported_bytecode_version=lambda *_, **__: max(_BytecodeVersion),
    _find_compiler_bin=lambda: types.SimpleNamespace(path=smalti.__file__),
)
_provide(
    "_cext",
    _compilation,
    launch=ct.launch,
    _benchmark=ct.launch,  # Its one caller checks the kernel's results, not its time.
    dev_features_enabled=lambda: False,
    get_compute_capability=lambda: divmod(int(_architecture()[3:]), 10),
)
_provide(
    "_datatype",
    lambda: ct,
    NumericDTypeCategory=_Category,
    numeric_dtype_category=_category,
    _DTypePromotionImpl=types.SimpleNamespace(
        _order=[each for each in vars(ct).values() if isinstance(each, ct.DType)]
    ),
    is_boolean=_is_of(_dtypes.Kind.BOOL),
    is_integral=_is_of(_dtypes.Kind.INTEGER),
    is_float=_is_of(_dtypes.Kind.FLOAT, _dtypes.Kind.STORAGE_FLOAT),
    is_unrestricted_float=_is_of(_dtypes.Kind.FLOAT),
    is_restricted_float=_is_of(_dtypes.Kind.STORAGE_FLOAT),
    is_signed=lambda dtype: dtype._signed,
)
_provide("_exception", lambda: ct, lambda: _errors)
_provide("_numeric_semantics", lambda: ct)
_provide("_memory_model", lambda: ct)
_provide("_compiler_options", CompilerOptions=_CompilerOptions)
_provide("_bytecode", BytecodeVersion=_BytecodeVersion)
_provide("_bytecode.version", BytecodeVersion=_BytecodeVersion)
_provide(
    "_load_libcuda",
    lambda: types.SimpleNamespace(
        _cuGetProcAddress_v2=ctypes.CDLL("libcuda.so.1").cuGetProcAddress_v2
    ),
)
_tune = _provide("tune._tune")
_provide("_ir")
_provide("_ir.typing_support", to_dtype=_dtypes.as_dtype)
_provide("_ir.type", TileTy=lambda dtype: dtype, LooselyTypedScalar=lambda value: value)
_provide("_ir.ops_utils", promote_dtypes=_promote)
_provide(
    "_ir.cast_ops",
    _is_implicit_cast_ok=_converts_implicitly,
    check_implicit_cast=_check_implicit_cast,
)
for _path in (
    *("_annotated_function", "_cache", "_coroutine_util", "_ir2bytecode"),
    *("_bytecode.basic", "_bytecode.debug_info", "_bytecode.float"),
    *("_ir.arithmetic_ops", "_ir.control_flow_ops", "_ir.ir", "_ir.ops"),
    *("_passes", "_passes.ast_util", "tune._tune_utils"),
):
    _provide(_path)
