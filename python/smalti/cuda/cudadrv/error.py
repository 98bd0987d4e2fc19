"""The exceptions of the host API."""

from smalti._native import CudaAPIError

__all__ = [
    "CudaAPIError",
    "CudaDriverError",
    "CudaSupportError",
    "LinkerError",
    "NvrtcError",
]

CudaDriverError = CudaAPIError


class CudaSupportError(ImportError):
    """A GPU was asked for, and there is none to use."""


class NvrtcError(Exception):
    """CUDA C++ could not be compiled."""


class LinkerError(RuntimeError):
    """A kernel could not be linked with the code that it calls."""
