"""Tells kernels of the overloads that a program registers with an installed Numba."""

import contextlib
import functools
import importlib
from collections.abc import Callable
from typing import Any

from smalti.cuda import extending, types
from smalti.cuda._typeof import as_dtype


def register(
    decorator: str, arguments: Any, options: Any, choose: Callable[..., Any]
) -> None:
    """Does with Smalti's decorator of that name what was done with Numba's."""

    @functools.wraps(choose)
    def with_numbas_types(*kinds: Any, **named: Any) -> Any:
        theirs = {name: _theirs(kind) for name, kind in named.items()}
        return choose(*map(_theirs, kinds), **theirs)

    # A type that only Numba has cannot come up in a kernel.
    with contextlib.suppress(TypeError):
        getattr(extending, decorator)(*arguments, **options)(with_numbas_types)


def _theirs(kind: Any) -> Any:
    """Numba's type for one of ours, since that is what the overload tests for."""
    numba = importlib.import_module("numba")
    match kind:
        case types.Literal():
            return numba.types.literal(kind.literal_value)
        case types.Array():
            fields = (_theirs(kind.dtype), kind.ndim, kind.layout)
            return numba.types.Array(*fields, readonly=not kind.mutable)
        case types.BaseTuple():
            items = [*map(_theirs, kind)]
            return numba.types.BaseTuple.from_types(items, kind.instance_class)
        case types.Record() | types.NPDatetime() | types.NPTimedelta():
            return numba.from_dtype(as_dtype(kind))
        case types.Boolean():
            return numba.types.boolean
    return getattr(numba.types, str(kind), kind)
