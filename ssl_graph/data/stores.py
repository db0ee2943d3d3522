"""Where a training set's examples are kept. Training reaches them only through `RowStore`."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ssl_graph.errors import refusing

MOST_IN_MEMORY = 256_000_000  # bytes of decoded images
_FINGERPRINT_ROWS = 64
_CHUNK_VALUES = 2**24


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


class OnDisk(ABC):
    """Examples that are read when they are needed. Indexed like an array, it serves as `Rows.x`."""

    shape: tuple[int, ...]

    @abstractmethod
    def take(self, rows: np.ndarray) -> np.ndarray: ...

    def expect(self, rows: np.ndarray) -> None:  # noqa: B027
        """A hint that these will be taken soon."""

    def fingerprint(self) -> int:
        """Of a sample, since reading everything could take longer than training."""
        rows = np.unique(np.linspace(0, len(self) - 1, _FINGERPRINT_ROWS, dtype=int))
        return zlib.crc32(self.take(rows).data, len(self))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> np.ndarray:
        chosen = np.arange(len(self))[rows]
        return self.take(chosen) if np.ndim(chosen) else self.take(np.array([chosen]))[0]


class Subset(OnDisk):
    def __init__(self, whole: OnDisk, rows: np.ndarray) -> None:
        self.whole, self.rows, self.shape = whole, rows, (len(rows), *whole.shape[1:])

    def take(self, rows: np.ndarray) -> np.ndarray:
        return self.whole.take(self.rows[rows])

    def expect(self, rows: np.ndarray) -> None:
        self.whole.expect(self.rows[rows])


class MappedArray(OnDisk):
    """An .npy file, mapped afresh for each batch so that its pages do not pile up in the process.

    `prepare` turns some of its rows into the form of `Rows.x`.
    """

    def __init__(
        self, path: str | os.PathLike[str], prepare: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> None:
        self.path, self.prepare = Path(path).expanduser().absolute(), prepare
        self.shape = (len(self._mapped()), *self.take(np.arange(1)).shape[1:])

    def take(self, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.prepare(self._mapped()[rows]))

    def _mapped(self) -> np.ndarray:
        with refusing(f"cannot read {self.path}", OSError, ValueError, EOFError):
            return np.load(self.path, mmap_mode="r", allow_pickle=False)


class ReadAhead(OnDisk):
    """Examples that are read one by one. Threads read those that are expected in the meantime."""

    _waiting: dict[int, Future[np.ndarray]]

    @abstractmethod
    def read(self, row: int) -> np.ndarray: ...

    def expect(self, rows: np.ndarray) -> None:
        waiting = vars(self).setdefault("_waiting", {})
        for row in rows.tolist():
            if row not in waiting:
                waiting[row] = _threads(os.getpid()).submit(self.read, row)
        for row in list(waiting)[: max(0, len(waiting) - 4 * len(rows))]:  # They were not taken.
            waiting.pop(row).cancel()

    def take(self, rows: np.ndarray) -> np.ndarray:
        waiting, threads = vars(self).setdefault("_waiting", {}), _threads(os.getpid())
        futures = [waiting.pop(r, None) or threads.submit(self.read, r) for r in rows.tolist()]
        if not futures:
            return self.read(0)[None][:0]
        return np.ascontiguousarray(np.stack([future.result() for future in futures]))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_waiting": {}}


class TorchDataset(ReadAhead):
    """A map-style torch `Dataset`, whose items are examples or tuples that start with one.

    An item must be the same every time, and safe to read from several threads.
    """

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self.shape = (len(dataset), *self.read(0).shape)

    def read(self, row: int) -> np.ndarray:
        with refusing(f"cannot read item {row} of the {type(self.dataset).__name__}", Exception):
            item = self.dataset[row]
            x = np.asarray(item[0] if isinstance(item, tuple | list) else item)
            if x.dtype.kind not in "uif":
                raise ValueError(f"a {type(item).__name__} is no array, nor a tuple with one")
            if hasattr(self, "shape") and x.shape != self.shape[1:]:
                raise ValueError(f"its shape is {x.shape}, and the first's {self.shape[1:]}")
        return x.astype(np.float32) if x.dtype.kind == "f" else x


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """For each process, since a fork has none of its parent's."""
    return ThreadPoolExecutor(min(16, os.cpu_count() or 1), "reading")


def in_chunks(store: RowStore, rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """At most `size` rows at a time, and fewer if they are large."""
    size = rows_at_a_time(store.shape, size)
    return (store.take(rows[start : start + size]) for start in range(0, len(rows), size))


def rows_at_a_time(shape: tuple[int, ...], most: int) -> int:
    return max(1, min(most, _CHUNK_VALUES // int(np.prod(shape[1:]))))
