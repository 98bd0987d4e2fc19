"""Conversions between dtypes, explicit and implicit."""

from typing import Any

from smalti import tile as ct
from smalti.tile._dtypes import (
    DType,
    Kind,
    as_dtype,
    bool_,
    common_dtype,
    dtype_of,
    float8_e8m0fnu,
    float16,
    float32,
    float64,
    promote,
    require_in_range,
)
from smalti.tile._enums import RoundingMode
from smalti.tile._errors import TileTypeError
from smalti.tile._options import member
from smalti.tile._tile import Operand, Tile, as_operand, as_tile, encode, make, scalar

# The numbers of arith's rounding modes are their places here.
_ROUNDINGS = (
    RoundingMode.RN,
    RoundingMode.RM,
    RoundingMode.RP,
    RoundingMode.RZ,
    RoundingMode.RA,
)


def astype(
    x: Operand, dtype: Any, /, *, rounding_mode: RoundingMode | None = None
) -> Tile:
    """Converts the elements to `dtype`.

    Floats round to nearest, or by `rounding_mode`; those of 8 bits or fewer saturate. A
    float becomes an integer by truncation, saturating, with NaN as zero. An integer
    wraps. Nonzero is `True`.
    """
    operand, target = as_operand(x), as_dtype(dtype)
    if rounding_mode is None:
        return cast(operand, target)
    mode = member(rounding_mode, RoundingMode, "rounding_mode")
    tile = cast(operand, float64) if type(operand) is float else as_tile(operand)
    if not (tile.dtype._is_float and target._is_float):
        raise TileTypeError("rounding_mode applies only from a float to a float")
    if mode not in _ROUNDINGS:
        raise TileTypeError(f"a conversion cannot round by {mode}")
    if mode is RoundingMode.RN or target in (tile.dtype, float64):
        return cast(tile, target)
    wide = tile if tile.dtype is float64 else cast(tile, float32)
    number = f"{_ROUNDINGS.index(mode)} : i32"
    if target is float8_e8m0fnu:
        return encode(wide, target, f", rounding = {number}")
    if target.bitwidth <= 8:
        raise TileTypeError(f"a conversion to {target} rounds only by RoundingMode.RN")
    if target is wide.dtype:
        return wide
    attributes = f"roundingmode = {number}"
    return make("arith.truncf", target, wide.shape, wide, attributes=attributes)


def bitcast(x: Operand, /, dtype: Any) -> Tile:
    """Reads the elements' bits as another dtype of the same width."""
    tile, target = as_tile(x), as_dtype(dtype)
    source = tile.dtype
    if bool_ in (source, target) or source.bitwidth != target.bitwidth:
        raise TileTypeError(
            f"cannot bitcast {source} to {target}: it takes two numeric dtypes of one "
            "width"
        )
    if source._ir == target._ir:
        is_coded = source._code is not None or target._code is not None
        return Tile(target, tile.shape, tile._value()) if is_coded else cast(tile, target)
    # MLIR's tf32 has 19 bits. Ours is a float32 whose lowest 13 are zero.
    if source is ct.tfloat32:
        return bitcast(cast(tile, float32), target)
    if target is ct.tfloat32:
        return cast(bitcast(bitcast(tile, ct.int32) & -(1 << 13), float32), target)
    return make("arith.bitcast", target, tile.shape, tile)


def cast(x: Operand, target: DType) -> Tile:
    if not isinstance(x, Tile):
        return scalar(x, target)
    source = x.dtype
    if source is target:
        return x
    narrow = Kind.STORAGE_FLOAT in (source._kind, target._kind)
    if x._constant is not None and not (source._is_float and narrow):
        return scalar(x._constant, target)
    if source._code is not None:
        attributes = f"code = {source._code} : i32"
        return cast(
            make("tile.decode", float32, x.shape, x, attributes=attributes), target
        )
    if target._code is not None:
        return encode(x if source is float64 else cast(x, float32), target)
    if source._ir == target._ir:
        return Tile(target, x.shape, x._value())
    if not _converts_directly(source, target):
        return cast(cast(x, float32), target)
    if target is bool_:
        return ct.not_equal(x, 0)
    if source._is_float and not target._is_float:
        return _float_to_integer(x, target)
    widens = source is bool_ or source.bitwidth < target.bitwidth
    if source._is_float:
        name = "extf" if widens or source is ct.tfloat32 else "truncf"
    elif target._is_float:
        name = "sitofp" if source._signed else "uitofp"
    else:
        name = "trunci" if not widens else "extsi" if source._signed else "extui"
    return make(f"arith.{name}", target, x.shape, x)


def implicit_cast(value: object, target: DType, what: str) -> Tile:
    """Converts where promotion would, which never narrows a tile."""
    x = as_operand(value)
    if isinstance(x, Tile):
        if common_dtype(x.dtype, target) is not target:
            raise TileTypeError(
                f"{what} is {x.dtype}, which does not convert implicitly to {target}; "
                "use astype()"
            )
    elif (isinstance(x, float) and not target._is_float) or (
        target is bool_ and x not in (0, 1)
    ):
        raise TileTypeError(f"{what} is {x}, which is not a value of {target}")
    else:
        require_in_range(x, target)
    return cast(x, target)


def result_dtype(x: Operand, y: Operand, to_float: bool = False) -> DType:
    """Promotes two operands. A Python number takes a tile's dtype if it is its kind."""
    if isinstance(x, Tile) == isinstance(y, Tile):
        dtype = promote(as_tile(x).dtype, as_tile(y).dtype)
    elif isinstance(y, Tile):
        return result_dtype(y, x, to_float)
    else:
        dtype = as_tile(x).dtype
        if dtype._kind < dtype_of(y)._kind:
            dtype = dtype_of(y)
        elif not to_float:
            require_in_range(y, dtype)
    return float32 if to_float and not dtype._is_float else dtype


def _converts_directly(source: DType, target: DType) -> bool:
    if float32 in (source, target) or (source.bitwidth, target) == (8, float16):
        return True
    if Kind.STORAGE_FLOAT in (source._kind, target._kind):
        return source is float64
    return not (
        source._is_float and target._is_float and source.bitwidth == target.bitwidth
    )


def _float_to_integer(x: Tile, target: DType) -> Tile:
    """The op's result is poison out of range, so those elements take another."""
    name = "arith.fptosi" if target._signed else "arith.fptoui"
    result = make(name, target, x.shape, x)
    result = ct.where(x >= float(target._max + 1), target._max, result)
    if not target._signed:
        return ct.where(x > 0.0, result, 0)
    result = ct.where(x <= float(target._min), target._min, result)
    return ct.where(ct.isnan(x), 0, result)
