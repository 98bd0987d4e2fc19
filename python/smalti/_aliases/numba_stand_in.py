"""The names that kernels take from `numba` itself, for where Numba is not installed.

`smalti run` imports this file as `numba`, and as `numba_cuda_mlir`.
"""

from collections.abc import Callable
from typing import Any

from smalti import cuda
from smalti.cuda import config, errors, extending, types

# Older than any release, so that a library that asks does without Numba.
__version__ = "0.0.0"

_FROM_THE_THREAD_LANGUAGE = ("from_dtype", "literal_unroll", "typeof")


def _only_for_gpus(name: str) -> Callable[..., Any]:
    def decorator(*arguments: Any, target: str = "cpu", **options: Any) -> Any:
        if target != "cuda":
            raise ModuleNotFoundError(
                f"{name}(target={target!r}) needs Numba, which is not installed; "
                'Smalti has only target="cuda"',
                name="numba",
            )
        return getattr(cuda, name)(*arguments, **options)

    return decorator


vectorize = _only_for_gpus("vectorize")
guvectorize = _only_for_gpus("guvectorize")


def __getattr__(name: str) -> Any:
    for module in (types, errors):
        if name in module.__all__:
            return getattr(module, name)
    if name in _FROM_THE_THREAD_LANGUAGE:
        return getattr(cuda, name)
    raise AttributeError(
        f"{__name__}.{name} needs Numba, which is not installed; "
        "Smalti has only its GPU side"
    )


__all__ = ["config", "errors", "extending", "guvectorize", "types", "vectorize"]
__all__ += types.__all__
