"""When imported, supplies the private modules of numba-cuda that its tests import.

A name that has a public twin in Smalti becomes that twin. Any other lets a file be
imported, and fails the test that uses it.
"""

import importlib
import importlib.util
import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

import smalti.cuda
from smalti.cuda import _dispatcher, _linking, _typeof, errors, types

running_a_test = False

# The names that only the tests out of scope may use, by module under numba.cuda.
_PRIVATE = {
    "": "cgutils launchconfig",
    "cudadecl": "registry",
    "cudaimpl": "lower lower_attr",
    "core.bytecode": "ByteCode FunctionIdentity _fix_LOAD_GLOBAL_arg",
    "core.callconv": "CUDACallConv",
    "core.controlflow": "CFGraph ControlFlowAnalysis",
    "core.imputils": "Registry",
    "core.pythonapi": "unbox",
    "cudadrv.driver": "driver",
    "datamodel.models": "OpaqueModel",
    "extending": """NativeValue _Intrinsic core_models intrinsic lower_builtin
        make_attribute_wrapper register_model type_callable typeof_impl""",
    "typing.templates": "AttributeTemplate",
}

# The settings that tests read or change and Smalti's `config` lacks. They do nothing.
_SETTINGS = {
    "ALWAYS_WARN_UNINIT_VAR": 0,
    "CUDA_DEBUG_POLY": 0,
    "CUDA_ENABLE_NRT": False,
    "CUDA_NVRTC_EXTRA_SEARCH_PATHS": "",
}


class _Private:
    """Serves as a decorator, a base class or a namespace while a file is imported."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _use(self) -> "_Private":
        if running_a_test:
            import pytest

            # No `assertRaises` catches this.
            pytest.fail(f"the test uses {self._name}, which is private to Numba")
        return self

    def __call__(self, *arguments: object, **keywords: object) -> "_Private":
        return self._use()

    def __getattr__(self, name: str) -> "_Private":
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return self._use()

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return ()


def _module(path: str) -> ModuleType:
    """The module at `path` under numba.cuda: Smalti's if it has one, or an empty one."""
    if not path:
        return smalti.cuda
    outer, _, last = path.rpartition(".")
    parent, name = _module(outer), f"smalti.cuda.{path}"
    module = getattr(parent, last, None)
    if module is None and hasattr(parent, "__path__") and importlib.util.find_spec(name):
        module = importlib.import_module(name)
    if module is None:
        module = sys.modules[name] = ModuleType(name)
        module.__path__ = []
    setattr(parent, last, module)
    sys.modules[f"numba.cuda.{path}"] = module
    return module


def _supply(path: str, **members: Any) -> None:
    """Adds those members that the module lacks."""
    module = _module(path)
    for name, value in members.items():
        if not hasattr(module, name):
            setattr(module, name, value)


def _public(*names: str) -> dict[str, Any]:
    return {
        name: getattr(smalti.cuda, name) for name in names if hasattr(smalti.cuda, name)
    }


def _signature(result: types.Type, *arguments: types.Type) -> object:
    return types.Signature(result, arguments)


class _Allocator:
    """Fixtures ask Numba's allocator for leaks. Smalti's kernels allocate nothing."""

    def memsys_enable_stats(self) -> None:
        pass

    memsys_disable_stats = memsys_enable_stats

    def get_allocation_stats(self) -> SimpleNamespace:
        return SimpleNamespace(alloc=0, free=0, mi_alloc=0, mi_free=0)


def _install() -> None:
    importlib.import_module("numba.cuda")
    _supply("", HAS_NUMBA=True)
    _supply("config", _OptLevel=lambda level: 3 if level == "max" else level, **_SETTINGS)
    _supply("core", config=_module("config"), errors=errors)
    _module("core.config"), _module("core.errors")
    _supply("api", **_public("is_fp8_supported"))
    _supply("cudadrv.linkable_code", **vars(_linking))
    _supply("dispatcher", CUDADispatcher=_dispatcher.CUDADispatcher)
    _supply("compiler", **_public("compile_ptx", "compile_ptx_for_current_device"))
    _supply("cudadrv.driver", _have_nvjitlink=lambda: True)
    _supply("cudadrv.nvrtc", _get_nvrtc_version=lambda: (13, 0), find_closest_arch=tuple)
    _supply("cudadrv.devicearray", from_array_like=smalti.cuda.device_array_like)
    _supply("kernels.transpose", transpose=lambda a, b: b.copy_to_device(a.T))
    _supply("memory_management.nrt", rtsys=_Allocator())
    _supply("misc.special", **_public("literal_unroll"))
    _supply(
        "np.numpy_support",
        as_dtype=_typeof.as_dtype,
        numpy_version=tuple(map(int, np.__version__.split(".")[:2])),
        **_public("from_dtype", "carray", "farray"),
    )
    _supply("typing", signature=_signature)
    _supply("typing.cffi_utils", SUPPORTED=True)
    _supply("typing.templates", signature=_signature)
    _supply("typing.typeof", **_public("typeof"))
    _supply("utils", PYVERSION=sys.version_info[:2])
    for path, names in _PRIVATE.items():
        _supply(path, **{name: _Private(name) for name in names.split()})
    _supply("testing", __getattr__=_from_testing)


def _from_testing(name: str) -> Any:
    """It imports pytest, which most child processes can do without."""
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(importlib.import_module("conformance.numba.testing"), name)


_install()
