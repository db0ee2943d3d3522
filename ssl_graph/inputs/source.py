"""What a path holds: a folder of images, one image, a table or arrays."""

import hashlib
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.arrays import read_npz
from ssl_graph.inputs.labels.classes import label_text
from ssl_graph.inputs.tabular import files as tables
from ssl_graph.inputs.tabular.files import find_column, fold, listing, read_table
from ssl_graph.inputs.tabular.numbers import read_numbers, spellings
from ssl_graph.inputs.vision import pixels as images

Items: TypeAlias = list[Path] | pd.DataFrame | np.ndarray

_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_NO_CLASS = ("unlabeled", "unlabelled")
_HIDDEN = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


@dataclass(frozen=True)
class Source:
    """Examples in input order, with what the source itself says about each."""

    path: Path
    items: Items
    ids: list[str]  # A path within the folder, or the row's number counted from 1.
    labels: list[str]  # As typed; "" for none.
    splits: list[str]  # "train", "val" or "test"

    def checksums(self, rows: Sequence[int]) -> list[str]:
        """A short name for each row's content, by which a label finds a row that has moved."""
        contents: Iterable[bytes]
        if isinstance(self.items, pd.DataFrame):
            # By value, so that saving the table in another way changes nothing.
            cells, numbers = self.items.iloc[list(rows)], read_numbers(self.items).iloc[list(rows)]
            columns = [spellings(cells[name], numbers[name]) for name in sorted(cells, key=fold)]
            contents = ("|".join(row).encode() for row in zip(*columns, strict=True))
        elif isinstance(self.items, np.ndarray):
            contents = (self.items[row].tobytes() for row in rows)
        else:
            contents = (_content(self.items[row]) for row in rows)
        # The letter keeps a spreadsheet from reading it as a number.
        return [f"r{hashlib.sha256(content).hexdigest()[:12]}" for content in contents]


def kind_of(path: Path) -> Literal["images", "table", "arrays"]:
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
        return "images"
    if path.suffix.lower() in tables.SUFFIXES:
        return "table"
    if path.suffix.lower() == ".npz":
        return "arrays"
    raise InputError(f"{path} is not a folder, an image, .npz or {', '.join(tables.SUFFIXES)}")


def read_source(path: Path, target: str | None = None, columns: Collection[str] = ()) -> Source:
    """A table's labels are in its column `target`. `columns` are others that it should have."""
    kind = kind_of(path)
    if target is not None and kind != "table":
        raise InputError(f"only a table has a target column such as {target!r}, and {path} is none")
    if kind == "images":
        return _read_folder(path)
    items: Items
    if kind == "arrays":
        items, y = read_npz(path)
        labels = None if y is None else pd.Series(y)
    else:
        items, labels = read_table(path, [target] if target else columns), None
        if target is not None:
            if (column := find_column(items, [target])) is None:
                raise InputError(f"{path} has no column {target!r}, only {listing(items, 50)}")
            labels = items.pop(column)
    ids = [str(row + 1) for row in range(len(items))]
    typed = [""] * len(ids) if labels is None else label_text(labels)
    return Source(path, items, ids, typed, ["train"] * len(ids))


def _read_folder(root: Path) -> Source:
    files = _image_files(root) if root.is_dir() else [root]
    if not files:
        raise InputError(f"{root} holds no images")
    names = [file.relative_to(root if root.is_dir() else root.parent) for file in files]
    labels, splits = [], []
    for name in names:
        folders = list(name.parts[:-1])
        is_split = folders and fold(folders[0]) in _SPLITS
        splits.append(_SPLITS[fold(folders.pop(0))] if is_split else "train")
        labels.append(
            printable(folders[0]) if folders and fold(folders[0]) not in _NO_CLASS else ""
        )
    return Source(root, files, [printable(name.as_posix()) for name in names], labels, splits)


def printable(name: str) -> str:
    """A file's name need not be valid text. Its stray bytes become \\xNN."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _image_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """In the order of their paths. Links are followed, except in a circle."""
    if folder.resolve() in above:
        return []
    try:
        entries = sorted(p for p in folder.iterdir() if not p.name.startswith(_HIDDEN))
    except OSError as error:
        raise InputError(f"cannot list {folder}: {error.strerror}") from error
    files = []
    for entry in entries:
        if entry.is_dir():
            files += _image_files(entry, (*above, folder.resolve()))
        # A broken link stays, to be listed as unreadable. A pipe would block for ever.
        elif entry.suffix.lower() in images.SUFFIXES and (entry.is_file() or not entry.exists()):
            files.append(entry)
    return files


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return os.fsencode(path)
