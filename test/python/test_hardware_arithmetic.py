"""Checks a thread's arithmetic and conversions against NumPy, on either device."""

import operator
from fractions import Fraction

import numpy as np
import pytest

from simt_text import DTYPES, load, run, store

FLOATS = ["f16", "bf16", "f32", "f64"]
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-7, 1e-40, 65520.0, 3e38]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def evaluate(expression, element, result, *inputs):
    """Evaluates an op on %x0, %y0 and %z0, with one element for each thread."""
    arrays = dict(zip("xyz", map(np.copy, inputs), strict=False))
    out = np.zeros(len(inputs[0]), DTYPES[result])
    loads = "".join(load(name, element) for name in arrays)
    body = f"{loads} %out0 = {expression}\n{store('out', result)}"
    run(body, blocks=len(out) // 32, out=out, **arrays)
    return out


def sample(element, seed, special=True):
    random = np.random.default_rng(seed)
    values = random.normal(size=256) * 2.0 ** random.integers(-6, 7, 256)
    if special:
        values[random.choice(256, 90, replace=False)] = SPECIAL * 10
    return values.astype(DTYPES[element])


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual.astype(float), expected.astype(float))


@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("addf", np.add),
        ("mulf", np.multiply),
        ("divf", np.divide),
        ("maxnumf", np.fmax),
        ("minimumf", np.minimum),
    ],
)
def test_binary_floats(name, function, element):
    x, y = sample(element, 0), sample(element, 1)
    out = evaluate(f"arith.{name} %x0, %y0 : {element}", element, element, x, y)
    assert_same(out, function(x, y))


@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("exp2", np.exp2),
        ("tanh", np.tanh),
        ("floor", np.floor),
        ("absf", np.abs),
        ("rsqrt", lambda x: 1 / np.sqrt(x)),
    ],
)
def test_math(name, function, element):
    x = sample(element, 0, special=False)
    out = evaluate(f"math.{name} %x0 : {element}", element, element, x)
    expected = function(x.astype(float)).astype(x.dtype).astype(float)
    ulp = {"f16": 2**-10, "bf16": 2**-7, "f32": 2**-23, "f64": 2**-52}[element]
    np.testing.assert_allclose(out.astype(float), expected, rtol=3 * ulp, atol=1e-7)


def test_only_fma_is_fused():
    x = np.full(32, 1 + 2**-12, np.float32)
    z = -(x * x)
    fused = evaluate("math.fma %x0, %y0, %z0 : f32", "f32", "f32", x, x, z)
    assert (fused == 2**-24).all()
    body = f"""{load("x", "f32")} {load("z", "f32")}
        %square = arith.mulf %x0, %x0 : f32
        %out0 = arith.addf %square, %z0 : f32
        {store("out", "f32")}"""
    run(body, x=x, z=z, out=fused)
    assert not fused.any()


@pytest.mark.parametrize(
    ("name", "source", "result"),
    [
        ("truncf", "f32", "f16"),
        ("truncf", "f32", "bf16"),
        ("truncf", "f64", "f16"),
        ("extf", "f16", "f64"),
        ("extf", "bf16", "f32"),
    ],
)
def test_float_conversions(name, source, result):
    x = sample(source, 2)
    out = evaluate(f"arith.{name} %x0 : {source} to {result}", source, result, x)
    assert_same(out, x.astype(DTYPES[result]))


@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize("integer", ["i8", "i32", "i64"])
def test_integer_conversions(integer, element):
    n = np.arange(-128, 128).astype(DTYPES[integer])
    to_float = f"%x0 : {integer} to {element}"
    assert_same(evaluate(f"arith.sitofp {to_float}", integer, element, n), n)
    expected = n.view(f"u{n.itemsize}").astype(float).astype(DTYPES[element])
    assert_same(evaluate(f"arith.uitofp {to_float}", integer, element, n), expected)
    x = (n * 0.75).astype(DTYPES[element])
    out = evaluate(f"arith.fptosi %x0 : {element} to {integer}", element, integer, x)
    assert_same(out, np.trunc(x.astype(float)))


@pytest.mark.parametrize("element", ["i8", "i32", "i64"])
@pytest.mark.parametrize("name", ["divsi", "remsi", "divui", "remui"])
def test_division_survives_every_divisor(name, element):
    x, y = np.resize([[100, 9, 7, 9], [7, 0, 100, -1]], (2, 4)).astype(DTYPES[element])
    x[3] = np.iinfo(x.dtype).min
    expression = f"arith.{name} %x0, %y0 : {element}"
    out = evaluate(expression, element, element, np.tile(x, 8), np.tile(y, 8))
    assert list(out[[0, 2]]) == ([14, 0] if "div" in name else [2, 7])


