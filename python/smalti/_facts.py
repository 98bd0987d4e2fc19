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


@dataclass(frozen=True)
class ThreadArrayFacts:
    """An array of a thread kernel: a pointer, its extents and its strides in bytes."""

    # Its span, extents and strides are below 2**31, and so are passed in 32 bits.
    small: bool = False
    # The base is a multiple of 16 bytes.
    aligned: bool = False


@dataclass(frozen=True)
class ThreadFacts:
    """What a launch of a thread kernel knows besides the types of its arguments.

    Tuples among the arguments count as their items.
    """

    # One for each array and each record, which is passed as its pointer alone.
    arrays: tuple[ThreadArrayFacts, ...]
    # One for each integer, but for enums: whether it is in [0, 2**31).
    small_integers: tuple[bool, ...]
    # The grid has fewer than 2**31 threads along each axis.
    small_grid: bool = False
    # An array that the kernel writes may overlap itself or another.
    overlap: bool = True
