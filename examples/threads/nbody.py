"""Gravity among all pairs of bodies, which pass through shared memory in tiles."""

import math
from typing import Any

import numpy as np

from smalti import cuda

THREADS = 128
# Added to each squared distance, so that close bodies pull with a finite force.
SOFTENING = np.float32(0.01)


@cuda.jit(device=True)
def pull(x, y, z, other):
    dx, dy, dz = other[0] - x, other[1] - y, other[2] - z
    inverse = np.float32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + SOFTENING)
    strength = other[3] * inverse * inverse * inverse
    return dx * strength, dy * strength, dz * strength


@cuda.jit
def nbody_kernel(bodies, accelerations):
    tile = cuda.shared.array((THREADS, 4), np.float32)
    i, thread, count = cuda.grid(1), cuda.threadIdx.x, bodies.shape[0]
    own = min(i, count - 1)
    x, y, z = bodies[own, 0], bodies[own, 1], bodies[own, 2]
    ax = ay = az = zero = np.float32(0)
    for start in range(0, count, THREADS):
        # Past the end, bodies have no mass.
        inside = start + thread < count
        for field in range(4):
            tile[thread, field] = bodies[start + thread, field] if inside else zero
        cuda.syncthreads()
        for j in range(THREADS):
            dx, dy, dz = pull(x, y, z, tile[j])
            ax += dx
            ay += dy
            az += dz
        cuda.syncthreads()
    if i < count:
        accelerations[i, 0] = ax
        accelerations[i, 1] = ay
        accelerations[i, 2] = az


def nbody(bodies: Any, accelerations: Any) -> None:
    """`bodies` has rows of x, y, z and mass, and `accelerations` gets rows of three."""
    blocks = (bodies.shape[0] + THREADS - 1) // THREADS
    nbody_kernel[blocks, THREADS](bodies, accelerations)
