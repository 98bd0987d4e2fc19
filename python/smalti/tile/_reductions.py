"""Reductions of a tile along its axes."""

from collections.abc import Callable, Sequence
from typing import Any

from smalti.frontend.calls import call
from smalti.frontend.emitter import emitter
from smalti.frontend.values import describe, is_constant
from smalti.tile._arithmetic import add, isnan, maximum, minimum, mul, where
from smalti.tile._casts import cast, implicit_cast
from smalti.tile._constructors import iota
from smalti.tile._dtypes import Kind, bool_, float32, int32
from smalti.tile._enums import RoundingMode
from smalti.tile._errors import TileSyntaxError, TileTypeError
from smalti.tile._indexed import along
from smalti.tile._options import axis_of, constant_bool, distinct_axes
from smalti.tile._shapes import broadcast, broadcast_all, reshape
from smalti.tile._tile import Shape, Tile, as_operand, as_tile, ir_type, scalar

Axes = int | tuple[int, ...] | None
# Takes one scalar of each tile, then another of each, and combines them.
Combiner = Callable[..., Sequence[Tile]]


def sum(
    x: Tile,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    rounding_mode: RoundingMode | None = None,
    flush_to_zero: bool = False,
) -> Tile:
    """The sum along `axis`, by default of all. Bools count as int32."""
    return _accumulate(add, x, axis, keepdims, rounding_mode, flush_to_zero)


def prod(
    x: Tile,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    rounding_mode: RoundingMode | None = None,
    flush_to_zero: bool = False,
) -> Tile:
    """The product along `axis`, by default of all."""
    return _accumulate(mul, x, axis, keepdims, rounding_mode, flush_to_zero)


def min(
    x: Tile,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    flush_to_zero: bool = False,
    propagate_nan: bool = False,
) -> Tile:
    """The least element along `axis`. NaN is ignored, unless `propagate_nan`."""
    options = {"flush_to_zero": flush_to_zero, "propagate_nan": propagate_nan}
    return _simple(minimum, _arithmetic(x), axis, keepdims, options)


def max(
    x: Tile,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    flush_to_zero: bool = False,
    propagate_nan: bool = False,
) -> Tile:
    """The greatest element along `axis`. NaN is ignored, unless `propagate_nan`."""
    options = {"flush_to_zero": flush_to_zero, "propagate_nan": propagate_nan}
    return _simple(maximum, _arithmetic(x), axis, keepdims, options)


def argmin(
    x: Tile,
    /,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    propagate_nan: bool = False,
) -> Tile:
    """The lowest index of `min`, as int32. With no axis, it counts in row-major order."""
    return _position(Tile.__lt__, x, axis, keepdims, propagate_nan)


def argmax(
    x: Tile,
    /,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    propagate_nan: bool = False,
) -> Tile:
    """The lowest index of `max`, as int32. With no axis, it counts in row-major order."""
    return _position(Tile.__gt__, x, axis, keepdims, propagate_nan)


def reduce(
    x: Tile | tuple[Tile, ...],
    /,
    axis: int,
    func: Callable[..., Any],
    identity: object,
    *,
    keepdims: bool = False,
) -> Any:
    """Reduces along `axis` with `func`, which must be associative and commutative.

    `func(a, b)` combines two scalars, without branches, loops or memory accesses. For a
    tuple of n tiles it takes 2n scalars and returns n, and `identity` is a tuple too.
    """
    several = isinstance(x, tuple)
    tiles = broadcast_all(*map(as_tile, x if isinstance(x, tuple) else (x,)))

    def one_each(value: Any, what: str) -> Sequence[Any]:
        if several and not (isinstance(value, tuple) and len(value) == len(tiles) > 0):
            raise TileTypeError(
                f"{what} must be a tuple of one scalar a tile, not {describe(value)}"
            )
        items = [as_operand(item) for item in (value if several else (value,))]
        if any(as_tile(item).shape for item in items):
            raise TileTypeError(f"{what} must be scalar, not {describe(value)}")
        return items

    def combine(*operands: Tile) -> list[Tile]:
        what = "the result of func"
        results = zip(one_each(call(func, *operands), what), tiles, strict=True)
        return [implicit_cast(result, tile.dtype, what) for result, tile in results]

    if not is_constant(tuple(one_each(identity, "identity"))):
        raise TileTypeError("identity must be known at compile time")
    results = _reduce(tiles, (axis_of(axis, tiles[0].ndim),), keepdims, combine)
    return tuple(results) if several else results[0]


