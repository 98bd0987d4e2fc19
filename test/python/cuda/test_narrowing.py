"""Arithmetic that the compiler does in 32 bits gives what 64 bits would."""

import ast
import random
import runpy

import numpy as np
import pytest

from smalti import cuda

EDGES = [0, 1, 2, 7, 31, 32, 2**15, 2**16, 2**30, 2**31 - 1, 2**31, 2**32 - 1, 2**32]
INPUTS = [np.int32, np.uint32, np.uint16, np.int64]
NAMES = "abcd"


class Program:
    """Random statements on int64 variables whose values lie near the limits."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.loops = 0

    def constant(self):
        return str(self.rng.choice(EDGES) * self.rng.choice([1, 1, 1, -1]))

    def atom(self):
        return self.rng.choice([*NAMES, *NAMES, f"({self.constant()})"])

    def expression(self, depth=2):
        if depth == 0:
            return self.rng.choice(NAMES)
        x, y = self.expression(depth - 1), self.atom()
        count = self.rng.choice([0, 1, 15, 31, 32, 33])
        forms = [f"({x} {op} {y})" for op in ("+", "+", "-", "*", "//", "%", *"&|^")]
        forms += [f"({x} << {count})", f"({x} >> {count})", f"({y} - {x})"]
        forms += [f"min({x}, {y})", f"max({x}, {y})", f"int(float({x} % 2**33))"]
        return self.rng.choice([*forms, f"({x} if {self.condition(0)} else {y})"])

    def condition(self, depth=1):
        name, low, high = self.rng.choice(NAMES), self.atom(), self.atom()
        op = self.rng.choice(["<", "<=", ">", ">=", "==", "!="])
        forms = [
            f"{name} {op} {low}",
            f"{low} <= {name} < {high}",
            f"0 <= {name} < {high}",
        ]
        if depth:
            x, y = self.condition(0), self.condition(0)
            forms += [
                f"({x}) and ({y})",
                f"({x}) or ({y})",
                f"not ({x})",
                f"({x}) & ({y})",
            ]
        return self.rng.choice(forms)

    def statement(self, depth):
        name, kind = self.rng.choice(NAMES), self.rng.randrange(5 if depth else 2)
        if kind == 0:
            return [f"{name} = {self.expression(self.rng.choice([1, 2]))}"]
        if kind == 1:
            return [f"digest = digest * 31 + {self.expression()}"]
        if kind < 4:
            return [
                f"if {self.condition()}:",
                *self.block(depth),
                "else:",
                *self.block(depth),
            ]
        self.loops += 1
        steps, step = (
            f"steps{self.loops}",
            self.rng.choice([1, -1, 2**30, "c % 2**31 + 1"]),
        )
        start, stop = (f"({self.atom()} >> {self.rng.choice([0, 1])})" for _ in "12")
        return [
            f"{steps} = 0",
            f"for i in range({start}, min({stop}, 2**40), {step}):",
            f"    {name} = i",
            *self.block(depth),
            f"    {steps} += 1",
            f"    if {steps} == 4: break",
        ]

    def block(self, depth, count=2):
        return [f"    {x}" for _ in range(count) for x in self.statement(depth - 1)]

    def source(self):
        lines = ["def f(a, b, c, d):", "    digest = 0", *self.block(4, 8)]
        return "\n".join([*lines, "    return digest, a, b, c, d\n"])


def as_int64(name, x, y):
    if name in ("FloorDiv", "Mod") and (y == 0 or (x, y) == (-(2**63), -1)):
        return 0
    method = {"Mult": "mul", "BitAnd": "and", "BitOr": "or", "BitXor": "xor"}.get(
        name, name
    )
    result = getattr(x, f"__{method.lower()}__")(y)
    return (result + 2**63) % 2**64 - 2**63


class Wrapping(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        arguments = [ast.Constant(type(node.op).__name__), node.left, node.right]
        return ast.Call(ast.Name("as_int64", ast.Load()), arguments, [])


def near_edges(rng, dtype, count):
    values = rng.choice(EDGES, count) * rng.choice([1, 1, -1], count)
    return (values + rng.integers(-2, 3, count)).astype(dtype)


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_agree_with_python(seed, tmp_path):
    source = Program(seed).source()
    (tmp_path / "program.py").write_text(source)
    f = cuda.jit(device=True)(runpy.run_path(tmp_path / "program.py")["f"])
    judge = {"as_int64": as_int64}
    exec(ast.unparse(Wrapping().visit(ast.parse(source))), judge)

    @cuda.jit
    def kernel(a, b, c, d, out):
        i = cuda.grid(1)
        results = f(np.int64(a[i]), np.int64(b[i]), np.int64(c[i]), d[i])
        for j in range(5):
            out[i, j] = results[j]

    rng = np.random.default_rng(seed)
    inputs = [near_edges(rng, dtype, 512) for dtype in INPUTS]
    out = np.zeros((512, 5), np.int64)
    kernel[4, 128](*inputs, out)
    expected = [judge["f"](*map(int, row)) for row in zip(*inputs, strict=True)]
    np.testing.assert_array_equal(out, expected)


def test_products_of_small_indices_are_large():
    @cuda.jit
    def kernel(n, out):
        i = cuda.grid(1)
        if i < out.shape[0]:
            out[i, 0] = i * n
            out[i, 1] = (n - i) * (n - i) // 3
            out[i, 2] = cuda.threadIdx.x * n + n

    n, i = 2**31 - 1, np.arange(100)
    out = np.zeros((100, 3), np.int64)
    kernel[1, 128](n, out)
    np.testing.assert_array_equal(out.T, [i * n, (n - i) ** 2 // 3, i * n + n])


@pytest.mark.parametrize("step", [1, 3, 2**29, 2**30 + 1, 2**31 - 1])
def test_a_strided_loop_stops_at_the_edge_of_32_bits(step):
    @cuda.jit
    def kernel(start, stop, step, weights, out):
        total = 0
        for i in range(start, stop, max(step, 1)):
            total += weights[i & 3] * i
        out[0] = total

    stop, weights, out = 2**31 - 1, np.array([1, 2, 3, 4]), np.zeros(1, np.int64)
    for steps in range(10):
        start = max(stop - steps * step, 0)
        kernel[1, 1](start, stop, step, weights, out)
        assert out[0] == sum(weights[i & 3] * i for i in range(start, stop, step))


@cuda.jit
def _touch(x, where, out):
    for k in range(where.size):
        x[where[k]] = k + 1
    for k in range(where.size):
        out[k] = x[where[k] % x.size] + 10 * x[:: 2**30][k % 3]


def test_an_array_of_more_than_2_to_the_31_elements():
    # Only the pages that are touched take memory on the emulator.
    x = cuda.device_array(2**31 + 16, np.uint8)
    where, out = np.array([0, 2**30, 2**31, -1, 2**31 - 1, 5 - x.size]), np.zeros(6, int)
    _touch[1, 1](x, where, out)
    np.testing.assert_array_equal(out, [11, 22, 33, 14, 25, 36])
    assert [x[at] for at in (2**31, 2**31 + 15, 5)] == [3, 4, 6]


def test_rows_that_are_more_than_2_to_the_32_bytes_apart():
    @cuda.jit
    def kernel(x):
        i = cuda.grid(1)
        x[i, -1] = i + 1

    x = cuda.device_array((3, 2**29), np.int32)
    kernel[1, 3](x)
    assert [x[i, 2**29 - 1] for i in range(3)] == [1, 2, 3]


@pytest.mark.gpu
@pytest.mark.parametrize("blocks", [2**21 - 1, 2**21, 2**22 + 1])
def test_grids_up_to_and_past_2_to_the_32_threads(blocks):
    @cuda.jit
    def kernel(counts, last):
        i = cuda.grid(1)
        if i < counts.size:
            cuda.atomic.add(counts, i, 1)
        if i == cuda.gridsize(1) - 1:
            last[0], last[1] = i, cuda.blockIdx.x * 4096

    counts, last = np.zeros(2000, np.int32), np.zeros(2, np.int64)
    kernel[blocks, 1024](counts, last)
    np.testing.assert_array_equal(counts, 1)
    np.testing.assert_array_equal(last, [blocks * 1024 - 1, (blocks - 1) * 4096])
