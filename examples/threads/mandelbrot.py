"""The Mandelbrot set: each thread counts the steps until one point escapes."""

from typing import Any

import numpy as np

from smalti import cuda

SIDE = 16


@cuda.jit(device=True)
def escape_time(real, imaginary, limit):
    x = y = np.float32(0)
    for step in range(limit):
        if x * x + y * y > np.float32(4):
            return step
        x, y = x * x - y * y + real, (x + x) * y + imaginary
    return limit


@cuda.jit
def mandelbrot_kernel(left, top, pixel, limit, image):
    column, row = cuda.grid(2)
    if row < image.shape[0] and column < image.shape[1]:
        real = left + np.float32(column) * pixel
        imaginary = top + np.float32(row) * pixel
        image[row, column] = escape_time(real, imaginary, limit)


def mandelbrot(corner: complex, pixel: float, limit: int, image: Any) -> None:
    """Fills an int32 image, whose first point is `corner`, with counts up to `limit`."""
    rows, columns = image.shape
    grid = ((columns + SIDE - 1) // SIDE, (rows + SIDE - 1) // SIDE)
    view = (np.float32(corner.real), np.float32(corner.imag), np.float32(pixel))
    mandelbrot_kernel[grid, (SIDE, SIDE)](*view, limit, image)
