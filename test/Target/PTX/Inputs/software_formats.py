"""Checks the fp8 and tf32 conversions that sm_80 does in software.

The kernel converts constants, so LLVM evaluates the conversions, and the results can
be read from its stores. ml_dtypes is the judge. The arguments are the compiler's command.
"""

import re
import subprocess
import sys

import ml_dtypes
import numpy as np

FORMATS = {"e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2}


def convert(op, source, target, values):
    """The bits that `op` gives for the bits of each value."""
    width = 8 * values.itemsize
    body = "".join(
        f"""%c{i} = arith.constant {bits if source == "i8" else hex(bits)} : {source}
        %r{i} = {op} %c{i} : {source} -> {target}
        %p{i} = llvm.getelementptr %p[{i}] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i32
        simt.store %r{i}, %p{i} : {target}\n"""
        for i, bits in enumerate(values.view(f"uint{width}").tolist())
    )
    text = subprocess.check_output(
        [*sys.argv[1:], "--arch", "sm_80", "--emit", "llvm"],
        input=f"""func.func @k(%p: !llvm.ptr<1>) attributes {{
            simt.kernel = #simt.launch<threads = 1>}} {{ {body} return }}""",
        text=True,
    )
    stored = re.findall(r"store i\d+ (-?\d+),", text)
    return np.array(stored, np.int64).astype(f"uint{re.sub('[if]', '', target)}")


def assert_same(actual, expected):
    actual, expected = actual.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(actual, expected)
    known = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[known]), np.signbit(expected[known]))


for name, dtype in FORMATS.items():
    every = np.arange(256, dtype=np.uint8).view(dtype)
    decoded = convert(f"simt.decode_float {name}", "i8", "f16", every)
    assert_same(decoded.view(np.float16), every)

    # Every value, every tie, their neighbours, and what must saturate.
    exact = every.astype(np.float32)
    finite = np.sort(exact[np.isfinite(exact)])
    ties = (finite[1:] + finite[:-1]) / 2
    near = [np.nextafter(ties, np.float32(end)) for end in (-np.inf, np.inf)]
    values = np.concatenate([exact, ties, *near, np.float32([1e30, -np.inf, 1e-40])])
    encoded = convert(f"simt.encode_float {name}", "f32", "i8", values)
    assert_same(encoded.view(dtype), np.clip(values, finite[0], finite[-1]).astype(dtype))

# Within f16's normal range, tf32 rounds as f16 does.
steps = np.arange(-24, 24, dtype=np.float32) * 2**-13
values = np.concatenate([1 + steps, -4 + steps, np.float32([0, np.inf, np.nan])])
encoded = convert("simt.encode_float tf32", "f32", "f32", values)
assert_same(encoded.view(np.float32), values.astype(np.float16))
