"""Seeded random programs in both languages, and outside judges of their results."""
