"""Runs a thread program on the device, and thread by thread under Numba on the CPU."""

import functools
import itertools
import math
import os
import random
import re
import warnings

import numpy as np

import smalti
from random_programs.thread_expressions import FLOATS, LIMITS, SIGNED, UNSIGNED
from random_programs.thread_programs import MAX_THREADS, REALS, generate, grid_rank
from random_programs.writer import load
from smalti import cuda

__all__ = ["compiled", "expected", "generate", "observed"]

# Numba's compile takes most of the time, so each program gets several inputs.
_LAUNCHES = 3
_BLOCKS = {1: [(1,), (7,), (32,), (48,), (64,)], 2: [(8, 4), (3, 5)], 3: [(4, 2, 3)]}
_REGISTERS = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_ATOMICS = {
    "add": "{} + {}",
    "max": "max({}, {})",
    "min": "min({}, {})",
    "xor": "{} ^ {}",
}
_WHOLE = np.s_[...]


def _integers(rng, shape, dtype):
    """Mostly small, or near a limit of some type."""
    limits = np.array(LIMITS, np.uint64).view(np.int64)
    near = rng.choice(limits, shape) * rng.choice([1, -1], shape)
    choices = [rng.integers(-9, 10, shape), near + rng.integers(-2, 2, shape)]
    choices.append(rng.integers(-(2**63), 2**63, shape) >> rng.integers(0, 60, shape))
    return np.choose(rng.choice([0, 0, 1, 1, 2], shape), choices).astype(dtype)


def _launches(seed):
    """Each launch's grid, block, buffers, views (as number and key) and scalars."""
    pick, rng = random.Random(seed).choice, np.random.default_rng(seed)
    own, line, table, wide, k = (pick(SIGNED + SIGNED[2:]) for _ in range(5))
    u, x, order = pick(UNSIGNED), pick(FLOATS), pick("CF")
    twin = pick([(3, _WHOLE), (3, np.s_[:, ::2]), (2, _WHOLE), (2, np.s_[:, 1:6])])
    views = [(0, _WHOLE), (1, _WHOLE), (2, pick([_WHOLE, np.s_[:, 2:]])), twin]
    views += [(4, pick([_WHOLE, _WHOLE, np.s_[1::2], np.s_[::-1]]))]
    views += [(5, pick([_WHOLE, np.s_[::-1, 1:]])), (6, _WHOLE), (7, _WHOLE)]
    for _ in range(_LAUNCHES):
        block = pick(_BLOCKS[grid_rank(seed)])
        grid = tuple(pick([1, 2]) for _ in block)
        size = math.prod(grid + block)
        buffers = [np.zeros(size, np.int64), np.zeros((size, REALS))]
        buffers += [_integers(rng, (size + 1, 8), own) for _ in range(2)]
        buffers += [_integers(rng, 2 * size + 5, line)]
        buffers += [_integers(rng, (3, 5), table).copy(order)]
        buffers += [_integers(rng, size * pick([1, 4, 9]) + pick([0, 5]), wide)]
        buffers += [np.zeros((len(_ATOMICS), 4), np.int32)]
        scalars = [pick([0, 3, 50, 1000, 2**31 - 1, 2**31 - 2])]
        scalars += [_integers(rng, 1, each)[0] for each in ("int64", k, u)]
        scalars += [np.dtype(x).type(pick([0.0, 1.5, -7.25, 0.1, 2.0**31, 1e10]))]
        yield grid, block, buffers, views, scalars


def _kernel(source, seed):
    device = cuda.jit(device=True, inline="never" if seed % 3 else "always")
    return cuda.jit(load(source, cuda=cuda, np=np, math=math, device=device))


def observed(source, seed):
    kernel, results = _kernel(source, seed), []
    for grid, block, buffers, views, scalars in _launches(seed):
        held = [cuda.to_device(each) for each in buffers]
        arrays = [held[i] if key is _WHOLE else held[i][key] for i, key in views]
        kernel[grid, block](*arrays, *scalars)
        results += [each.copy_to_host() for each in held]
    return results


def compiled(source, seed):
    _, _, buffers, views, scalars = next(_launches(seed))
    return smalti.compile(
        _kernel(source, seed), [buffers[i][key] for i, key in views] + scalars
    )


@functools.cache
def _jit():
    os.environ.setdefault("NUMBA_OPT", "0")
    import numba

    warnings.simplefilter("ignore", numba.NumbaWarning)
    return numba.njit(error_model="numpy", boundscheck=True, no_cfunc_wrapper=True)


def _for_cpu(source):
    """Registers become parameters, and a thread yields at a barrier."""

    def position(match):
        form = "gridDim_{0} * blockDim_{0}"
        if not match[1]:
            form = "blockIdx_{0} * blockDim_{0} + threadIdx_{0}"
        return f"({', '.join(map(form.format, 'xyz'[: int(match[2])]))})"

    def atomic(match):
        update = _ATOMICS[match[1]].format("totals[place]", match[3])
        return f"place = {match[2]}; totals[place] = {update}"

    registers = ", ".join(f"{name}_{axis}" for name in _REGISTERS for axis in "xyz")
    for pattern, replacement in [
        (r"def kernel\(", f"def kernel({registers}, memory, "),
        (r"cuda\.(\w+)\.([xyz])\b", r"\1_\2"),
        (r"cuda\.grid(size)?\((\d)\)", position),
        (r"cuda\.atomic\.(\w+)\(totals, (\(.*? - 4\)), (.*)\)", atomic),
        (r"cuda\.local\.array", "np.empty"),
        (r"cuda\.shared\.array\(.*\)", "memory"),
        (r"cuda\.syncthreads\(\)", "yield 0"),
    ]:
        source = re.sub(pattern, replacement, source)
    return source


def expected(source, seed):
    kernel = _jit()(load(_for_cpu(source), np=np, math=math, device=_jit()))
    results = []
    for grid, block, buffers, views, scalars in _launches(seed):
        grid, block = (grid + (1, 1))[:3], (block + (1, 1))[:3]  # noqa: RUF005
        shared = np.zeros(MAX_THREADS, np.int32)
        arguments = [shared, *(buffers[i][key] for i, key in views), *scalars]
        for place in np.ndindex(grid):
            threads = [
                kernel(*np.array(thread + place + block + grid, np.int32), *arguments)
                for thread in np.ndindex(block)
            ]
            for _ in itertools.zip_longest(*filter(None, threads)):
                pass
        results += buffers
    return results
