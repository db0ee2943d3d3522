"""Numba's compiler, with its cache wherever there is a place for one."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable], Any]:
    def compile_(function: Callable) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # A read-only install with no home: compile in each process.
            return njit(nogil=True, **options)(function)

    return compile_
