"""The layout of a kind with one example in each file: a folder for each split and class."""

import os
import posixpath
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ssl_graph.errors import refusing
from ssl_graph.inputs.source import Source
from ssl_graph.inputs.tabular.files import fold

_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_NO_CLASS = ("unlabeled", "unlabelled")
_HIDDEN = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


@dataclass(frozen=True, eq=False)
class Files(Source):
    """A row's id is its path within the folder."""

    has_folders = True

    files: list[Path]

    @classmethod
    def reads(cls, path: Path) -> int:
        return len(_files(path, cls.suffixes)) if path.is_dir() else super().reads(path)

    @classmethod
    def read(cls, path: Path, target: str | None, columns: Collection[str]) -> Self:
        files, root = (_files(path, cls.suffixes), path) if path.is_dir() else ([path], path.parent)
        ids, labels, splits = [], [], []
        for name in (file.relative_to(root) for file in files):
            folders = list(name.parts[:-1])
            is_split = folders and fold(folders[0]) in _SPLITS
            splits.append(_SPLITS[fold(folders.pop(0))] if is_split else "train")
            is_class = folders and fold(folders[0]) not in _NO_CLASS
            labels.append(_printable(folders[0]) if is_class else "")
            ids.append(_printable(name.as_posix()))
        return cls(path, ids, labels, splits, files)

    @classmethod
    def of(cls, files: list[Path]) -> Self:
        return cls(Path(), list(map(str, files)), [""] * len(files), ["train"] * len(files), files)

    def contents(self, rows: Sequence[int]) -> Iterator[bytes]:
        for file in (self.files[row] for row in rows):
            try:
                yield file.read_bytes()
            except OSError:
                yield os.fsencode(file)

    def spelling(self, name: str) -> str:
        return posixpath.normpath(unicodedata.normalize("NFC", name).replace("\\", "/").strip())


def _printable(name: str) -> str:
    """A file's name need not be valid text. Its stray bytes become \\xNN."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _files(folder: Path, suffixes: Collection[str], above: tuple[Path, ...] = ()) -> list[Path]:
    """In the order of their paths. Links are followed, except in a circle."""
    if folder.resolve() in above:
        return []
    with refusing(f"cannot list {folder}", OSError):
        entries = sorted(p for p in folder.iterdir() if not p.name.startswith(_HIDDEN))
    files = []
    for entry in entries:
        if entry.is_dir():
            files += _files(entry, suffixes, (*above, folder.resolve()))
        # A broken link stays, to be listed as unreadable. A pipe would block for ever.
        elif entry.suffix.lower() in suffixes and (entry.is_file() or not entry.exists()):
            files.append(entry)
    return files
