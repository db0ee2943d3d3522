"""The layout of a kind with one example in each file: a folder for each split and class."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Source
from ssl_graph.reading.layout import place_folders
from ssl_graph.reading.options import Reading
from ssl_graph.runs.rounds import LOCK
from ssl_graph.tasks.task import task_of

CHUNK_FILES = 8192
_HIDDEN = (".", "~$", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
_MOST_KINDS = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Files(Source):
    """A row's id is its path within the folder."""

    has_folders = True

    files: list[Path]
    others: Mapping[str, str] = field(default_factory=dict, kw_only=True)  # As `passed_over`.

    @classmethod
    def reads(cls, path: Path) -> float:
        return len(files_in(path, cls.takes)) if path.is_dir() else super().reads(path)

    @classmethod
    def takes(cls, file: Path) -> bool:
        return file.suffix.lower() in cls.suffixes

    @classmethod
    def why_not(cls, file: Path, reading: Reading) -> str:
        """Why a file of the folder is no row, or "" if it is one."""
        if cls.takes(file):
            return ""
        kind = f"a {file.suffix.lower()} file" if file.suffix else "a file without a suffix"
        return f"{_printable(kind)} among {cls.noun}"

    @property
    def passed_over(self) -> Mapping[str, str]:
        return self.others

    @classmethod
    def read(cls, path: Path, reading: Reading, columns: Collection[str]) -> Self:
        files, others, root = [path], {}, path.parent
        if path.is_dir():
            root, reasons = (
                path,
                {file: why or cls.why_not(file, reading) for file, why in _walk(path)},
            )
            files = [file for file, why in reasons.items() if not why]
            others = {_name_of(file, root): why for file, why in reasons.items() if why}
            _tell_of(others)
        ids = [_name_of(file, root) for file in files]
        trees = [tuple(name.split("/")[:-1]) for name in ids]
        places = place_folders(set(trees), reading)
        splits, labels = ([places[tree][part] for tree in trees] for part in (0, 1))
        found = cls(path, ids, labels, splits, files, reading=reading, others=others)
        parser = task_of(reading).parser_type.of(reading)
        # One file may lie in the folders of two classes.
        labels[:] = parser.united(
            parser.in_folders(labels, path, reading), lambda: found.checksums(range(len(ids)))
        )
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


def _name_of(file: Path, root: Path) -> str:
    return _printable(file.relative_to(root).as_posix())


def _tell_of(passed_over: Mapping[str, str]) -> None:
    if counts := Counter(passed_over.values()).most_common():
        kinds = ", ".join(f"{why} ({count:,})" for why, count in counts[:_MOST_KINDS])
        log.info(
            f"Skipped  {len(passed_over):,} file(s): {kinds}{', …' * (len(counts) > _MOST_KINDS)}"
        )


def files_in(folder: Path, takes: Callable[[Path], bool]) -> list[Path]:
    return [file for file, why_not in _walk(folder) if not why_not and takes(file)]


def _walk(folder: Path, why: str = "", above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, str]]:
    """Every file in the order of the paths, each with a reason why no kind reads it, or "".

    Links are followed, except in a circle or in a folder that is passed over.
    """
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        if not why:
            raise InputError(f"cannot list {folder}: {error}") from error
        yield folder, why
        return
    above = *above, folder.resolve()
    is_run = folder / LOCK in entries  # Then its report is no document.
    for entry in entries:
        own = why or ("a hidden file" if entry.name.startswith(_HIDDEN) else "")
        if is_run and (len(above) > 1 or entry.name.startswith(("report", "round-"))):
            own = own or "a result of ssl-graph"
        if not entry.is_dir():
            # A broken link stays, to be listed as unreadable. A pipe would block for ever.
            is_ordinary = entry.is_file() or not entry.exists()
            yield entry, own or ("" if is_ordinary else "no ordinary file")
        elif entry.resolve() in above or (own and entry.is_symlink()):
            yield entry, own or "a link to a folder above it"
        else:
            yield from _walk(entry, own, above)
