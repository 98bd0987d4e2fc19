"""Cooperative groups: a barrier for the whole grid."""

from typing import Any

from smalti.cuda import types
from smalti.cuda._context import current
from smalti.cuda._intrinsics.signatures import effect
from smalti.cuda._registry import builtin, method
from smalti.cuda._values import Aggregate, constant

__all__ = ["GridGroup", "this_grid"]


class GridGroup(types.Type):
    """The type of the group of all threads. Its one method, `sync()`, waits for them."""

    def __init__(self) -> None:
        super().__init__("GridGroup")
        self._fields = {}


@builtin
def this_grid() -> Any:
    """The group of all threads. The launch then needs all its blocks to run at once."""
    current().cooperative = True
    return Aggregate(GridGroup(), ())


@method(GridGroup, "sync")
def _sync(group: Any) -> Any:
    effect("simt.grid_sync")
    return constant(0, types.int32)
