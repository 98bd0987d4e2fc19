"""Smalti: an open compiler for GPU kernels written in Python."""

from smalti._compiled import CompiledKernel, compile
from smalti._native import KernelFault

__all__ = ["CompiledKernel", "KernelFault", "compile"]
