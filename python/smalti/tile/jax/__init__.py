"""Tile kernels inside JAX's computations. Importing this needs JAX."""

from smalti.tile.jax._call import InputOutput, OutputPlaceholder, cutile_call

__all__ = ["InputOutput", "OutputPlaceholder", "cutile_call"]
