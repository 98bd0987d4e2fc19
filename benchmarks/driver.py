"""Loads and launches other compilers' code through the driver, in PyTorch's context."""

import ctypes
import functools
from collections.abc import Sequence

Value = ctypes.c_void_p | ctypes.c_int32 | ctypes.c_float


class Launch:
    """A kernel with its grid, block and parameters, on the default stream."""

    def __init__(
        self,
        code: bytes,
        symbol: str,
        grid: Sequence[int],
        block: Sequence[int],
        values: Sequence[Value],
    ) -> None:
        self._function = function(code, symbol)
        self._shape = (*(*grid, 1, 1)[:3], *(*block, 1, 1)[:3])
        self._values = values
        self._addresses = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))

    def __call__(self) -> None:
        launch = library().cuLaunchKernel
        require(launch(self._function, *self._shape, 0, None, self._addresses, None))


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


@functools.cache
def function(code: bytes, symbol: str) -> ctypes.c_void_p:
    """A kernel of a cubin or of PTX, which stays loaded."""
    module, found = ctypes.c_void_p(), ctypes.c_void_p()
    require(library().cuModuleLoadData(ctypes.byref(module), code))
    require(library().cuModuleGetFunction(ctypes.byref(found), module, symbol.encode()))
    return found


def require(status: int) -> None:
    if status:
        raise RuntimeError(f"the driver returned error {status}")
