"""`cuda.libdevice`, whose host versions must agree with NVIDIA's."""

import math
import statistics
from fractions import Fraction

import numpy as np
import pytest

from smalti import cuda
from smalti.cuda import libdevice, libdevicefuncs
from thread_library import evaluate, every_pair
from tolerances import assert_close

MODES = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}


def test_every_function_exists_on_the_device():
    calls = []
    for symbol, row in libdevicefuncs.functions.items():
        signature = libdevicefuncs.create_signature(*row)
        is_tuple = isinstance(signature.return_type, cuda.types.BaseTuple)
        calls.append((getattr(libdevice, symbol[5:]), len(signature.args), is_tuple))
    calls = tuple(calls)

    @cuda.jit
    def kernel(out, x):
        row = 0
        for function, count, is_tuple in cuda.literal_unroll(calls):
            result = function(*(x, x, x)[:count])
            out[row] = result[0] if is_tuple else result
            row += 1  # noqa: SIM113

    out = np.full(len(calls), np.nan)
    kernel[1, 1](out, 1)
    assert len(calls) == 317
    assert not np.isnan(out).any()


@pytest.mark.parametrize(("dtype", "suffix"), [(np.float32, "f"), (np.float64, "")])
def test_special_functions(dtype, suffix):
    normal = statistics.NormalDist()
    judges = {
        "cospi": lambda x: math.cos(math.pi * x),
        "sinpi": lambda x: math.sin(math.pi * x),
        "erfcx": lambda x: math.exp(x * x) * math.erfc(x),
        "erfinv": lambda x: normal.inv_cdf((1 + x) / 2) / math.sqrt(2),
        "erfcinv": lambda x: -normal.inv_cdf(x / 2) / math.sqrt(2),
        "normcdf": normal.cdf,
        "normcdfinv": normal.inv_cdf,
        "exp10": lambda x: 10**x,
        "rcbrt": lambda x: 1 / math.cbrt(x),
        "rsqrt": lambda x: x**-0.5,
        "ilogb": lambda x: math.frexp(x)[1] - 1,
        "j0": lambda x: sum(
            (-x * x / 4) ** k / math.factorial(k) ** 2 for k in range(12)
        ),
    }
    x = np.linspace(0.03, 0.97, 12).astype(dtype)
    actual = evaluate([getattr(libdevice, name + suffix) for name in judges], x)
    assert_close(actual, [list(map(judge, x.tolist())) for judge in judges.values()])


def test_results_through_pointers():
    functions = [
        lambda x: libdevice.sincos(x)[0] + 3 * libdevice.sincos(x)[1],
        lambda x: libdevice.frexp(x)[1] + libdevice.modf(x)[1],
        lambda x: libdevice.remquo(x, 2.0)[0] + libdevice.remquo(x, 2.0)[1],
    ]
    x = np.array([0.3, 4.5, 9.75])
    expected = [np.sin(x) + 3 * np.cos(x), np.frexp(x)[1] + np.trunc(x), [0.3, 2.5, 4.75]]
    assert_close(evaluate(functions, x), expected)


def _to_single(exact, mode):
    unit = Fraction(2) ** (math.frexp(exact)[1] - 24)
    return float(MODES[mode](exact / unit) * unit)


def test_directed_rounding_is_exact():
    x, y = every_pair([-7.5, -1 / 3, 0.1, 2.5, 1e5 + 0.7], np.float32)
    pairs = [
        tuple(map(Fraction, each)) for each in zip(x.tolist(), y.tolist(), strict=True)
    ]

    def family(name):
        return [getattr(libdevice, f"{name}_{mode}") for mode in MODES]

    assert evaluate(family("fdiv") + family("fmul"), x, y).tolist() == [
        *([_to_single(a / b, mode) for a, b in pairs] for mode in MODES),
        *([_to_single(a * b, mode) for a, b in pairs] for mode in MODES),
    ]
    whole = evaluate(family("float2int"), x).tolist()
    assert whole == [[each(a) for a, _ in pairs] for each in MODES.values()]
    large = [2**40 + 1, -(2**60) - 2**36 - 1, 2**24 + 3]
    singles = evaluate(family("ll2float"), np.array(large), dtype=np.float32).tolist()
    assert singles == [[_to_single(Fraction(n), mode) for n in large] for mode in MODES]


def test_a_nan_converts_to_zero_only_between_32_bit_types():
    names = ("float2int_rn", "float2ll_rz", "double2uint_ru", "llround")
    actual = evaluate([getattr(libdevice, name) for name in names], np.array([math.nan]))
    assert actual.ravel().tolist() == [0, -(2**63), -(2**31), -(2**63)]


def test_integer_functions():
    unsigned = 2**32
    judges = {
        "hadd": lambda a, b: (a + b) >> 1,
        "urhadd": lambda a, b: (a % unsigned + b % unsigned + 1) >> 1,
        "mulhi": lambda a, b: a * b >> 32,
        "umulhi": lambda a, b: (a % unsigned) * (b % unsigned) >> 32,
        "umul24": lambda a, b: (a % 2**24) * (b % 2**24),
        "umin": lambda a, b: min(a % unsigned, b % unsigned),
    }
    functions = [getattr(libdevice, name) for name in judges]
    functions += [lambda a, b: libdevice.sad(a, b, 3)]
    functions += [lambda a, b: libdevice.byte_perm(a, b, 0x5410)]
    judges |= {"sad": lambda a, b: abs(a - b) + 3}
    judges |= {"byte_perm": lambda a, b: a & 0xFFFF | b << 16}
    x, y = every_pair([-(2**31), -77, 0, 0x1234567, 2**31 - 1], np.int32)
    expected = [list(map(judge, x.tolist(), y.tolist())) for judge in judges.values()]
    np.testing.assert_array_equal(
        evaluate(functions, x, y), np.array(expected).astype("i4")
    )
