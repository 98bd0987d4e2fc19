"""Random tile kernels. A block writes only its own part of an array, but for atomics.

Two seeds of three give any ops in any order. The third gives loops of large products,
which is what pipelines, persistent blocks and rotated loops are made for.
"""

import contextlib
import math

from random_programs.tile_expressions import FLOATS, Expressions, listed, with_extent

_HINTS = {"occupancy": (1, 2, 4), "num_ctas": (1, 2, 2, 4), "num_worker_warps": (4, 8)}


def plan(seed):
    """A finished program, with its `arrays`, `grid`, `hints` and `source()`."""
    program = _Products(seed) if seed % 3 == 2 else _Mixture(seed)
    with program.under(""):
        program.line("i, j = ct.bid(0), ct.bid(1)")
        program.line("me = i * ct.num_blocks(1) + j")
        program.body()
    names = ", ".join(each.name for each in program.arrays)
    program.lines[0] = f"def kernel({names}, n):"
    return program


class _Program(Expressions):
    def __init__(self, seed):
        super().__init__(seed)
        self.grid = self.pick((1, 1), (3, 1), (2, 2), (3, 2))
        self.hints = {k: self.pick(*v) for k, v in _HINTS.items() if self.chance(0.2)}

    @contextlib.contextmanager
    def scope(self, header, *counters):
        tiles, outer = [*self.tiles], self.counters
        self.counters = [*outer, *counters]
        with self.under(header):
            yield
        self.tiles, self.counters = tiles, outer

    def block(self):
        for _ in range(self.pick(1, 1, 2)):
            self.statement()
        self.update()

    def test(self):
        return f"({self.scalar()} + n) % {self.pick(2, 3)} == 0"

    def branch(self):
        with self.scope(f"if {self.test()}:"):
            self.block()
        if self.chance(0.5):
            with self.scope("else:"):
                self.update()

    def loop(self):
        counter = self.fresh("k")
        stop = self.pick("3", "n", "n", "i + 1", "j", self.scalar())
        if self.chance(0.15):
            self.line(f"{counter} = i - i")
            with self.scope(f"while {counter} < {stop}:", counter):
                self.block()
                self.line(f"{counter} += 1")
            return
        bounds = self.pick(stop, stop, stop, f"{stop}, 0, -1", f"j, {stop} + 2, 2")
        with self.scope(f"for {counter} in range({bounds}):", counter):
            if self.chance(0.15):
                self.line(f"if {self.test()}: {self.pick('break', 'continue')}")
            self.block()

    def output(self, shape, dtype):
        """An array with a tile for each block, and this block's index."""
        whole = with_extent(shape, 0, shape[0] * self.grid[0] * self.grid[1])
        cut = self.pick(0, 0, 1, 8)
        array = self.array(tuple(max(each - cut, 1) for each in whole), dtype)
        return array, listed(with_extent((0,) * len(shape), 0, "me"))

    def store(self, text, shape, dtype):
        array, index = self.output(shape, dtype)
        self.line(f"ct.store({array}, {index}, {text})")
        return array, index


