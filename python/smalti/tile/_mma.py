"""Matrix products."""

from smalti.tile import _dtypes as dt
from smalti.tile._casts import cast
from smalti.tile._constructors import zeros
from smalti.tile._errors import TileTypeError
from smalti.tile._options import constant_bool
from smalti.tile._shapes import broadcast, common_shape, reshape
from smalti.tile._tile import Shape, Tile, apply, as_tile

# The accumulators that go with each dtype of the operands. matmul takes the first.
_ACCUMULATORS = {
    dt.float16: (dt.float32, dt.float16),
    dt.bfloat16: (dt.float32,),
    dt.float32: (dt.float32,),
    dt.tfloat32: (dt.float32,),
    dt.float64: (dt.float64,),
    dt.float8_e4m3fn: (dt.float32, dt.float16),
    dt.float8_e5m2: (dt.float32, dt.float16),
    dt.int8: (dt.int32,),
    dt.uint8: (dt.int32,),
}


def mma(x: Tile, y: Tile, /, acc: Tile, *, use_fast_acc: bool = False) -> Tile:
    """`x @ y + acc`, in the dtype of `acc`.

    `x` and `y` have one dtype, or are int8 and uint8, and are not promoted. Dimensions
    before their last two broadcast. `use_fast_acc` lets 8-bit floats accumulate with the
    tensor cores' fewer bits throughout.
    """
    x, y, acc = as_tile(x), as_tile(y), as_tile(acc)
    shape = _product_shape(x.shape, y.shape)
    if acc.shape != shape:
        raise TileTypeError(f"the product has the shape {shape}, but acc has {acc.shape}")
    if x.dtype._ir != y.dtype._ir:
        raise TileTypeError(f"mma() cannot multiply {x.dtype} by {y.dtype}; use astype()")
    allowed = _accumulators(x.dtype)
    if acc.dtype not in allowed:
        raise TileTypeError(
            f"products of {x.dtype} accumulate in {' or '.join(map(str, allowed))}, "
            f"not in {acc.dtype}"
        )
    flags = {
        "unsigned_lhs": x.dtype is dt.uint8,
        "unsigned_rhs": y.dtype is dt.uint8,
        "fast_accumulation": constant_bool(use_fast_acc, "use_fast_acc"),
    }
    if use_fast_acc and x.dtype not in (dt.float8_e4m3fn, dt.float8_e5m2):
        raise TileTypeError(f"use_fast_acc applies to 8-bit floats, not to {x.dtype}")
    x, y = (broadcast(each, shape[:-2] + each.shape[-2:]) for each in (x, y))
    attributes = ", ".join(name for name, is_set in flags.items() if is_set)
    return apply("tile.mma", x, y, acc, attributes=attributes)


def matmul(x: Tile, y: Tile, /) -> Tile:
    """`x @ y` by NumPy's rules for shapes, in the operands' common dtype."""
    x, y = as_tile(x), as_tile(y)
    dtype = dt.promote(x.dtype, y.dtype)
    left = cast(x[None, :] if x.ndim == 1 else x, dtype)
    right = cast(y[:, None] if y.ndim == 1 else y, dtype)
    *batch, rows, columns = shape = _product_shape(left.shape, right.shape)
    product = mma(left, right, zeros(shape, _accumulators(dtype)[0]))
    kept = [rows] * (x.ndim > 1) + [columns] * (y.ndim > 1)
    return reshape(cast(product, dtype), (*batch, *kept))


def _product_shape(x: Shape, y: Shape) -> Shape:
    if len(x) < 2 or len(y) < 2 or x[-1] != y[-2]:
        raise TileTypeError(f"cannot multiply matrices of the shapes {x} and {y}")
    return (*common_shape(x[:-2], y[:-2]), x[-2], y[-1])


def _accumulators(dtype: dt.DType) -> tuple[dt.DType, ...]:
    if dtype not in _ACCUMULATORS:
        raise TileTypeError(f"matrix products are not defined for {dtype}; use astype()")
    return _ACCUMULATORS[dtype]
