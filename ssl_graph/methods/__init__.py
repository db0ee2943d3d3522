"""Consistency methods, one a file."""
