"""The modules from which Numba's users import the 16-bit and 8-bit floats."""
