"""`math`, `cmath`, complex arithmetic and Python's builtins, judged by Python."""

import cmath
import itertools
import math
import operator

import numpy as np
import pytest

from smalti import cuda
from smalti.cuda import types as t
from thread_library import evaluate, every_pair, result_type
from tolerances import assert_close

UNARY = """acos asin asinh atan atanh cbrt ceil cos cosh degrees erf erfc exp exp2 expm1
    fabs floor gamma lgamma log log10 log1p log2 radians sin sinh sqrt tan tanh trunc"""
BINARY = "atan2 copysign fmod hypot pow remainder log"
COMPLEX = """acos acosh asin asinh atan atanh cos cosh exp log log10 phase sin sinh sqrt
    tan tanh isnan isinf isfinite"""
SPECIAL = [-math.inf, -2.5, -1, -0.0, 0.0, 0.5, 1, math.inf, math.nan]


def judge(functions, *columns):
    rows = list(zip(*(each.tolist() for each in columns), strict=True))
    return np.array([[function(*row) for row in rows] for function in functions])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_real_functions(dtype):
    x, y = np.random.default_rng(0).uniform(0.05, 0.9, (2, 40)).astype(dtype)
    unary = [getattr(math, name) for name in UNARY.split()]
    unary += [lambda x: math.acosh(x + x + np.float32(4)), lambda x: math.modf(-x)[0]]
    unary += [lambda x: math.ldexp(*math.frexp(x)), lambda x: math.pow(x, np.int32(-3))]
    assert_close(evaluate(unary, x), judge(unary, x), dtype=np.float32, scale=0)
    assert_close(evaluate(unary[:-4], x), judge(unary[:-4], x), scale=0)
    binary = [getattr(math, name) for name in BINARY.split()]
    assert_close(evaluate(binary, x, y), judge(binary, x, y), scale=0)


def test_classification():
    functions, x = [math.isnan, math.isinf, math.isfinite], np.float32(SPECIAL)
    np.testing.assert_array_equal(evaluate(functions, x), judge(functions, x))


@pytest.mark.parametrize(
    ("function", "arguments", "result"),
    [
        (math.sin, [t.int8], t.float64),
        (math.floor, [t.float32], t.float32),
        (math.sqrt, [t.float16], t.float16),
        (math.tan, [t.float16], t.float32),
        (math.pow, [t.float32, t.int32], t.float32),
        (math.pow, [t.float32, t.int64], t.float64),
        (abs, [t.int16], t.int16),
        (max, [t.int8, t.uint8], t.int16),
        (min, [t.float32, t.int64], t.float64),
        (round, [t.float32], t.int64),
        (round, [t.float32, t.int64], t.float32),
        (lambda x: complex(x, x).real, [t.float32], t.float32),
        (lambda x: abs(complex(x) * 2), [t.float32], t.float64),
        (lambda x: cmath.phase(cmath.sqrt(complex(x) * x)), [t.float32], t.float32),
        (np.hypot, [t.float32, t.int64], t.float32),
        (np.add, [t.int8, t.uint8], t.int16),
    ],
)
def test_results_have_numbas_types(function, arguments, result):
    assert result_type(function, *arguments) is result


def test_builtins_on_integers():
    functions = [min, max, math.gcd, lambda x, y: abs(x), lambda x, y: max((x, 3, y))]
    x, y = every_pair([-12, -1, 0, 18, 2**62 + 1], np.int64)
    np.testing.assert_array_equal(evaluate(functions, x, y), judge(functions, x, y))


def test_min_and_max_of_two_floats_skip_a_nan():
    x, y = every_pair([-1, 2, math.nan], np.float32)
    np.testing.assert_array_equal(
        evaluate([min, max], x, y), [np.fmin(x, y), np.fmax(x, y)]
    )


def test_other_minima_and_maxima_keep_a_nan_that_comes_first():
    functions = [lambda x, y: max(x, 0), lambda x, y: min(x, y, 1.0), lambda *xs: max(xs)]
    x, y = every_pair([-1, 2, math.nan], np.float32)
    np.testing.assert_array_equal(evaluate(functions, x, y), judge(functions, x, y))


def test_round_goes_to_even():
    functions = [
        round,
        lambda x: round(x, 1),
        lambda x: round(x, -1),
        lambda x: round(x, 30),
    ]
    functions += [lambda x: round(x, 400), lambda x: round(x, -400)]
    x = np.array([0.5, 1.5, -2.5, 0.25, 0.75, 25.0, 35.0, 1234.5678, 1e17])
    assert_close(evaluate(functions, x), judge(functions, x), scale=0)


def assert_same_complex(actual, expected, what, dtype):
    for got, wanted in ((actual.real, expected.real), (actual.imag, expected.imag)):
        if math.isnan(wanted):
            assert math.isnan(got), what
        else:
            tolerance = 16 * float(np.finfo(dtype).eps)
            assert got == pytest.approx(wanted, rel=tolerance, abs=1e-300), what
            assert math.copysign(1, got) == math.copysign(1, wanted), what


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_cmath_agrees_on_cuts_and_special_values(dtype):
    functions = [getattr(cmath, name) for name in COMPLEX.split()]
    functions += [
        lambda z: cmath.rect(z.real, z.imag),
        lambda z: complex(*cmath.polar(z)),
    ]
    z = np.array([complex(*xy) for xy in itertools.product(SPECIAL, repeat=2)], dtype)
    if dtype is np.complex128:
        z = np.append(z, [1e308 + 1e308j, -710.2 + 1j, 1e-310 - 1e-311j, 1 + 1e-200j])
    for function, row in zip(functions, evaluate(functions, z), strict=True):
        for argument, actual in zip(z.tolist(), row.tolist(), strict=True):
            try:
                expected = complex(function(argument))
            except (ValueError, OverflowError):
                continue
            # Here Python's versions differ.
            if not (cmath.isnan(argument) and 0 in (argument.real, argument.imag)):
                assert_same_complex(actual, expected, (function, argument), dtype)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_arithmetic(dtype):
    functions = [getattr(operator, x) for x in ("add", "sub", "mul", "truediv", "pow")]
    functions += [
        operator.eq,
        operator.ne,
        cmath.log,
        complex,
        lambda z, w: abs(-z) + w**2,
    ]
    functions += [lambda z, w: z.conjugate() * w.real, lambda z, w: (z - z) ** 0 + 1 / w]
    z, w = every_pair([2, -1.5j, 0.5 + 2j, -3 - 0.25j], dtype)
    actual, expected = evaluate(functions, z, w), judge(functions, z, w)
    np.testing.assert_allclose(actual, expected, rtol=64 * np.finfo(dtype).eps)


def test_complex_division_does_not_overflow():
    z = np.array([1e300 + 1e300j, 1e-300 + 3e-300j])
    np.testing.assert_allclose(evaluate([lambda z: (z + z) / z], z), 2, atol=1e-15)


def test_fastmath_approximates():
    def function(out, x):
        out[0] = math.sin(x) + math.log(x) + math.tanh(x)

    for fastmath in (False, True):
        kernel, out = cuda.jit(fastmath=fastmath)(function), np.zeros(1, np.float32)
        kernel[1, 1](out, np.float32(2))
        assert out[0] == pytest.approx(math.sin(2) + math.log(2) + math.tanh(2), 1e-3)
        (ptx,) = kernel.inspect_asm().values()
        for instruction in (
            "sin.approx.ftz.f32",
            "lg2.approx.ftz.f32",
            "tanh.approx.f32",
        ):
            assert (instruction in ptx) == fastmath
