"""`types.ptr(x)`, the address of an array, and arithmetic on it in bytes."""

import operator
from typing import Any

from smalti.cuda import types
from smalti.cuda._memory import offset_by
from smalti.cuda._registry import implements
from smalti.cuda._values import Array, type_of


@implements(types.voidptr)
def _address(value: Any) -> Any:
    return value.data.to(types.voidptr) if isinstance(value, Array) else NotImplemented


def _moves(pointer: Any, count: Any) -> bool:
    return type_of(pointer) is types.voidptr and isinstance(type_of(count), types.Integer)


@implements(operator.add)
def _add(x: Any, y: Any) -> Any:
    x, y = (y, x) if _moves(y, x) else (x, y)
    return offset_by(x, y) if _moves(x, y) else NotImplemented


@implements(operator.sub)
def _subtract(x: Any, y: Any) -> Any:
    return offset_by(x, 0 - y) if _moves(x, y) else NotImplemented
