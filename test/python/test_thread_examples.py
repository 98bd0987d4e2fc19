"""The thread language's examples against NumPy, at sizes that leave blocks ragged."""

import math

import numpy as np
import pytest

from examples.threads.black_scholes import black_scholes
from examples.threads.histogram import histogram
from examples.threads.mandelbrot import mandelbrot
from examples.threads.matmul import matmul
from examples.threads.nbody import SOFTENING, nbody
from examples.threads.reduction import reduction
from examples.threads.saxpy import saxpy
from examples.threads.spmv import spmv
from examples.threads.stencil import stencil
from examples.threads.transpose import transpose


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def positive(rng, *shape):
    """Sums of these do not cancel, so a relative tolerance is enough."""
    return rng.uniform(0.5, 2, shape).astype(np.float32)


def poisoned(*shape):
    return np.full(shape, np.nan, np.float32)


def test_saxpy(rng):
    x, y, out = positive(rng, 700), positive(rng, 700), poisoned(700)
    saxpy(1.5, x, y, out)
    np.testing.assert_allclose(out, 1.5 * x.astype(float) + y, rtol=1e-6)


def test_stencil(rng):
    u, out = positive(rng, 19, 45), poisoned(19, 45)
    stencil(u, out)
    expected = u.astype(float)
    expected[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    np.testing.assert_allclose(out, expected, rtol=1e-6)


def test_matmul(rng):
    a, b, out = positive(rng, 20, 37), positive(rng, 37, 18), poisoned(20, 18)
    matmul(a, b, out)
    np.testing.assert_allclose(out, a.astype(float) @ b, rtol=1e-5)


def test_transpose(rng):
    x, out = positive(rng, 40, 70), poisoned(70, 40)
    transpose(x, out)
    np.testing.assert_array_equal(out, x.T)


def test_reduction(rng):
    x, out = positive(rng, 5000), poisoned(1)
    reduction(x, poisoned(3), out)
    np.testing.assert_allclose(out, [x.sum(dtype=float)], rtol=1e-6)


def test_histogram(rng):
    data, counts = rng.integers(256, size=5000, dtype=np.uint8), np.ones(256, np.int32)
    histogram(data, counts, blocks=3)
    np.testing.assert_array_equal(counts, np.bincount(data, minlength=256) + 1)


def test_nbody(rng):
    bodies, out = positive(rng, 150, 4), poisoned(150, 3)
    nbody(bodies, out)
    apart = bodies[None, :, :3].astype(float) - bodies[:, None, :3]
    strengths = bodies[:, 3] * ((apart**2).sum(-1) + SOFTENING) ** -1.5
    np.testing.assert_allclose(out, (apart * strengths[..., None]).sum(1), atol=1e-3)


def test_black_scholes(rng):
    spots, strikes, years = positive(rng, 3, 300)
    calls, puts = poisoned(300), poisoned(300)
    black_scholes(spots, strikes, years, 0.02, 0.3, calls, puts)
    cdf = np.vectorize(lambda x: (1 + math.erf(x / math.sqrt(2))) / 2)
    present, spread = strikes * np.exp(-0.02 * years.astype(float)), 0.3 * np.sqrt(years)
    middle = np.log(spots / present) / spread
    expected = spots * cdf(middle + spread / 2) - present * cdf(middle - spread / 2)
    np.testing.assert_allclose(calls, expected, atol=2e-6)
    np.testing.assert_allclose(puts, expected - spots + present, atol=2e-6)


def test_spmv(rng):
    dense = positive(rng, 300, 50) * (rng.random((300, 50)) < 0.05)
    rows, columns = dense.nonzero()
    starts = np.searchsorted(rows, np.arange(301)).astype(np.int32)
    x, out = positive(rng, 50), poisoned(300)
    spmv(starts, columns.astype(np.int32), dense[rows, columns], x, out)
    np.testing.assert_allclose(out, dense.astype(float) @ x, rtol=1e-6)


def test_mandelbrot():
    image = np.full((20, 25), -1, np.int32)
    mandelbrot(-2.03 - 1.21j, 0.125, 12, image)
    rows, columns = np.indices(image.shape)
    points = -2.03 - 1.21j + 0.125 * (columns + 1j * rows)
    z, expected = np.zeros_like(points), np.zeros_like(image)
    for _ in range(12):
        inside = abs(z) <= 2
        expected += inside
        z = np.where(inside, z * z + points, z)
    np.testing.assert_array_equal(image, expected)
