"""Hopper's asynchronous copies, mbarriers and clusters, as in Numba-CUDA-MLIR.

Wherever an address is wanted, an array stands for that of its first element.
"""

import operator
from typing import Any

from smalti.cuda import types
from smalti.cuda._casts import cast
from smalti.cuda._intrinsics import threads
from smalti.cuda._intrinsics.numbers import ffs
from smalti.cuda._intrinsics.ptx import breakpoint, inline_ptx
from smalti.cuda._intrinsics.signatures import effect, enumerated, refusal
from smalti.cuda._intrinsics.threads import nanosleep
from smalti.cuda._intrinsics.threads import syncthreads as barrier
from smalti.cuda._intrinsics.warps import syncwarp
from smalti.cuda._registry import builtin
from smalti.cuda._values import Array, Pointer, known, make, mark_written, type_of
from smalti.cuda.types import int32

__all__ = [
    "barrier", "block_idx_in_cluster", "breakpoint", "cluster_arrive_relaxed",
    "cluster_ctarank", "cluster_wait", "cp_async_bulk_load", "cp_async_bulk_store",
    "cp_async_bulk_tensor_2d", "cp_async_bulk_tensor_2d_multicast", "elect_sync",
    "elect_sync_mask", "fence_mbarrier_init", "ffs", "mapa", "mbarrier_arrive_expect_tx",
    "mbarrier_init", "mbarrier_try_wait", "nanosleep", "prefetch_tensormap", "warp_idx",
]  # fmt: skip

_MAX_ARRIVALS = 2**20 - 1


def _address(place: Any) -> Pointer:
    return place.data if isinstance(place, Array) else cast(place, types.voidptr)


def _shared(place: Any) -> Any:
    return make("simt.shared_address", int32, _address(place))


def _global(place: Any) -> Any:
    address = make("llvm.ptrtoint", types.int64, _address(place))
    return inline_ptx("cvta.to.global.u64 %0, %1;", "=l", 0, "l", address)


def _map(name: str, tensor_map: Any) -> Any:
    if type_of(tensor_map) is not types.CUTensorMap:
        raise refusal(name, "a tensor map that the kernel was passed", tensor_map)
    return tensor_map


@builtin
def elect_sync_mask(mask: Any) -> Any:
    """Waits for the lanes of `mask`, and is true in the lowest."""
    syncwarp(mask)
    return threads.register(threads.LANE) + 1 == ffs(cast(mask, int32))


@builtin
def elect_sync() -> Any:
    """Waits for the warp, and is true in one of its lanes."""
    return elect_sync_mask(-1)


@builtin
def warp_idx() -> Any:
    """`threadIdx.x // 32`, as an int32."""
    return cast(threads.threadIdx._read(0) >> 5, int32)


@builtin
def cluster_ctarank() -> Any:
    """The block's rank in its cluster."""
    return threads.register(threads.CLUSTER_RANK)


@builtin
def block_idx_in_cluster() -> Any:
    """Despite its name, `clusterIdx.x`."""
    return threads.clusterIdx._read(0)


@builtin
def mbarrier_init(mbarrier: Any, count: Any) -> None:
    """Sets up 8 shared bytes as a barrier, each phase of which takes `count` arrivals."""
    number = known(count)
    if number is None:
        text = "mbarrier.init.shared::cta.b64 [%0], %1;"
        inline_ptx(text, "r", _shared(mbarrier), "r", count)
    elif 0 < operator.index(number) <= _MAX_ARRIVALS:
        attributes = f"count = {number:d} : i32"
        effect("simt.mbarrier_init", _shared(mbarrier), attributes=attributes)
    else:
        raise ValueError(f"an mbarrier counts 1 to {_MAX_ARRIVALS} threads, not {number}")


@builtin
def fence_mbarrier_init() -> None:
    """Shows the mbarriers that this thread has set up to the cluster."""
    effect("simt.fence", attributes=enumerated(kind=2))


@builtin
def mbarrier_arrive_expect_tx(mbarrier: Any, size: Any) -> None:
    """Arrives, and makes the phase also await copies of `size` bytes."""
    attributes = "operandSegmentSizes = array<i32: 1, 1, 0, 0>"
    operands = (_shared(mbarrier), cast(size, int32))
    effect("simt.mbarrier_arrive", *operands, attributes=attributes)


@builtin
def mbarrier_try_wait(mbarrier: Any, parity: Any) -> None:
    """Waits until the phase of this parity, 0 for the first, is complete."""
    effect("simt.mbarrier_wait", _shared(mbarrier), cast(parity, int32))


@builtin
def prefetch_tensormap(tensor_map: Any) -> None:
    """Fetches a tensor map ahead of its first use."""
    effect("simt.tma_prefetch_map", _map("prefetch_tensormap", tensor_map))


def _load_box(
    target: Any, source: Any, x: Any, y: Any, mbarrier: Any, *mask: Any
) -> None:
    operands = (
        _map("cp_async_bulk_tensor_2d", source),
        _shared(target),
        _shared(mbarrier),
    )
    attributes = f"operandSegmentSizes = array<i32: 1, 1, 1, 2, {len(mask)}, 0>"
    corner = (cast(x, int32), cast(y, int32))
    effect("simt.tma_load", *operands, *corner, *mask, attributes=attributes)


@builtin
def cp_async_bulk_tensor_2d(
    target: Any, tensor_map: Any, x: Any, y: Any, mbarrier: Any
) -> None:
    """Starts to copy the box at `x`, along the contiguous axis, and `y`."""
    _load_box(target, tensor_map, x, y, mbarrier)


@builtin
def cp_async_bulk_tensor_2d_multicast(
    target: Any, tensor_map: Any, x: Any, y: Any, mbarrier: Any, mask: Any
) -> None:
    """The same copy, to each block of the cluster that has a bit in `mask`."""
    _load_box(target, tensor_map, x, y, mbarrier, cast(mask, types.int16))


# The rest is inline PTX, which the emulator cannot run.


@builtin
def cp_async_bulk_load(target: Any, source: Any, mbarrier: Any, size: Any) -> None:
    """Starts to copy `size` bytes from global to shared memory."""
    inline_ptx(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[%0], [%1], %2, [%3];",
        *("r", _shared(target), "l", _global(source), "r", size, "r", _shared(mbarrier)),
    )


@builtin
def cp_async_bulk_store(target: Any, source: Any, size: Any) -> None:
    """Starts to copy `size` bytes from shared to global memory, in a bulk group."""
    mark_written(_address(target))
    inline_ptx(
        "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;",
        *("l", _global(target), "r", _shared(source), "r", size),
    )


@builtin
def cluster_arrive_relaxed() -> None:
    """Arrives at the cluster's barrier, without ordering any access."""
    inline_ptx("barrier.cluster.arrive.relaxed;")


@builtin
def cluster_wait() -> None:
    """Waits until every thread of the cluster has arrived."""
    inline_ptx("barrier.cluster.wait;")


@builtin
def mapa(place: Any, rank: Any) -> Any:
    """The address of the same shared memory in another block of the cluster."""
    address = _address(place)
    there = inline_ptx("mapa.u64 %0, %1, %2;", "=l", 0, "l", address, "r", rank)
    return cast(there, place.type if isinstance(place, Pointer) else types.voidptr)
