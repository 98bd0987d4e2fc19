"""A thread's place in the launch, and the barriers and fences among threads."""

import functools
from collections.abc import Callable
from typing import Any

from smalti.cuda._casts import cast, truth
from smalti.cuda._intrinsics.signatures import Emit, define, effect, enumerated
from smalti.cuda._registry import Computed, builtin
from smalti.cuda._values import constant, make, require_constant
from smalti.cuda.types import int32, int64, uint32

# Where each group of three begins among the cases of `simt.special_register`.
_THREAD, _BLOCK, _BLOCK_EXTENT, _GRID_EXTENT, _CLUSTER_EXTENT = 0, 3, 6, 9, 15
CLUSTER_RANK, LANE = 12, 13


def register(kind: int) -> Any:
    return make("simt.special_register", int32, attributes=enumerated(kind=kind))


class Dim3:
    """Three int32 values, `x`, `y` and `z`, that a kernel can read."""

    x: Any
    y: Any
    z: Any

    def __init__(self, name: str, read: Callable[[int], Any]) -> None:
        self._name = name
        self._read = read
        self.x, self.y, self.z = (Computed(functools.partial(read, i)) for i in range(3))

    def __repr__(self) -> str:
        return f"cuda.{self._name}"


def _cluster(axis: int) -> Any:
    block, extent = register(_BLOCK + axis), register(_CLUSTER_EXTENT + axis)
    return make("arith.divui", int32, block, extent)


threadIdx = Dim3("threadIdx", lambda axis: register(_THREAD + axis))
blockIdx = Dim3("blockIdx", lambda axis: register(_BLOCK + axis))
blockDim = Dim3("blockDim", lambda axis: register(_BLOCK_EXTENT + axis))
gridDim = Dim3("gridDim", lambda axis: register(_GRID_EXTENT + axis))
clusterIdx = Dim3("clusterIdx", _cluster)
clusterDim = Dim3("clusterDim", lambda axis: register(_CLUSTER_EXTENT + axis))
laneid: Any = Computed(lambda: register(LANE))
warpsize: Any = Computed(lambda: constant(32, int32))


def _along_axes(name: str, ndim: Any, value: Callable[[int], Any]) -> Any:
    count = require_constant(ndim, f"the argument of {name}()")
    if type(count) is not int or count not in (1, 2, 3):
        raise ValueError(f"the argument of {name}() can only be 1, 2 or 3, not {count!r}")
    return value(0) if count == 1 else tuple(map(value, range(count)))


@builtin
def grid(ndim: Any) -> Any:
    """The thread's int64 index in the whole grid; for 2 or 3 axes, a tuple of them."""

    def index(axis: int) -> Any:
        before = register(_BLOCK + axis) * register(_BLOCK_EXTENT + axis)
        return cast(register(_THREAD + axis), int64) + before

    return _along_axes("grid", ndim, index)


@builtin
def gridsize(ndim: Any) -> Any:
    """The int64 number of threads along x; for 2 or 3 axes, a tuple of them."""

    def count(axis: int) -> Any:
        return register(_GRID_EXTENT + axis) * register(_BLOCK_EXTENT + axis)

    return _along_axes("gridsize", ndim, count)


@builtin
def syncthreads() -> None:
    """Waits for every thread of the block, whose writes are then visible."""
    effect("simt.sync_threads")


def _counting_barrier(name: str, kind: int, summary: str) -> Emit:
    def emit(predicate: Any) -> Any:
        attributes = enumerated(kind=kind)
        return make(
            "simt.sync_threads_reduce", int32, truth(predicate), attributes=attributes
        )

    return define(name, f"As `syncthreads`, and gives {summary} `predicate`.", emit)


syncthreads_count = _counting_barrier("syncthreads_count", 0, "how many threads have")
syncthreads_and = _counting_barrier("syncthreads_and", 1, "1 if all threads have")
syncthreads_or = _counting_barrier("syncthreads_or", 2, "1 if any thread has")


def _fence(name: str, scope: int, observers: str) -> Emit:
    attributes = f"{enumerated(scope=scope)}, sequential"
    summary = f"Orders the thread's memory accesses as {observers} sees them."
    return define(
        name, summary, lambda: effect("simt.memory_fence", attributes=attributes), [()]
    )


threadfence_block = _fence("threadfence_block", 0, "its block")
threadfence = _fence("threadfence", 2, "the device")
threadfence_system = _fence("threadfence_system", 3, "the host and every device")

nanosleep = define(
    "nanosleep",
    "Suspends the thread for about as many nanoseconds.",
    functools.partial(effect, "simt.sleep"),
    [(uint32,)],
)
