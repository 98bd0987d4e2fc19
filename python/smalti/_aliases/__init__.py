"""`smalti run`: Python, with the other compilers' import names leading to Smalti."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

_STARTUP = os.path.join(os.path.dirname(__file__), "startup")


def become_python(arguments: Sequence[str]) -> NoReturn:
    """Replaces this process, so that signals, exit codes and tracebacks are Python's.

    The aliases travel in the environment, which child processes inherit.
    """
    path = filter(None, [_STARTUP, os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
    os.execve(sys.executable, [sys.executable, *arguments], environment)
