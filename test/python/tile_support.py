"""What the tile language's tests share: data, and a kernel that runs any function."""

import ml_dtypes
import numpy as np

import smalti.tile as ct
from tolerances import assert_close

SIGNED = [np.int8, np.int16, np.int32, np.int64]
UNSIGNED = [np.uint8, np.uint16, np.uint32, np.uint64]
INTEGERS = SIGNED + UNSIGNED
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
FLOAT8 = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]


def run(kernel, *args, grid=(1,)):
    ct.launch(None, grid, kernel, args)


def random(shape, dtype, seed=0):
    """Integers over their whole range, and floats about as large as one."""
    rng = np.random.default_rng(seed)
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    if dtype is np.bool_:
        return rng.random(shape) < 0.5
    return rng.standard_normal(shape).astype(dtype)


def numbered(*shape, dtype=np.int32):
    return np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtype)


def assert_same(actual, expected, message=""):
    """Equal, with NaN equal to NaN and -0.0 unequal to 0.0."""
    expected = np.asarray(expected)
    if actual.dtype.kind not in "biu":
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        signs = (np.signbit(each) & ~np.isnan(each) for each in (actual, expected))
        np.testing.assert_array_equal(actual, expected, message)
        actual, expected = signs
    np.testing.assert_array_equal(actual, expected, message)


def check(function, inputs, expected, rounded_to=None):
    """Runs `function` on up to three arrays, each as one tile, in one kernel.

    It returns up to 16 tiles, with the shapes, dtypes and values of `expected`.
    With `rounded_to`, they have that dtype instead and are compared within its tolerance.
    """
    expected = [np.asarray(each) for each in expected]
    outputs = [np.zeros(each.shape, rounded_to or each.dtype) for each in expected]
    input_shapes = tuple(each.shape for each in inputs)
    output_shapes = tuple(each.shape for each in outputs)

    @ct.kernel
    def evaluate(x, y, z, a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q):
        results = function(
            *(
                ct.load(array, (0,) * len(shape), shape)
                for array, shape in ct.static_iter(
                    zip((x, y, z), input_shapes, strict=False)
                )
            )
        )
        targets = (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q)
        ct.static_assert(len(results) == len(output_shapes))
        for at, shape in ct.static_iter(enumerate(output_shapes)):
            result = results[at]
            ct.static_assert(result.dtype == targets[at].dtype, (at, result))
            ct.static_assert(result.shape == shape, (at, result))
            ct.store(targets[at], (0,) * len(shape), result)

    run(
        evaluate,
        *inputs,
        *[None] * (3 - len(inputs)),
        *outputs,
        *[None] * (16 - len(outputs)),
    )
    for at, (output, reference) in enumerate(zip(outputs, expected, strict=True)):
        if rounded_to is None:
            assert_same(output, reference, f"result {at}")
        else:
            assert_close(output, reference)
