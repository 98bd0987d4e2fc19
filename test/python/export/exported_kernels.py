"""The kernels that the tests export."""

from typing import Annotated

import numpy as np

import smalti.tile as ct
from smalti import cuda

SIZE = 256
Rows = Annotated[ct.Array, ct.ArrayAnnotation(static_shape_dims=(0,))]


@ct.kernel
def scale(x, y, factor, size: ct.Constant[int]):
    ct.store(y, ct.bid(0), ct.load(x, ct.bid(0), size) * factor)


@ct.kernel
def copy(pair, first, kind: ct.Constant[ct.DType]):
    tile = ct.load(pair[0], (first, ct.bid(0)), (1, 64))
    ct.store(pair[1], (0, ct.bid(0)), tile.astype(kind))


@ct.kernel
def fixed(x: Rows):
    ct.store(x, 0, ct.zeros(x.shape[0], x.dtype))


@ct.kernel
def tile_numbers(out, a, b, c, d, e, f):
    for index, each in ct.static_iter(enumerate((a, b, c, d, e, f))):
        ct.store(out, index, ct.full(1, each.astype(ct.float64), ct.float64))


@cuda.jit
def thread_numbers(out, a, b, c, d, e, f):
    out[0], out[1], out[2], out[3], out[4], out[5] = a, b, c, d, e, f


@cuda.jit
def reverse(x, out):
    """Reverses each row, through dynamic shared memory."""
    row = cuda.shared.array(0, np.float32)
    i, j = cuda.blockIdx.x, cuda.threadIdx.x
    row[j] = x[i, j]
    cuda.syncthreads()
    out[i, j] = row[cuda.blockDim.x - 1 - j]


@cuda.jit("void(int32[::1], int32)")
def declared(x, value):
    x[cuda.grid(1)] = value


@cuda.jit
def größe(int, stream, errno, é, _, __):
    int[0] = stream + errno + é + _ + __


@cuda.jit
def nothing():
    pass


@cuda.jit(debug=True, opt=False)
def raising(x):
    assert x[0]


@cuda.jit
def variadic(*arrays):
    pass


@cuda.jit(device=True)
def helper(x):
    return x


TABLE = cuda.to_device(np.arange(4))


@cuda.jit
def capturing(x):
    x[0] = TABLE[1]
