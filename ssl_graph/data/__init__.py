"""Readers, splits and downloads. Everything here is NumPy."""
