"""What Numba-CUDA-MLIR adds to the language: compile-time Python, structs, unions."""

from typing import Any

from smalti.cuda import intrin
from smalti.cuda._allocation import local
from smalti.cuda._consteval import consteval, current_target_options
from smalti.cuda._intrinsics.ptx import inline_ptx
from smalti.cuda._iteration import unpack
from smalti.cuda._registry import builtin
from smalti.cuda._structs import struct, union

__all__ = [
    "consteval",
    "current_target_options",
    "inline_ptx",
    "intrin",
    "local_array_from",
    "struct",
    "union",
]


@builtin
def local_array_from(iterable: Any, dtype: Any) -> Any:
    """A local array of the items, whose number must be known at compile time."""
    items = tuple(unpack(iterable, None))
    array = local.array(len(items), dtype)
    array[...] = items
    return array
