"""Smalti: an open compiler for GPU kernels written in Python."""
