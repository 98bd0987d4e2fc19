"""The one table of how far a result may be from its float64 reference."""

import numpy as np

# The error allowed, relative to the reference's magnitude plus the test's scale:
# a few roundings of the type.
TOLERANCES = {
    "float64": 2**-46,
    "float32": 2**-19,
    "tfloat32": 2**-9,
    "float16": 2**-9,
    "bfloat16": 2**-6,
    "float8_e4m3fn": 2**-3,
    "float8_e5m2": 2**-2,
}


def assert_close(actual, expected, *, dtype=None, scale=1.0):
    """Compares by the row of `dtype`, by default `actual`'s. Integers must be equal.

    Name the dtype when the work was done in a coarser one than the result's. `scale`
    is the size of the terms that a result is summed from, or 0 for a relative bound.
    """
    actual = np.asarray(actual)
    assert actual.shape == np.shape(expected) or np.ndim(expected) == 0
    if actual.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected)
        return
    name = dtype if isinstance(dtype, str) else np.dtype(dtype or actual.dtype).name
    np.testing.assert_allclose(
        actual.astype(np.float64),
        np.asarray(expected).astype(np.float64),
        rtol=TOLERANCES[name],
        atol=TOLERANCES[name] * scale,
    )
