"""The thread language's examples as its peers run them.

An example is executed again with another `cuda`: Numba's, which compiles the same source,
or one that launches the kernel of the same name in `threads.cu`.
"""

import ctypes
import importlib
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks import driver

EXAMPLES = Path(__file__).parents[2] / "examples" / "threads"

# The sizes that each C++ kernel takes last, as pairs of an argument and its axis.
_SIZES = {
    "saxpy_kernel": [(3, 0)],
    "stencil_kernel": [(1, 0), (1, 1)],
    "matmul_kernel": [(2, 0), (2, 1), (0, 1)],
    "transpose_kernel": [(0, 0), (0, 1)],
    "reduction_kernel": [(0, 0)],
    "histogram_kernel": [(0, 0)],
    "nbody_kernel": [(0, 0)],
    "black_scholes_kernel": [(0, 0)],
    "spmv_kernel": [(4, 0)],
    "mandelbrot_kernel": [(4, 0), (4, 1)],
}


def load(path: Path, cuda: object) -> dict[str, Any]:
    """The names that a file defines with `cuda` in the place of Smalti's."""
    module = ModuleType(f"{path.stem}_{len(sys.modules)}")
    sys.modules[module.__name__] = module
    vars(module).update(cuda=cuda, __file__=str(path))
    source = path.read_text(encoding="utf-8").replace("from smalti import cuda", "")
    exec(compile(source, path, "exec"), vars(module))
    return vars(module)


def numba_version() -> str | None:
    try:
        return f"Numba-CUDA {metadata.version('numba-cuda')}"
    except metadata.PackageNotFoundError:
        return None


def numba_cuda() -> Any:
    # Numba-CUDA 0.30 uses a name that NumPy 2.5 has dropped.
    vars(np).setdefault("row_stack", np.vstack)
    return importlib.import_module("numba.cuda")


class Nvcc:
    """As much of `cuda` as an example's host side needs. Arrays are PyTorch's."""

    def __init__(self, index: str, counted: bool, unroll: int | None) -> None:
        self.label = index + " counted" * counted + f" unroll {unroll}" * bool(unroll)
        source = Path(__file__).with_suffix(".cu")
        command = ["nvcc", "-O3", "-arch=native", "-cubin", source, f"-DINDEX={index}"]
        command += ["-DCOUNTED"] * counted + [f"-DUNROLL_BY={unroll}"] * bool(unroll)
        with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
            subprocess.run([*map(str, command), "-o", file.name], check=True)
            self._cubin = Path(file.name).read_bytes()

    def as_cuda_array(self, tensor: Any) -> Any:
        return tensor

    def jit(self, function: Callable[..., Any] | None = None, **options: Any) -> Any:
        return _CppKernel(self._cubin, function.__name__) if function else self.jit


def nvcc_forms() -> list[Nvcc]:
    """The C++ kernels in each form that they are tried in."""
    forms = itertools.product(["int", "size_t"], [False, True], [None, 4, 8, 16])
    with ThreadPoolExecutor() as pool:
        return [*pool.map(lambda form: Nvcc(*form), forms)]


class _CppKernel:
    def __init__(self, cubin: bytes, name: str) -> None:
        self._cubin, self._name = cubin, name

    def __getitem__(self, shape: Sequence[int | tuple[int, ...]]) -> Callable[..., None]:
        grid, block = ((each,) if isinstance(each, int) else each for each in shape)

        def launch(*arguments: Any) -> None:
            sizes = [arguments[at].shape[axis] for at, axis in _SIZES[self._name]]
            values = [_value(each) for each in (*arguments, *sizes)]
            driver.Launch(self._cubin, self._name, grid, block, values)()

        return launch


def _value(argument: Any) -> driver.Value:
    if isinstance(argument, np.float32):
        return ctypes.c_float(float(argument))
    if isinstance(argument, int):
        return ctypes.c_int32(argument)
    return ctypes.c_void_p(argument.data_ptr())