class _Mixture(_Program):
    def body(self):
        self.carried = []
        if self.chance(0.04):
            self.spread_over_cluster()
            return
        for _ in range(self.pick(1, 2, 3)):
            shape, dtype = self.shape(), self.pick(*self.dtypes)
            self.name(self.tile(shape, dtype, 1), shape, dtype)
            self.carried.append(self.tiles[-1])
        for _ in range(self.pick(2, 3)):
            self.statement()
        for each in self.carried:
            self.store(*each)

    def statement(self):
        nests = 3 - self.depth
        self.either(
            (4, self.update),
            (nests, self.branch),
            (1.5 * nests, self.loop),
            (1, self.write_and_read),
            (0.5, self.atomic),
            (0.7, self.passes),
            (0.3, self.debug),
        )

    def spread_over_cluster(self):
        shape = self.pick((32768,), (2, 16384), (256, 128), (1, 65536))
        self.grid, dtype = (2, 1), self.pick("int32", "float32", "int16")
        axis = self.random.randrange(len(shape))
        x = self.name(self.loaded(shape, dtype, 0), shape, dtype)
        total = f"ct.{self.pick('sum', 'max')}({x}, {axis}, keepdims=True)"
        self.store(f"{x} - {total}", shape, dtype)

    def passes(self):
        """Two loops over the tiles of a row, as in a normalization."""
        name, shape, dtype = self.pick(*self.carried)
        array, last = self.source_array(shape, dtype), len(shape) - 1
        for symbol in "+-":
            counter = self.fresh("k")
            steps = f"range(ct.num_tiles({array}, {last}, {shape}))"
            with self.scope(f"for {counter} in {steps}:", counter):
                index = listed(with_extent((0,) * len(shape), last, counter))
                x = f"ct.load({array}, {index}, {shape})"
                top = f"ct.max({name}, {last}, keepdims=True)"
                self.line(f"{name} = ({top} * 3 {symbol} {x}) % 7")

    def debug(self):
        name, shape, _ = self.pick(*self.carried)
        self.line(f"ct.assert_({name} % 7 < 7)")
        if math.prod(shape) <= 256:
            self.line(f"if n > 99: ct.print({name})")

    def update(self):
        name, shape, dtype = self.pick(*self.carried)
        value = self.tile(shape, dtype, self.pick(1, 2, 3))
        self.line(f"{name} = ({name} + {value}){' % 7' * (dtype in FLOATS)}")

    def write_and_read(self):
        """Other threads of the block read what one has written."""
        name, shape, dtype = self.pick(*self.carried)
        array, index = self.store(self.tile(shape, dtype, 1), shape, dtype)
        axes = range(len(shape))
        back = [f"{shape[axis] - 1} - {self.positions(shape, axis)}" for axis in axes]
        back = listed(with_extent(back, 0, f"me * {shape[0]} + {back[0]}"))
        if self.chance(0.5):
            self.line(f"{name} = ct.gather({array}, {back})")
        else:
            self.line(f"ct.scatter({array}, {back}, {name}, mask={name} > 1)")
            self.line(f"{name} = ct.load({array}, {index}, {shape})")

    def atomic(self):
        shape, function = self.pick(*self.carried).shape, self.pick("add", "max", "xor")
        dtype = self.pick("int32", "int64")
        at = f"ct.broadcast_to({self.positions(shape, 0)} % 11 - 1, {shape})"
        totals, value = self.array((9,), dtype), self.tile(shape, dtype, 1)
        self.line(f"ct.atomic_{function}({totals}, ({at},), {value})")


