"""Tensor maps: arguments that tell TMA how to copy boxes out of a matrix."""

import ctypes
import enum
import operator
from collections.abc import Sequence
from typing import Any

from smalti import _native
from smalti.cuda import types
from smalti.cuda._host_arrays import as_cuda_array
from smalti.cuda.cudadrv import _current

__all__ = [
    "TensorMapFloatOOBFill",
    "TensorMapInterleave",
    "TensorMapL2Promotion",
    "TensorMapSwizzle",
    "create_tensor_map_from_tensor",
]


class TensorMapSwizzle(enum.IntEnum):
    """Over how many bytes a box's 16-byte chunks are permuted in shared memory."""

    NONE = 0
    SWIZZLE_32B = 1
    SWIZZLE_64B = 2
    SWIZZLE_128B = 3


TensorMapL2Promotion = enum.IntEnum("TensorMapL2Promotion", {"NONE": 0})
TensorMapFloatOOBFill = enum.IntEnum("TensorMapFloatOOBFill", {"NONE": 0})
TensorMapInterleave = enum.IntEnum("TensorMapInterleave", {"NONE": 0})


class _TensorMap:
    """Like cuda.bindings' CUtensorMap, which a kernel takes too. It keeps its array."""

    _numba_type_ = types.CUTensorMap

    def __init__(self, encoded: bytes, array: object) -> None:
        self._bytes = ctypes.create_string_buffer(encoded)
        self._array = array

    def getPtr(self) -> int:
        return ctypes.addressof(self._bytes)


def create_tensor_map_from_tensor(
    tensor: Any,
    box_dim: Sequence[int],
    swizzle: int | None = None,
    transpose: bool = False,
    l2promo: int | None = None,
    oob: int | None = None,
    interleave: int | None = None,
) -> Any:
    """A map of a two-dimensional device array. Elements outside it read as zero.

    `box_dim` counts the elements of one copy, first along the contiguous axis. The
    strides say which that is, so `transpose` has no effect; nor has `l2promo`. The
    default swizzle is of 128 bytes.
    """
    if oob or interleave:
        raise NotImplementedError("a tensor map's `oob` and `interleave` must be NONE")
    array = as_cuda_array(tensor)
    box = list(map(operator.index, box_dim))
    if array.ndim != 2 or len(box) != 2 or not all(0 < side < 2**32 for side in box):
        raise ValueError(
            "a tensor map takes a matrix and two positive sides of a box, "
            f"not the shape {array.shape} and {tuple(box)}"
        )
    inner, outer = (0, 1) if array.strides[0] < array.strides[1] else (1, 0)
    if array.strides[inner] != array.dtype.itemsize:
        raise ValueError(
            f"a tensor map needs a contiguous axis; the strides are {array.strides}"
        )
    pattern = TensorMapSwizzle(3 if swizzle is None else int(swizzle))
    encoded = _native.encode_tensor_map(
        array.device_ctypes_pointer.value or 0,
        array.dtype.itemsize,
        [array.shape[inner], array.shape[outer]],
        array.strides[outer],
        box,
        16 << pattern if pattern else 0,
        _current.ordinal() is not None,
    )
    return _TensorMap(encoded, array)
