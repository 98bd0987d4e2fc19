"""Triton kernels to compare with. Nothing here imports Smalti."""
