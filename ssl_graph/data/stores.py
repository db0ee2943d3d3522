"""Where a training set's examples are kept. Training reaches them only through `RowStore`."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np


class RowStore(Protocol):
    @property
    def shape(self) -> tuple[int, ...]:
        """(rows, …), as of an array."""

    def __len__(self) -> int: ...

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The examples at these indices, as a new array in the form of `Rows.x`."""

    def fingerprint(self) -> int:
        """32 bits that change with the examples. Checkpoints hold it."""


@dataclass(frozen=True, eq=False)
class InMemory:
    x: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.x.shape

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.x[rows])

    def fingerprint(self) -> int:
        return zlib.crc32(np.ascontiguousarray(self.x).data)


def in_chunks(store: RowStore, rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (store.take(rows[start : start + size]) for start in range(0, len(rows), size))
