"""Smalti: an open compiler for GPU kernels written in Python."""

from smalti._compiled import CompiledKernel, compile
from smalti._native import KernelFault
from smalti._stored import load

__all__ = ["CompiledKernel", "KernelFault", "compile", "load"]
