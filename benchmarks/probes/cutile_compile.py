"""The processor time from an example's source to its cubin, children included.

It needs no GPU. Only the first case imports the compiler.
"""

import importlib
import resource
import sys
from collections.abc import Callable

import numpy as np

from benchmarks.peers.cutile_export import Array, Request, Scalar, export
from benchmarks.probes import report, wait_for_turn
from benchmarks.results import OURS


def _array(rank: int, dtype: str = "float16") -> Array:
    outer, run = rank - 1, 16 // np.dtype(dtype).itemsize
    strides = (*[None] * outer, 1), (*[run] * outer, 1)
    return Array(dtype, (None,) * rank, (16,) * rank, *strides)


def _request(example: str, *parameters: object) -> Request:
    return Request(f"examples.{example}", f"{example}_kernel", {}, parameters)


_ROW, _MATRIX, _HEADS, _SUMS = _array(1), _array(2), _array(4), _array(1, "float32")
_NORM_ARRAYS = (_MATRIX, _ROW, _ROW, _MATRIX, _SUMS, _SUMS)
CASES = {
    "first kernel, with import": _request("vector_add", *[_ROW] * 3, 1024),
    "one more add": _request("vector_add", *[_ROW] * 3, 2048),
    "transpose": _request("transpose", _MATRIX, _MATRIX, 128, 128),
    "softmax": _request("softmax", _MATRIX, _MATRIX, 8192),
    "layer norm": _request("norm", *_NORM_ARRAYS, Scalar("float32"), 1, 8192, False),
    "GEMM": _request("matmul", *[_MATRIX] * 3, (128, 256, 64), False),
    "attention": _request(
        "attention", *[_HEADS] * 4, None, 128, 128, 128, 1, True, None, None
    ),
}


def _ours(request: Request, arch: str) -> bytes:
    import smalti

    kernel = getattr(importlib.import_module(request.module), request.kernel)
    arguments = [_argument(each) for each in request.parameters]
    return smalti.compile(kernel, arguments, arch=arch).cubin


def _argument(parameter: object) -> object:
    if isinstance(parameter, Array):
        return np.empty(parameter.shape_divisible_by, parameter.dtype)
    return 1.0 if isinstance(parameter, Scalar) else parameter


def _processor_seconds() -> float:
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    return sum(each.ru_utime + each.ru_stime for each in usages)


def _timed(compiler: Callable[[Request, str], bytes], request: Request) -> float:
    start = _processor_seconds()
    if not compiler(request, "sm_90").startswith(b"\x7fELF"):
        raise RuntimeError(f"{request.kernel} did not become a cubin")
    return _processor_seconds() - start


if __name__ == "__main__":
    wait_for_turn()
    compiler = _ours if sys.argv[1] == OURS else export
    report(CASES, [_timed(compiler, each) for each in CASES.values()])
