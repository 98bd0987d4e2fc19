"""Random expressions of the thread language whose values are defined on any input.

An expression is asked for by kind, not by type, so that the judge alone knows Numba's
rules. The first leaf of each is a run-time value: a branch on constants is typed
otherwise than in Numba. No inexact product feeds a sum, since the two might fuse.
"""

from random_programs.writer import Writer

SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
FLOATS = ("float32", "float64")
LIMITS = [2**bits for bits in (7, 8, 15, 16, 30, 31, 31, 31, 32, 32, 33, 62, 63)]
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=", "<", ">")


class Expressions(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        # What can be read, by kind. A "mixed" one may be bool, signed or unsigned.
        self.names = {"signed": [], "unsigned": [], "mixed": [], "float": []}
        self.inputs = []
        # Arrays of signed integers, with one axis, that are never empty.
        self.rows = []
        self.functions = []

    def small(self):
        return self.pick(1, 2, 3, 4, 5, 7, 8, 16, 31, -1, -2, -3, -8)

    def literal(self):
        if self.chance(0.45):
            return str(self.pick(0, self.small(), self.small()))
        value = self.pick(1, 1, -1) * self.pick(*LIMITS) + self.pick(-2, -1, -1, 0, 0, 1)
        return str(max(min(value, 2**63 - 1), 1 - 2**63))

    def leaf(self):
        names = self.names["signed"]
        return self.pick(*(self.inputs if self.chance(0.3) else names + names[-2:]))

    def operand(self, depth):
        """An integer of any type, or a literal."""
        return self.either(
            (5, self.literal),
            (4, lambda: self.signed(depth)),
            (2, lambda: self.unsigned(depth)),
            (1, lambda: self.pick(*self.names["mixed"])),
        )

    def count(self, depth):
        if self.chance(0.6):
            return self.pick(0, 1, 2, 7, 15, 16, 24, 30, 31, 32, 33, 63)
        return f"({self.signed(depth)} & {self.pick(3, 31, 63)})"

    def index(self, extent, depth=0):
        """An index from either end."""
        x = self.signed(depth)
        return self.pick(
            f"{x} % {extent}",
            f"{x} % -{extent}",
            f"{x} % {extent} - {extent}",
            f"~({x} % {extent})",
            f"np.{self.pick(*SIGNED)}({x} % (2 * {extent}) - {extent})",
            f"np.{self.pick(*UNSIGNED)}({x} % {extent})",
            self.pick("0", "-1"),
        )

    def element(self, depth=0):
        row = self.pick(*self.rows)
        return f"{row}[{self.index(f'len({row})', depth)}]"

    def shallower(self, kind, depth):
        return lambda: kind(self.random.randint(0, depth - 1))

    def signed(self, depth):
        if depth <= 0:
            return self.leaf()
        pick, d, x = self.pick, depth - 1, self.shallower(self.signed, depth)

        def of_float():
            f, kind = pick(*self.names["float"]), pick("np.int32", "np.int64", "int")
            return f"({kind}({f}) if abs({f}) < 2e9 else {x()})"

        def widened():
            return f"np.{pick(*UNSIGNED[:3])}({x()})"

        return self.either(
            (10, lambda: f"({x()} {pick(*'++--*')} {self.operand(d)})"),
            (2, lambda: f"({self.literal()} {pick('-', '//', '%')} {x()})"),
            (4, lambda: f"({x()} {pick(*'&&|^')} {self.operand(d)})"),
            (5, lambda: f"({x()} {pick('//', '%')} {self.operand(d)})"),
            (4, lambda: f"({x()} {pick('<<', '>>')} {self.count(d)})"),
            (1, lambda: f"({x()} ** {pick(2, 3, f'({x()} & 3)')})"),
            (4, lambda: f"np.{pick(*SIGNED, 'int32')}({x()})"),
            (2, lambda: f"np.{pick(*SIGNED)}({self.unsigned(d)})"),
            (3, lambda: f"({widened()} {pick(*'+-*')} {pick(x(), self.literal())})"),
            (2, lambda: f"{pick('-', '~', 'abs')}({x()})"),
            (3, lambda: f"{pick('min', 'max')}({x()}, {pick(x(), self.literal())})"),
            (2, lambda: f"({x()} if {self.condition(d)} else {self.literal()})"),
            (1, lambda: f"({x()} {pick('and', 'or')} {x()})"),
            (1, lambda: f"({x()} + ({self.condition(d)}))"),
            (1, lambda: f"divmod(np.int64({x()}), {self.small()})[{pick(0, 1)}]"),
            (1, lambda: f"({x()} + 1, {x()} - 1, {x()} * 2)[{self.index(3)}]"),
            (1, of_float),
            (3 * bool(self.rows), lambda: self.element(d)),
            (2 * bool(self.functions), lambda: f"{self.call(d)}[{pick(0, -1)}]"),
        )

    def call(self, depth):
        first, second = (f"np.int64({self.signed(depth)})" for _ in range(2))
        return f"{self.pick(*self.functions)}({first}, np.int32({second}))"

    def unsigned(self, depth):
        if depth <= 0:
            return self.pick(*self.names["unsigned"])
        pick, d, x = self.pick, depth - 1, self.shallower(self.unsigned, depth)

        def y():
            return pick(x(), f"np.{pick(*UNSIGNED[2:])}({self.literal()})")

        return self.either(
            (6, lambda: f"({x()} {pick(*'+-*&|^%', '//')} {y()})"),
            (2, lambda: f"({x()} {pick('<<', '>>')} {self.count(d)})"),
            (5, lambda: f"np.{pick(*UNSIGNED)}({self.signed(d)})"),
            (1, lambda: f"{pick('-', '~')}({x()})"),
            (1, lambda: f"{pick('min', 'max')}({x()}, {y()})"),
        )

    def real(self, depth):
        if depth <= 0:
            return self.pick(*self.names["float"])
        pick, d, x = self.pick, depth - 1, self.shallower(self.real, depth)

        def whole():
            return pick(self.signed, self.unsigned)(d)

        return self.either(
            (4, lambda: f"({x()} {pick(*'+-/')} {pick(x(), whole(), 0.1)})"),
            (2, lambda: f"abs({x()} * {pick(x(), whole(), 0.3)})"),
            (4, lambda: f"np.{pick(*FLOATS)}({pick(x(), whole(), whole())})"),
            (1, lambda: f"({whole()} / {self.operand(d)})"),
            (1, lambda: f"({x()} {pick('//', '%')} {pick(3, -2.5, 'np.float32(7)')})"),
            (1, lambda: f"{pick('-', 'abs')}({x()})"),
            (1, lambda: f"math.sqrt(abs({x()}))"),
            (1, lambda: f"({x()} if {self.condition(d)} else {x()})"),
        )

    def condition(self, depth):
        pick, d = self.pick, max(depth - 1, 0)
        test = pick(*COMPARISONS)

        def c():
            return self.condition(d)

        return self.either(
            (8, lambda: f"{self.leaf()} {test} {self.operand(d)}"),
            (3, lambda: f"{self.signed(depth)} {test} {self.operand(d)}"),
            (2, lambda: f"{self.unsigned(depth)} {test} {self.operand(0)}"),
            (1, lambda: f"{self.real(d)} {test} {pick(self.real(d), self.operand(0))}"),
            (2, lambda: f"{self.literal()} <= {self.leaf()} < {self.operand(d)}"),
            (2, lambda: f"{self.signed(d)} & {pick(1, 2, 3)} != 0"),
            (3 * (depth > 0), lambda: f"({c()}) {pick('and', 'or', '&', '|')} ({c()})"),
            (1 * (depth > 0), lambda: f"not ({c()})"),
        )
