"""The thread language: kernels say what one thread does, as in `numba.cuda`."""

from smalti.cuda import errors, types
from smalti.cuda._typeof import from_dtype, typeof

__all__ = ["errors", "from_dtype", "typeof", "types"]
