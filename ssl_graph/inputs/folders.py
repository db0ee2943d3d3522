"""The layout of a kind with one example in each file: a folder for each split and class."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ssl_graph.errors import refusing
from ssl_graph.inputs.source import Source
from ssl_graph.reading.layout import place_folders
from ssl_graph.reading.options import Reading
from ssl_graph.tasks.task import task_of

CHUNK_FILES = 8192
_HIDDEN = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


@dataclass(frozen=True, eq=False)
class Files(Source):
    """A row's id is its path within the folder."""

    has_folders = True

    files: list[Path]

    @classmethod
    def reads(cls, path: Path) -> float:
        return len(files_in(path, cls.takes)) if path.is_dir() else super().reads(path)

    @classmethod
    def takes(cls, file: Path) -> bool:
        return file.suffix.lower() in cls.suffixes

    @classmethod
    def read(cls, path: Path, reading: Reading, columns: Collection[str]) -> Self:
        files, root = (files_in(path, cls.takes), path) if path.is_dir() else ([path], path.parent)
        ids = [_printable(file.relative_to(root).as_posix()) for file in files]
        trees = [tuple(name.split("/")[:-1]) for name in ids]
        places = place_folders(set(trees), reading)
        splits, labels = ([places[tree][part] for tree in trees] for part in (0, 1))
        found = cls(path, ids, labels, splits, files, reading=reading)
        parser = task_of(reading).parser_type.of(reading)
        # One file may lie in the folders of two classes.
        labels[:] = parser.united(labels, lambda: found.checksums(range(len(ids))))
        return found

    @classmethod
    def read_in_chunks(
        cls, path: Path, reading: Reading, columns: Collection[str]
    ) -> Iterator[Self]:
        return cls.read(path, reading, columns).divided(CHUNK_FILES)

    def divided(self, most: int) -> Iterator[Self]:
        """Evenly, as a last part of unreadable files alone would be an error."""
        for rows in np.array_split(np.arange(len(self.ids)), -(-len(self.ids) // most)):
            lists = self.ids, self.labels, self.splits, self.files
            parts: Any = [each[rows[0] : rows[-1] + 1] for each in lists]
            yield type(self)(self.path, *parts, reading=self.reading)

    @classmethod
    def of(cls, files: list[Path]) -> Self:
        return cls(Path(), list(map(str, files)), [""] * len(files), ["train"] * len(files), files)

    def contents(self, rows: Sequence[int]) -> Iterator[bytes]:
        for file in (self.files[row] for row in rows):
            try:
                yield file.read_bytes()
            except OSError:
                yield os.fsencode(file)


def _printable(name: str) -> str:
    """A file's name need not be valid text. Its stray bytes become \\xNN."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def files_in(
    folder: Path, takes: Callable[[Path], bool], above: tuple[Path, ...] = ()
) -> list[Path]:
    """In the order of their paths. Links are followed, except in a circle."""
    if folder.resolve() in above:
        return []
    with refusing(f"cannot list {folder}", OSError):
        entries = sorted(p for p in folder.iterdir() if not p.name.startswith(_HIDDEN))
    files = []
    for entry in entries:
        if entry.is_dir():
            files += files_in(entry, takes, (*above, folder.resolve()))
        # A broken link stays, to be listed as unreadable. A pipe would block for ever.
        elif takes(entry) and (entry.is_file() or not entry.exists()):
            files.append(entry)
    return files
