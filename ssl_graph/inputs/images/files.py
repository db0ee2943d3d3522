"""Image files that are too many to hold decoded."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ssl_graph.data.stores import ReadAhead
from ssl_graph.errors import InputError, Unreadable
from ssl_graph.reading.pixels import Framing, as_pixels, opened


class ImageFiles(ReadAhead):
    def __init__(self, files: Sequence[Path], shape: Sequence[int], framing: Framing) -> None:
        self.files, self.framing, self.shape = files, framing, (len(files), *shape)

    def read(self, row: int) -> np.ndarray:
        try:
            return as_pixels(self.files[row], self.shape[1:], self.framing)
        except Unreadable as error:
            raise InputError(f"cannot read {self.files[row]}: {error}. Restore the file") from error


def unreadable_files(files: Sequence[Path]) -> dict[int, str]:
    """Decode each file now, so that a damaged one does not end the run hours later.

    Return the fault of each that cannot be read, by its row.
    """
    with ThreadPoolExecutor(min(16, os.cpu_count() or 1)) as pool:
        # In blocks, since `map` would make a future for every file at once.
        blocks = (pool.map(_fault, files[i : i + 1000]) for i in range(0, len(files), 1000))
        faults = tqdm(chain.from_iterable(blocks), "Checking", len(files), delay=2, disable=None)
        return {row: fault for row, fault in enumerate(faults) if fault}


def _fault(file: Path) -> str:
    try:
        with opened(file) as image:
            image.draft(None, (1, 1))
            image.load()
    except Unreadable as error:
        return str(error)
    return ""
