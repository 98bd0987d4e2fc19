"""Random tiles of a wanted shape and dtype.

Integers take any value and wrap. Floats are whole numbers from -8 to 8 between
statements, so that no order of a sum and no fused product changes a result.
"""

import math
from typing import NamedTuple

from random_programs.writer import Writer

INTEGERS = [f"{sign}int{bits}" for sign in ("", "", "u") for bits in (8, 16, 32, 32, 64)]
FLOATS = ["float16", "bfloat16", "float32", "float32", "float32", "float64"]
_EXTENTS = (1, 2, 4, 8, 16, 16, 32, 32, 64, 64, 128, 256, 48, 80, 96)
# Ops that pass a whole tile through shared memory get no more elements than this.
_SMALL = 2048


class Array(NamedTuple):
    name: str
    shape: tuple
    dtype: str
    layout: str
    # Floats, and the elements of an integer array that has a bound, lie within it.
    bound: int | None


class Tile(NamedTuple):
    name: str
    shape: tuple
    dtype: str


def is_extent(size):
    return size & (size - 1) == 0 or size % 16 == 0


def with_extent(shape, axis, extent):
    return (*shape[:axis], extent, *shape[axis + 1 :])


def listed(items):
    return f"({', '.join(map(str, items))},)"


class Expressions(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.extents = self.random.sample(_EXTENTS, 4)
        self.dtypes = [self.pick(*INTEGERS), self.pick(*INTEGERS), self.pick(*FLOATS)]
        self.most = self.pick(256, 1024, 2048, 4096, 8192)
        self.arrays, self.tiles, self.counters = [], [], []
        self.table = self.array((40,), "int32", "C", bound=3)

    def array(self, shape, dtype, layout=None, bound=None):
        layout = layout or self.pick("C", "C", "C", "F", "padded", "strided", "shifted")
        self.arrays.append(Array(self.fresh("a"), shape, dtype, layout, bound))
        return self.arrays[-1].name

    def shape(self):
        while True:
            rank = self.pick(1, 2, 2, 2, 3)
            shape = tuple(self.pick(*self.extents) for _ in range(rank))
            if math.prod(shape) <= self.most:
                return shape

    def scalar(self):
        """A small int32, the same for all of a block."""
        known = self.pick("i", "j", *self.counters, *self.counters)
        looked_up = f"ct.load({self.table}, ({known},), ())"
        return self.pick(known, known, known, "0", "1", f"{known} - 1", looked_up)

    def positions(self, shape, axis):
        along = with_extent((1,) * len(shape), axis, shape[axis])
        return f"ct.arange({shape[axis]}, dtype=ct.int32).reshape({along})"

    def name(self, text, shape, dtype):
        self.tiles.append(Tile(self.fresh("t"), shape, dtype))
        self.line(f"{self.tiles[-1].name} = {text}")
        return self.tiles[-1].name

    def convert(self, text, source, target):
        if source == target:
            return text
        if (source in FLOATS) != (target in FLOATS):
            text = f"ct.abs({text})" if source in FLOATS else f"({text} % 7)"
        return f"{text}.astype(ct.{target})"

    def tile(self, shape, dtype, depth):
        """A variable, and before it the lines that compute it."""
        alike = [each for each in self.tiles if each.shape == shape]
        if alike and self.chance(0.8 if depth <= 0 else 0.15):
            name, _, source = self.pick(*alike)
            return self.convert(name, source, dtype)
        rules = [self.loaded, self.loaded, self.gathered, self.counted]
        if depth > 0:
            rules = [self.combined] * 4 + [self.chosen, self.cast, self.reinterpreted]
            rules += [self.permuted, self.reshaped, self.spread, self.reduced] * 2
            rules += [self.scanned, self.ordered, self.part, self.joined, self.multiplied]
        while (text := self.pick(*rules)(shape, dtype, depth - 1)) is None:
            pass
        return self.name(text, shape, dtype)

    def source_array(self, shape, dtype):
        ragged = self.pick((0,), (0, 16), (0, 1, 3))
        extents = [each * self.pick(1, 2, 3) + self.pick(*ragged) for each in shape]
        return self.array(tuple(extents), dtype)

    def loaded(self, shape, dtype, _):
        order = tuple(self.random.sample(range(len(shape)), len(shape)))
        options = self.pick("", "", ", latency=2", ", allow_tma=False")
        stored = shape
        if self.chance(0.25):
            stored = tuple(shape[order.index(axis)] for axis in range(len(shape)))
            options += f", order={order}"
        index = listed(self.pick("0", self.scalar()) for _ in shape)
        return f"ct.load({self.source_array(stored, dtype)}, {index}, {shape}{options})"

    def gathered(self, shape, dtype, _):
        def index(axis):
            at = self.positions(shape, axis)
            looked_up = f"ct.gather({self.table}, ({at} % 40,)) * 5"
            shifted = f"{at} + ({self.scalar()}) * {self.pick(1, 3, 16)}"
            return self.pick(
                at, shifted, shifted, f"{at} * 2 - 1", f"{at} // 2", looked_up
            )

        mask = f", mask={self.positions(shape, len(shape) - 1)} < n * {self.pick(3, 8)}"
        options = self.pick("", ", padding_value=3") + self.pick("", mask)
        indices = listed(map(index, range(len(shape))))
        return f"ct.gather({self.source_array(shape, dtype)}, {indices}{options})"

    def counted(self, shape, dtype, _):
        at = self.positions(shape, self.random.randrange(len(shape)))
        spread = f"ct.broadcast_to({at} + ({self.scalar()}), {shape})"
        filled = f"ct.full({shape}, {self.pick(0, 1, 5)}, ct.{dtype})"
        return self.pick(self.convert(spread, "int32", dtype), filled)

    def combined(self, shape, dtype, depth):
        narrower = tuple(self.pick(each, each, each, 1) for each in shape)
        x, y = self.tile(shape, dtype, depth), self.tile(narrower, dtype, depth - 1)
        forms = [f"ct.minimum({x}, {y})", f"ct.maximum({y}, {x})"]
        if dtype in FLOATS:
            forms += [f"({x} * {y} + {x}) % 7", f"ct.minimum(ct.abs({x} - {y}), 8)"]
            forms += [f"ct.floor(ct.sqrt(ct.abs({x} * {y})) + 0.0625) % 7"] * (
                dtype == "float32"
            )
            return self.pick(*forms, f"ct.floor({x} * 0.5 + {y} * 0.25)", f"{x} // 2")
        forms += [f"{x} {symbol} {y}" for symbol in "++-*^&|"]
        if math.prod(shape) <= _SMALL:
            forms.append(f"odd_part({x}.astype(ct.int32)).astype(ct.{dtype})")
        forms += [f"{x} {symbol} (({y} & 7) + 1)" for symbol in ("//", "%", "<<", ">>")]
        return self.pick(*forms, f"{x} * 3 + {y} // 5", f"~{x}")

    def chosen(self, shape, dtype, depth):
        x, y = self.tile(shape, dtype, depth), self.tile(shape, dtype, 0)
        first, last = self.positions(shape, 0), self.positions(shape, len(shape) - 1)
        test = self.pick(
            f"{self.tile(shape, self.pick(*self.dtypes), 0)} > 2",
            f"{first} + ({self.scalar()}) * 24 {self.pick('>=', '<', '==')} {last}",
        )
        return f"ct.where({test}, {x}, {y})"

    def cast(self, shape, dtype, depth):
        source = self.pick(*self.dtypes, self.pick(*INTEGERS, *FLOATS))
        text = self.tile(shape, source, depth)
        if source in FLOATS and self.chance(0.4):
            narrow = self.pick("float8_e4m3fn", "float8_e5m2", "tfloat32")
            if self.chance(0.3):
                text, narrow = f"({text} % 5)", "float4_e2m1fn"
            text = f"{text}.astype(ct.{narrow}).astype(ct.{source})"
        return self.convert(text, source, dtype)

    def reinterpreted(self, shape, dtype, depth):
        if dtype in FLOATS or math.prod(shape) > _SMALL:
            return None
        bits = int(dtype.lstrip("uint"))
        if self.chance(0.3):
            return f"ct.bitcast({self.tile(shape, f'uint{bits}', depth)}, ct.{dtype})"
        wider = with_extent(shape, len(shape) - 1, shape[-1] * bits // 8)
        packed = f"ct.pack_to_bytes({self.tile(wider, 'int8', depth)})"
        return f"ct.unpack_from_bytes({packed}, ct.{dtype}).reshape({shape})"

    def permuted(self, shape, dtype, depth):
        order = tuple(self.random.sample(range(len(shape)), len(shape)))
        source = tuple(shape[order.index(axis)] for axis in range(len(shape)))
        return f"ct.permute({self.tile(source, dtype, depth)}, {order})"

    def reshaped(self, shape, dtype, depth):
        size, first = math.prod(shape), self.pick(*_EXTENTS)
        if size % first or not is_extent(size // first):
            return None
        return f"{self.tile((first, size // first), dtype, depth)}.reshape({shape})"

    def spread(self, shape, dtype, depth):
        source = with_extent(shape, self.random.randrange(len(shape)), 1)
        return f"ct.broadcast_to({self.tile(source, dtype, depth)}, {shape})"

    def summed(self, form, shape, dtype, depth):
        """A sum, in float32 if it is of floats."""
        if dtype not in FLOATS:
            return form.format(self.tile(shape, dtype, depth))
        total = form.format(self.tile(shape, "float32", depth))
        return self.convert(f"({total} % 7)", "float32", dtype)

    def reduced(self, shape, dtype, depth):
        extent, keeps = self.pick(*self.extents), 1 in shape
        axis = shape.index(1) if keeps else self.random.randint(0, len(shape))
        source = (*shape[:axis], extent, *shape[axis + keeps :])
        if math.prod(source) > 2 * self.most:
            return None
        function = self.pick("sum", "sum", "min", "max", "argmin", "argmax")
        form = f"ct.{function}({{}}, {axis}, keepdims={keeps})"
        if function == "sum":
            return self.summed(form, source, dtype, depth)
        text = form.format(self.tile(source, dtype, depth))
        return self.convert(text, "int32", dtype) if "arg" in function else text

    def scanned(self, shape, dtype, depth):
        axis = self.random.randrange(len(shape))
        if dtype.startswith("u") and self.chance(0.5):
            return f"ct.scan({self.tile(shape, dtype, depth)}, {axis}, ct.maximum, 0)"
        form = f"ct.cumsum({{}}, {axis}, reverse={self.chance(0.5)})"
        return self.summed(form, shape, dtype, depth)

    def ordered(self, shape, dtype, depth):
        axis, kind = self.random.randrange(len(shape)), self.pick("roll", "sort", "topk")
        if math.prod(shape) > _SMALL // (1 if kind == "roll" else 2):
            return None
        if kind == "roll":
            shift = self.pick(self.random.randint(-99, 99), f"({self.scalar()}) * 7")
            return f"ct.roll({self.tile(shape, dtype, depth)}, {shift}, {axis})"
        if kind == "sort":
            x = self.tile(shape, dtype, depth)
            return f"ct.sort({x}, {axis}, descending={self.chance(0.5)})"
        # The two zeros of floats tie only in NumPy.
        keys = "int16" if dtype in FLOATS else dtype
        x = self.tile(with_extent(shape, axis, shape[axis] * 2), keys, depth)
        item = self.pick(0, 1)
        text = f"ct.topk({x}, {shape[axis]}, {axis})[{item}]"
        return self.convert(text, "int32" if item else keys, dtype)

    def place(self, whole, part):
        counts = (each // size for each, size in zip(whole, part, strict=True))
        return listed(f"({self.scalar()}) % {count}" for count in counts)

    def part(self, shape, dtype, depth):
        whole = tuple(each * self.pick(1, 2, 3, 4) for each in shape)
        if math.prod(whole) > 2 * self.most or not all(map(is_extent, whole)):
            return None
        x = self.tile(whole, dtype, depth)
        return f"ct.extract({x}, {self.place(whole, shape)}, {shape})"

    def joined(self, shape, dtype, depth):
        axis = self.random.randrange(len(shape))
        half = with_extent(shape, axis, shape[axis] // 2)
        if shape[axis] == 1 or not is_extent(half[axis]):
            return None
        x = self.tile(half, dtype, depth)
        if self.chance(0.5):
            return f"ct.cat(({x}, {self.tile(half, dtype, 0)}), {axis})"
        return f"ct.insert({self.tile(shape, dtype, 0)}, {self.place(shape, half)}, {x})"

    def multiplied(self, shape, dtype, depth):
        if len(shape) not in (2, 3):
            return None
        inner = self.pick(*self.extents, 16, 32)
        left, right = (*shape[:-1], inner), (*shape[:-2], inner, shape[-1])
        if max(map(math.prod, (left, right))) > min(self.most, 2 * _SMALL):
            return None
        factor = self.pick("float16", "bfloat16", "float32", "int8", "float64")
        total = {"int8": "int32", "float64": "float64"}.get(factor, "float32")
        x, y = self.tile(left, factor, depth), self.tile(right, factor, depth - 1)
        product = f"(ct.mma({x}, {y}, {self.tile(shape, total, 0)}) % 7)"
        return self.convert(product, total, dtype)
