"""A string that is chosen at run time. Its type lists the constants that it can be."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from smalti.cuda import _casts, _values, types


class OneOf(types.Type):
    """A value of this type is the position of one of the `texts`."""

    _ir = "i32"

    def __init__(self, texts: Iterable[str]) -> None:
        super().__init__(types.unicode_type.name)
        self.texts = tuple(sorted(set(texts)))

    @property
    def key(self) -> Hashable:
        return self.texts


def is_chosen(value: object) -> bool:
    return isinstance(value, _values.Scalar) and isinstance(value.type, OneOf)


def covering(*values: Any) -> OneOf | None:
    """The type that covers all the values, if they are strings."""
    if not all(isinstance(each, str) or is_chosen(each) for each in values):
        return None
    choices = ((each,) if isinstance(each, str) else each.type.texts for each in values)
    return OneOf(text for each in choices for text in each)


def apply(function: Callable[[str], Any], value: Any) -> Any:
    """`function(value)`: it is traced for each text that the value can be."""
    if isinstance(value, str):
        return function(value)
    first, *others = map(function, value.type.texts)
    position = _casts.retyped(value, types.int32)
    for at, result in enumerate(others, 1):
        first = _casts.select(position == at, result, first)
    return first


def convert(value: Any, kind: OneOf) -> Any:
    return apply(lambda text: _values.Scalar(kind, None, kind.texts.index(text)), value)
