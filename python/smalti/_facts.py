"""What a launch knows about its arguments. Equal facts share one compiled variant."""

import enum
from dataclasses import dataclass


class Stride(enum.IntEnum):
    """What is known about the stride of one dimension."""

    OTHER = 0
    UNIT = 1
    ALIGNED = 2  # positive, a multiple of 16 bytes and below 2**40 bytes


@dataclass(frozen=True)
class ArrayFacts:
    """An array, passed as a pointer, its extents and its strides in elements."""

    dtype: str
    strides: tuple[Stride, ...]
    # Per dimension: the stride is UNIT and the extent is a multiple of 16 bytes.
    divisible: tuple[bool, ...]
    # The base is a multiple of 16 bytes and the array is not empty.
    aligned: bool
    # An extent, a stride or the span needs 64 bits, so all are passed as such.
    wide: bool

    @property
    def rank(self) -> int:
        return len(self.strides)


@dataclass(frozen=True)
class ScalarFacts:
    """A number passed by value. A bool is passed as a 32-bit 0 or 1."""

    dtype: str  # bool, int32, int64, float32 or float64
    # It is an integer and a multiple of 16.
    divisible: bool = False


@dataclass(frozen=True)
class ConstantFacts:
    """A value that is compiled into the kernel and is not passed."""

    value: object


Facts = ArrayFacts | ScalarFacts | ConstantFacts
