"""The kernels that walk arrays of any rank, one element for each thread."""

from typing import Any

from smalti import cuda

_THREADS = 256
_MAX_BLOCKS = 1 << 22


def unravel(index: Any, shape: Any) -> Any:
    """In a kernel, the indices of the element that comes at `index` in C order."""
    if len(shape) == 1:
        return (index,)
    return unravel(index // shape[-1], shape[:-1]) + (index % shape[-1],)  # noqa: RUF005


def launch(kernel: Any, count: int, stream: object, *args: object) -> None:
    """Launches a kernel whose threads stride over `count` elements."""
    if count:
        kernel[min(-(-count // _THREADS), _MAX_BLOCKS), _THREADS, stream](*args)


@cuda.jit
def _copy(to: Any, source: Any) -> None:
    for flat in range(cuda.grid(1), to.size, cuda.gridsize(1)):
        index = unravel(flat, to.shape)
        to[index] = source[index]


def copy(to: Any, source: Any, stream: object) -> None:
    """Queues a copy, with a cast, between device arrays of one shape."""
    launch(_copy, to.size, stream, to, source)