class _Products(_Program):
    def body(self):
        pick = self.pick
        m, n = pick(64, 64, 128, 128, 192, 16, 32, 8, 48), pick(64, 64, 32, 16, 96, 48, 8)
        self.sizes = m, n, pick(64, 64, 32, 16, 48), pick(64, 32, 16)
        self.stored = pick("float16", "float16", "bfloat16")
        self.factor = pick(*[self.stored] * 5, "tfloat32", "float8_e4m3fn")
        shapes = [(400, 336), pick((304, 272), (304, 272), (300, 271))]
        self.is_regular = self.chance(0.4)
        if self.is_regular and self.chance(0.3):  # More blocks than a GPU holds at once.
            self.grid, shapes = pick((18, 8), (35, 5)), [(1200, 528), (328, 528)]
        self.matrices = [self.array(x, self.stored, pick(*"CCCF"), 1) for x in shapes]
        sums = {"u": (m, n), "v": (m, self.sizes[3]), "top": (m, 1)}
        for name, shape in sums.items():
            self.line(f"{name} = ct.zeros({shape}, ct.float32)")
        for _ in range(pick(1, 1, 2)):
            if self.is_regular:
                self.regular_loop()
            else:
                self.either((7, self.loop), (3, self.statement))
        self.store("u", sums["u"], "float32")
        self.store("v + top", sums["v"], "float32")

    def statement(self):
        nests = 3 - self.depth
        self.either(
            (3, self.update), (nests * 0.5, self.branch), (nests * 0.5, self.loop)
        )

    def regular_loop(self):
        """The loop of a matmul or of attention, whose blocks share rows and columns."""
        counter = self.fresh("k")
        stop = self.pick("n", "n + 1", "4", "j + 1", "i % 4")
        with self.scope(f"for {counter} in range({stop}):", counter):
            self.pick(self.product, self.chain)()

    def operand(self, shape):
        if self.is_regular:
            is_left, step = shape == self.sizes[::2], self.counters[-1]
            index = f"i, {self.pick(step, step, 0)}" if is_left else f"{step}, j"
            text = f"ct.load({self.matrices[not is_left]}, ({index}), {shape})"
            return self.name(f"{text}.astype(ct.{self.factor})", shape, self.factor)
        alike = [each.name for each in self.tiles if each.shape == shape]
        if alike and self.chance(0.35):
            return self.pick(*alike)
        matrix, (row, column) = self.pick(*self.matrices), (self.scalar(), self.scalar())
        options = self.pick(*[""] * 5, ", latency=1", ", latency=9", ", allow_tma=False")
        load = f"ct.load({matrix}, ({row}, {column}), {{}}{options})"
        rows = f"ct.gather({self.table}, ({self.positions(shape, 0)} % 40,)) * 7 + 21"
        columns = f"{self.positions(shape, 1)} + ({column}) * {shape[1]}"
        text = self.pick(
            *[load.format(shape)] * 6,
            f"ct.permute({load.format(shape[::-1])}, (1, 0))",
            load.format(f"{shape}, order=(1, 0)"),
            f"ct.gather({matrix}, ({rows}, {columns}))",
            f"({load.format(shape)} * 2)",
        )
        return self.name(f"{text}.astype(ct.{self.factor})", shape, self.factor)

    def update(self):
        self.either((4, self.product), (4, self.chain), (1, self.add), (1, self.save))

    def product(self):
        m, n, k, _ = self.sizes
        self.line(f"u = ct.mma({self.operand((m, k))}, {self.operand((k, n))}, u)")

    def chain(self):
        """Two products with a mask and a reduction between them, as in attention."""
        m, n, k, d = self.sizes
        x, y, s = self.operand((m, k)), self.operand((k, n)), self.fresh("s")
        self.line(f"{s} = ct.mma({x}, {y}, ct.zeros({m, n}, ct.float32))")
        if self.chance(0.5):
            rows, columns = (self.positions((m, n), axis) for axis in (0, 1))
            test = (
                f"{rows} + ({self.scalar()}) * 40 >= {columns} + ({self.scalar()}) * {n}"
            )
            self.line(f"{s} = ct.where({test}, {s}, 0.0)")
        if self.chance(0.5):
            self.line(f"top = ct.maximum(top, ct.max({s}, 1, keepdims=True))")
        if self.chance(0.2):
            self.line(f"{s} = {s} - ct.max({s}, 0, keepdims=True)")
        self.line(f"{s} = ct.minimum(ct.maximum({s}, -2), 2).astype(ct.{self.factor})")
        scaled = self.pick("v", "v", "-v", "v * ct.where(top > 9, 1.0, -1.0)")
        self.line(f"v = ct.mma({s}, {self.operand((n, d))}, {scaled})")

    def add(self):
        m, n = self.sizes[:2]
        shape = self.pick((m, n), (1, n), (m, 1))
        self.line(f"u = u + {self.operand(shape)}.astype(ct.float32)")

    def save(self):
        array, index = self.store("u + 1", self.sizes[:2], "float32")
        if self.chance(0.5):
            self.line(f"u = ct.load({array}, {index}, {self.sizes[:2]})")
