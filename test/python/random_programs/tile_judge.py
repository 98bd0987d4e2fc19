"""Runs a tile program on the device, and block by block in NumPy."""

import os
import random
from unittest import mock

import ml_dtypes
import numpy as np

import smalti
import smalti.tile as ct
from random_programs import numpy_tiles
from random_programs.tile_programs import plan
from random_programs.writer import load
from smalti import _target, cuda


@cuda.jit(device=True)
def _odd_part(x):
    while x and x % 2 == 0:
        x //= 2
    return x


def _odd_parts(tile):
    wide = tile.astype(np.int64)
    return wide // np.maximum(wide & -wide, 1)


def generate(seed):
    return plan(seed).source()


def _values(array, rng):
    if array.bound or "float" in array.dtype:
        return rng.integers(-(array.bound or 8), (array.bound or 8) + 1, array.shape)
    bits = rng.integers(-(2**63), 2**63, array.shape)
    return bits >> rng.choice([0, 40, 56, 60], array.shape)


def _laid_out(array, dtype):
    *outer, last = array.shape
    if array.layout in ("C", "F"):
        return np.zeros(array.shape, dtype, array.layout)
    room = np.zeros((*outer, (last // 8 + 1) * 16), dtype)
    start, step = {"padded": (0, 1), "shifted": (1, 1), "strided": (0, 2)}[array.layout]
    return room[..., start::step][..., :last]


def _arguments(program, seed, bfloat16=ml_dtypes.bfloat16):
    rng, arrays = np.random.default_rng(seed), []
    for each in program.arrays:
        arrays.append(_laid_out(each, {"bfloat16": bfloat16}.get(each.dtype, each.dtype)))
        arrays[-1][...] = _values(each, rng)
    return [*arrays, int(rng.choice([0, 1, 2, 3, 5]))]


def _arch(seed):
    """SMALTI_ARCH, or else any that the device can run. Empty is the device's own."""
    others = ["sm_80"] if _target.uses_gpu() else ["sm_80", *_target.ARCHITECTURES]
    choice = random.Random(seed).choice([""] * (len(others) + 1) + others)
    return os.environ.get("SMALTI_ARCH") or choice


def _kernel(source, program):
    return ct.kernel(**program.hints)(load(source, ct=ct, odd_part=_odd_part))


def observed(source, seed):
    program = plan(seed)
    arguments = _arguments(program, seed)
    with mock.patch.dict(os.environ, SMALTI_ARCH=_arch(seed)):
        ct.launch(None, program.grid, _kernel(source, program), arguments)
    return arguments[:-1]


def compiled(source, seed):
    program = plan(seed)
    kernel = _kernel(source, program)
    return smalti.compile(kernel, _arguments(program, seed), arch=_arch(seed) or None)


def expected(source, seed):
    program, block = plan(seed), []
    arguments = _arguments(program, seed, np.float32)
    kernel = load(
        source, ct=numpy_tiles.language(program.grid, block), odd_part=_odd_parts
    )
    for place in np.ndindex(program.grid):
        block[:] = place
        kernel(*arguments)
    return arguments[:-1]
