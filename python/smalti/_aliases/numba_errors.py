"""Makes our exceptions and warnings subclasses of an installed Numba's of the same name.

Programs catch `numba.core.errors.TypingError` and filter its warnings, and that module
stays Numba's own, which its CPU compiler needs.
"""

from types import ModuleType

from smalti.cuda import errors


class _PlainMessage(Exception):
    """Comes before Numba's constructors, which add colours and their own locations."""

    __init__ = Exception.__init__


def derive_from(numba_errors: ModuleType) -> None:
    for name in sorted(errors.__all__, key=lambda name: len(getattr(errors, name).mro())):
        ours, theirs = getattr(errors, name), getattr(numba_errors, name, None)
        if theirs is None or issubclass(ours, theirs):
            continue
        own = tuple(base for base in ours.__bases__ if not issubclass(theirs, base))
        plain = (
            (_PlainMessage,) if ours in (errors.NumbaError, errors.NumbaWarning) else ()
        )
        ours.__bases__ = (*own, *plain, theirs)
