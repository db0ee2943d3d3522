"""What a label file said when it was last read."""

import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ssl_graph.labeling.migration import LabelsBefore
from ssl_graph.labeling.record import FILE, OPINION, ROUNDS, VERSIONS, Record, line_name
from ssl_graph.reading.labels.lines import ADDED, LabelFile, Line
from ssl_graph.runs.journal import Entry
from ssl_graph.runs.rounds import LabelFolder

# By a line's name: its row's handle, its label, and any edition of the file that it was in.
Lines = dict[str, list[str]]


class FileMemory:
    """Of one person's lines in a file, or of those that name nobody.

    We write the folder's files again and again, so a line there is known by its edition too.
    """

    def __init__(self, file: LabelFile, who: str, record: Record, folder: LabelFolder) -> None:
        self._file, self._record = file, record
        self._is_in_folder = file.path in folder.label_files()
        is_questions = self._is_in_folder and file.path != folder.given_labels
        self._edition = edition_of(file.landmarks) if is_questions else ""
        self._name, self._path, stored = last_reading(file.path, who, record)
        is_first = stored is None and file.path != ADDED
        unsigned = last_reading(file.path, "", record)[2] if who and is_first else None
        self._is_of_this_round = (stored or {}).get("round") == len(record[ROUNDS])
        self.how: str | None = (stored or unsigned or {}).get("how")
        self._lines: Lines = (stored or unsigned or {}).get("lines", {})
        self._said = {(h, *edition): label for h, label, *edition in self._lines.values()}
        if unsigned:  # It is somebody's now, so only what is their opinion already is no news.
            opinions = record[OPINION]
            self._said = {k: v for k, v in self._said.items() if who in opinions.get(k[0], ())}
        is_unknown = is_first and not unsigned and not self._is_in_folder
        self._before = LabelsBefore(record, is_unknown)

    def recognize(self, lines: list[Line]) -> None:
        """A file without a memory may still have been read, before there was a record."""
        self._before.recognize(lines)

    def said(self, line: Line) -> str | None:
        """What the file said of this line's row, or else what we wrote there."""
        written = self._record[VERSIONS].get(f"{line.handle} {line.version}")
        # While the page runs, a line as we wrote it may take an edit back. Later it is an old copy.
        if line.label == written and not self._is_of_this_round:
            return written
        return self._said.get(self._key(line), written or self._before.of(line))

    def handle_of(self, line: Line) -> str:
        return self._lines.get(line_name(*line[:2]), [""])[0]

    def labels(self) -> dict[str, str]:
        return {handle: label for handle, label, *_ in self._lines.values()}

    def entries(self, lines: list[Line]) -> list[Entry]:
        """To remember these lines by. One that is missing is remembered too, in case it returns."""
        noted = [line for line in lines if not line.version or line.label != self.said(line)]
        noted = [line for line in noted if line.label or self.said(line)]
        replaced = set(map(self._key, noted))
        now = {n: each for n, each in self._lines.items() if (each[0], *each[2:]) not in replaced}
        for line in noted:
            handle, *edition = self._key(line)
            now[" ".join([line_name(*line[:2]), *edition])] = [handle, line.label, *edition]
        if self._file.path == ADDED or not now:
            return []
        about: dict[str, Any] = {"how": self._file.how, "lines": now}
        if self._is_of_this_round or any(line.version for line in noted):
            about["round"] = len(self._record[ROUNDS])
        return [Entry(FILE, self._name, about if self._is_in_folder else about | self._path)]

    def _key(self, line: Line) -> tuple[str, ...]:
        edition = line.version or ("" if line.check else self._edition)
        return (line.handle, edition) if edition else (line.handle,)


def edition_of(landmarks: Iterable[tuple[str, str]]) -> str:
    """Of a file of questions, by the ids and checksums in it."""
    landmarks = sorted(landmarks)
    return f"e{zlib.crc32(repr(landmarks).encode()):08x}" if landmarks else ""


def last_reading(
    path: Path, who: str, record: Record
) -> tuple[str, dict[str, str], dict[str, Any] | None]:
    """The record's name for a person's lines in a file, its whole path, and what they said."""
    name = whole = str(path.resolve()) + (f"#{quote(who, safe='')}" if who else "")
    with suppress(ValueError):  # On another drive.
        name = Path(os.path.relpath(whole, record.path.parent.resolve())).as_posix()
    # The folder may have moved, with the file or without it.
    same = (each for each in reversed(record[FILE].values()) if each.get("path") == whole)
    return name, {"path": whole}, record[FILE].get(name) or next(same, None)


def forgetting(path: Path, handles: set[str], edition: str, record: Record) -> list[Entry]:
    """For a file that is written anew, with questions about these rows.

    What was typed for the other rows is remembered, in case the earlier file is saved again.
    """
    memory = record[FILE].get(path.name)
    if memory is None:
        return []

    def is_kept(name: str, handle: str, _: str, own_edition: str = "") -> bool:
        if own_edition:
            return own_edition != edition
        return " r" in name and handle not in handles

    lines = {name: each for name, each in memory["lines"].items() if is_kept(name, *each)}
    return [Entry(FILE, path.name, memory | {"lines": lines})]