def _arithmetic(x: object) -> Tile:
    tile = as_tile(x)
    if tile.dtype._kind is Kind.STORAGE_FLOAT:
        raise TileTypeError(f"cannot reduce a tile of {tile.dtype}; use astype()")
    return cast(tile, int32) if tile.dtype is bool_ else tile


def _accumulate(
    function: Callable[..., Tile],
    x: Tile,
    axis: Axes,
    keepdims: bool,
    rounding_mode: RoundingMode | None,
    flush_to_zero: bool,
) -> Tile:
    tile = _arithmetic(x)
    options = {"rounding_mode": rounding_mode, "flush_to_zero": flush_to_zero}
    half = tile.dtype._is_float and tile.dtype.bitwidth == 16
    if half and rounding_mode is None and flush_to_zero is False:
        # As fast, and the result no longer depends much on the order.
        return cast(
            _simple(function, cast(tile, float32), axis, keepdims, options), tile.dtype
        )
    return _simple(function, tile, axis, keepdims, options)


def _simple(
    function: Callable[..., Tile],
    tile: Tile,
    axis: Axes,
    keepdims: bool,
    options: dict[str, Any],
) -> Tile:
    axes = range(tile.ndim) if axis is None else distinct_axes(axis, tile.ndim)
    return _reduce([tile], axes, keepdims, lambda a, b: [function(a, b, **options)])[0]


def _position(
    better: Callable[[Tile, Tile], Tile],
    x: Tile,
    axis: int | None,
    keepdims: bool,
    propagate_nan: bool,
) -> Tile:
    tile, nan_wins = _arithmetic(x), constant_bool(propagate_nan, "propagate_nan")
    axes: Sequence[int] = range(tile.ndim)
    if axis is not None:
        axes = [axis := axis_of(axis, tile.ndim)]
        indices = broadcast(along(axis, tile.ndim, iota((tile.shape[axis],))), tile.shape)
    else:
        indices = iota(tile.shape) if tile.shape else scalar(0, int32)

    def combine(a: Tile, i: Tile, b: Tile, j: Tile) -> list[Tile]:
        wins, ties = better(a, b), a == b
        if tile.dtype._is_float:
            a_nan, b_nan = isnan(a), isnan(b)
            wins |= a_nan & ~b_nan if nan_wins else b_nan & ~a_nan
            ties |= a_nan & b_nan
        first = wins | (ties & (i < j))
        return [where(first, a, b), where(first, i, j)]

    return _reduce([tile, indices], axes, keepdims, combine)[1]


def _reduce(
    tiles: list[Tile], axes: Sequence[int], keepdims: bool, combine: Combiner
) -> list[Tile]:
    keep = constant_bool(keepdims, "keepdims")
    # The last axis first: it is the one that a thread holds most of.
    for axis in sorted(axes, reverse=True):
        tiles = _reduce_axis(tiles, axis, combine)
    extents = enumerate(tiles[0].shape)
    shape = tuple(extent for axis, extent in extents if keep or axis not in axes)
    return [reshape(tile, shape) for tile in tiles]


def _reduce_axis(tiles: list[Tile], axis: int, combine: Combiner) -> list[Tile]:
    emit = emitter()
    emit.require_unrestricted("a reduction")
    block = emit.builder.block()
    with emit.inside(block), emit.restricted(_refuse):
        operands = [
            Tile(tile.dtype, (), emit.parameter(block, tile.dtype._ir))
            for tile in tiles * 2
        ]
        emit.ops("tile.yield", [each._value() for each in combine(*operands)])
    shape: Shape = (*tiles[0].shape[:axis], 1, *tiles[0].shape[axis + 1 :])
    results = emit.ops(
        "tile.reduce",
        [tile._value() for tile in tiles],
        [ir_type(tile.dtype._ir, shape) for tile in tiles],
        f"axis = {axis} : i32",
        [block],
    )
    return [Tile(x.dtype, shape, r) for x, r in zip(tiles, results, strict=True)]


def _refuse(what: str) -> Exception:
    return TileSyntaxError(f"the function of a reduction cannot hold {what}")
