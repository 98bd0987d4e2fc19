"""The exceptions of the host API."""

from smalti._native import CudaAPIError

__all__ = ["CudaAPIError", "CudaDriverError", "CudaSupportError"]

CudaDriverError = CudaAPIError


class CudaSupportError(ImportError):
    """A GPU was asked for, and there is none to use."""
