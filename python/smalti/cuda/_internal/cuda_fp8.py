"""Another name for `cuda.fp8`."""

from smalti.cuda.fp8 import *  # noqa: F403
