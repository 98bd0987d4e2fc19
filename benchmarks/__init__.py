"""Smalti beside its peers on one GPU. Run `python -m benchmarks --help`."""
