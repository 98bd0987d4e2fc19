"""Tells which device this thread works on: a GPU's ordinal, or None for the emulator."""

import functools

from smalti import _native
from smalti.cuda.cudadrv.error import CudaSupportError


@functools.cache
def uses_gpu() -> bool:
    """Whether memory and launches go to a GPU. It holds for the whole process."""
    try:
        return _native.uses_gpu()
    except RuntimeError as error:
        raise CudaSupportError(str(error)) from None


def ordinal() -> int | None:
    """The current device. A thread that has no context gets the first GPU's."""
    if not uses_gpu():
        return None
    if not _native.get_context():
        _native.set_context(_native.primary_context(0))
    return _native.current_device()
