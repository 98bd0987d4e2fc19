"""Runs many functions of numbers in one thread kernel."""

import numpy as np

from smalti import cuda


def evaluate(functions, *columns, dtype=None):
    """A row for each function, of its results on the columns' elements."""
    functions = tuple(functions)

    @cuda.jit
    def kernel(out, x, y, z):
        i = cuda.grid(1)
        if i < len(x):
            arguments = (x[i], y[i], z[i])[:count]
            row = 0
            for function in cuda.literal_unroll(functions):
                out[row, i] = function(*arguments)
                row += 1  # noqa: SIM113

    count = len(columns)
    out = np.zeros((len(functions), len(columns[0])), dtype or columns[0].dtype)
    padded = [np.ascontiguousarray(each) for each in (*columns, *columns[:1] * 2)[:3]]
    kernel[-(-out.shape[1] // 64), 64](out, *padded)
    return out


def result_type(function, *argument_types):
    """The type that a call has in a kernel."""

    def call(*arguments):
        return function(*arguments)

    wrappers = (lambda: call(), lambda x: call(x), lambda x, y: call(x, y))
    wrappers += (lambda x, y, z: call(x, y, z),)
    wrapper = wrappers[len(argument_types)]
    return cuda.compile_ptx(wrapper, argument_types, device=True, cc=(9, 0))[1]


def every_pair(values, dtype):
    grids = np.meshgrid(np.array(values, dtype), np.array(values, dtype))
    return [each.ravel() for each in grids]
