"""Accidental float64: how it is reported, and the option that avoids it."""

import numpy as np
import pytest

import smalti
from smalti import cuda


def scaled(x, factor):
    return x * factor


def literal(x):
    x[0] = x[0] / 3 + 2 * np.pi * x[1]


def accumulator(x):
    total = 0
    for each in x:
        total += each
    x[0] = total


def joined(x):
    x[0] = (x[1] if x[0] > 0 else 0.1) * x[2]


def passed_on(x):
    x[0] = scaled(x[0], 0.1) ** 2


@pytest.mark.parametrize("function", [literal, accumulator, joined, passed_on])
def test_weak_literals_keep_float32_as_numpy_does(function):
    x = np.float32([-1e-3, 1e4, -1e4])
    strong, weak = (
        smalti.compile(cuda.jit(function, weak_literals=flag), (x,), arch="sm_90")
        for flag in (False, True)
    )
    assert "float64" in strong.explain() and ".f64" in strong.ptx
    assert "float64" not in weak.explain() and ".f64" not in weak.ptx

    expected = x.copy()
    function(expected)
    cuda.jit(function, weak_literals=True)[1, 1](x)
    np.testing.assert_allclose(x, expected, rtol=1e-6)