@pytest.mark.parametrize("element", ["bf16", "f32", "f64"])
@pytest.mark.parametrize("name", ["add", "mul", "div"])
def test_directed_rounding(name, element):
    x, y = (sample(element, seed, special=False) for seed in (3, 4))
    down, up, zero = (
        evaluate(
            f"simt.float_op {name} %x0, %y0 rounding {mode} : {element}",
            *(element, element, x, y),
        )
        for mode in ("down", "up", "zero")
    )
    function = {"add": operator.add, "mul": operator.mul, "div": operator.truediv}[name]
    for row in zip(x, y, down, up, strict=True):
        a, b, low, high = (Fraction(float(value)) for value in row)
        assert low < function(a, b) < high or low == function(a, b) == high
    assert (up <= np.nextafter(down, np.full_like(down, np.inf))).all()
    assert_same(zero, np.where(down < 0, up, down))


def test_flush_to_zero():
    x = np.resize(np.float32([1e-40, -1e-20, 2, 1e30]), 32)
    y = np.resize(np.float32([1e30, 1e-20, 3, -1e-40]), 32)
    out = evaluate("simt.float_op mul %x0, %y0 flush : f32", "f32", "f32", x, y)
    assert out[:4].tobytes() == np.float32([0, -0.0, 6, -0.0]).tobytes()


@pytest.mark.parametrize("kind", ["e4m3", "e5m2"])
def test_fp8(kind):
    bits = np.arange(256, dtype=np.uint8)
    values = bits.view(DTYPES[kind]).astype(np.float32)
    out = evaluate(f"simt.decode_float {kind} %x0 : i8 -> f16", "i8", "f16", bits)
    assert_same(out, values)

    ties = (values + np.roll(values, 1)) / 2
    x = np.concatenate([values, ties, sample("f32", 5)])
    out = np.zeros((len(x) // 2, 2), DTYPES[kind])
    body = f"""
        %pair = simt.load %x_row : vector<2xf32>
        %bits = simt.encode_float {kind} %pair : vector<2xf32> -> vector<2xi8>
        simt.store %bits, %out_row : vector<2xi8>"""
    run(body, blocks=len(out) // 32, x=x.reshape(-1, 2), out=out)
    largest = values[np.isfinite(values)].max()
    assert_same(out.ravel(), x.clip(-largest, largest).astype(out.dtype))


def test_tf32_rounds_to_even():
    x = (1 + np.arange(32) * 2**-12).astype(np.float32)
    out = evaluate("simt.encode_float tf32 %x0 : f32 -> f32", "f32", "f32", x)
    assert_same(out, x.astype(np.float16))


def test_vectors_are_packed_low_lane_first():
    x = sample("f16", 6, special=False).reshape(32, 8)
    out = np.zeros((32, 2), np.float16)
    body = """
        %halves = simt.load %x_row : vector<8xf16>
        %words = vector.bitcast %halves : vector<8xf16> to vector<4xi32>
        %word = vector.extract %words[2] : i32 from vector<4xi32>
        %pair = llvm.bitcast %word : i32 to vector<2xf16>
        %low = vector.extract %pair[0] : f16 from vector<2xf16>
        %last = vector.extract %halves[7] : f16 from vector<8xf16>
        %other = vector.from_elements %last, %low : vector<2xf16>
        %sum = scf.for %i = %c0 to %c2 step %c1 iter_args(%v = %pair)
            -> vector<2xf16> : i32 {
          %next = arith.addf %v, %other : vector<2xf16>
          scf.yield %next : vector<2xf16>
        }
        %packed = llvm.bitcast %sum : vector<2xf16> to i32
        simt.store %packed, %out_row : i32"""
    run(body, x=x, out=out)
    assert_same(out, x[:, 4:6] + x[:, [7, 4]] + x[:, [7, 4]])


def test_booleans_and_a_variable_made_in_a_loop():
    widened = "".join(f"%out{i} = arith.extui %r{i} : i1 to i32\n" for i in range(3))
    body = f"""
        %half = arith.shrui %t, %c1 : i32
        %a = arith.trunci %t : i32 to i1
        %b = arith.trunci %half : i32 to i1
        %r0 = arith.cmpi slt, %a, %b : i1
        %r1 = arith.select %b, %a, %first : i1
        %r2 = scf.for %i = %c0 to %c100000 step %c1 iter_args(%v = %a) -> i1 : i32 {{
          %variable = llvm.alloca %c1 x i1 : (i32) -> !llvm.ptr
          llvm.store %v, %variable : i1, !llvm.ptr
          %same = llvm.load %variable : !llvm.ptr -> i1
          scf.yield %same : i1
        }}
        {widened} {store("out", "i32", 3)}"""
    out = np.zeros((32, 3), np.int32)
    run(body, out=out)
    t = np.arange(32)
    a, b = t & 1, t >> 1 & 1
    assert_same(out.T, np.array([-a < -b, np.where(b, a, t == 0), a]))
