"""The exceptions of the tile language."""

from smalti.frontend.diagnostics import SourceError


class TileError(SourceError):
    """A kernel could not be compiled. `loc` is the place and `message` the cause."""

    __module__ = "smalti.tile"

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:  # Tracebacks should show the public name.
            cls.__module__ = TileError.__module__


class TileSyntaxError(TileError):
    """The kernel uses Python syntax that the language lacks, or an undefined name."""


class TileTypeError(TileError):
    """A value has the wrong type, dtype or shape."""


class TileValueError(TileError):
    """A constant has the right type and a wrong value."""


class TileRecursionError(TileError):
    """Inlining or unrolling went past its limit."""


class TileStaticEvalError(TileError):
    """An expression that is evaluated at compile time failed."""


class TileStaticAssertionError(TileError):
    """The condition of a `static_assert` is false."""


class TileUnsupportedFeatureError(TileError):
    """The compiler or the target cannot do what the kernel asks."""


class TileInternalError(TileError):
    """The compiler failed on a kernel that it had accepted."""


class TileCompilerExecutionError(TileInternalError):
    """The back end or the assembler reported an error."""
