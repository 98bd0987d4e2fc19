"""`cuda.bf16`, with the type under its name in C."""

from smalti.cuda.bf16 import *  # noqa: F403
from smalti.cuda.types import bfloat16

nv_bfloat16 = bfloat16
