"""The enumerations that the tile language's functions take as options."""

import enum


class MemoryOrder(enum.Enum):
    """How an access is ordered with the accesses of other blocks."""

    WEAK = "weak"
    RELAXED = "relaxed"
    ACQUIRE = "acquire"
    RELEASE = "release"
    ACQ_REL = "acq_rel"


class MemoryScope(enum.Enum):
    """Who observes that order. A weak access has the scope `NONE`."""

    NONE = "none"
    BLOCK = "block"
    CLUSTER = "cluster"
    DEVICE = "device"
    SYS = "sys"


class PaddingMode(enum.Enum):
    """What a load gives for elements outside the array. `UNDETERMINED` gives zero."""

    UNDETERMINED = "undetermined"
    ZERO = "zero"
    NEG_ZERO = "neg_zero"
    NAN = "nan"
    POS_INF = "pos_inf"
    NEG_INF = "neg_inf"


class RoundingMode(enum.Enum):
    """How a floating-point result is rounded, or how far it may be approximated."""

    RN = "nearest_even"
    RZ = "zero"
    RM = "negative_inf"
    RP = "positive_inf"
    RA = "nearest_away"
    RZI = "nearest_int_to_zero"
    FULL = "full"
    APPROX = "approx"
