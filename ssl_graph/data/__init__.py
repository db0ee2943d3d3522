"""Data sets, their splits, and the benchmarks' readers. Everything here is NumPy."""
