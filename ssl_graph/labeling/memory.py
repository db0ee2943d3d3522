"""What a label file said when it was last read.

The record keeps one memory for each file and person, and one for a file's lines that name nobody.
Values that a program passes to `add_labels` get no memory, so they are always news.

We write the folder's own files again and again under the same names, and a user may save an old
copy over a new one. So a line is remembered together with its *edition*, which tells those
writings apart:

- A line of given_labels.csv has a `version`, which changes whenever the row's label does.
- A line without a checksum in a file of questions has the edition of that whole file, since its
  bare id may mean another row in the next round's file.
- Any other line has the edition "".
"""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from ssl_graph.labeling.migration import UnrecordedReading
from ssl_graph.labeling.record import FILE, OPINION, ROUNDS, VERSIONS, Record, line_name
from ssl_graph.reading.labels.lines import ADDED, LabelFile, Line
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.runs.journal import Entry
from ssl_graph.runs.rounds import LabelFolder


class RememberedLine(NamedTuple):
    handle: str  # Of the row that the line meant.
    label: str
    edition: str = ""

    def stored(self) -> list[str]:
        return list(self) if self.edition else [self.handle, self.label]


class LastReading(NamedTuple):
    subject: str  # Of the FILE entry: the path from the folder, with "#" and any person's name.
    absolute: str  # The same, with the absolute path.
    stored: dict[str, Any] | None  # The entry's value. None if the file has not been read.


class FileMemory:
    """The last reading of the lines by the person `who`, or with "" of those that name nobody."""

    def __init__(self, file: LabelFile, who: str, record: Record, folder: LabelFolder) -> None:
        self._file, self._record = file, record
        self._is_in_folder = file.path in folder.label_files()
        self._is_given_labels = file.path == folder.given_labels
        self._edition = ""
        if self._is_in_folder and not self._is_given_labels:
            self._edition = edition_of(file.landmarks)

        self._reading = last_reading(file.path, who, record)
        stored = self._reading.stored or {}
        # Whether an edit to a line with a version has been read since the last round began.
        self._was_edited_this_round = stored.get("round") == len(record[ROUNDS])
        is_first_reading = self._reading.stored is None and file.path != ADDED
        if who and is_first_reading:  # The file may have been read before it was this person's.
            stored = last_reading(file.path, "", record).stored or {}

        self.how: str | None = stored.get("how")  # How its lines were joined to the rows then.
        self._lines = _remembered_lines(stored)
        self._labels: dict[tuple[str, str], str] = {}  # By handle and edition.
        for handle, label, edition in self._lines.values():
            # What the file said as nobody's is still news as this person's opinion.
            if not is_first_reading or who in record[OPINION].get(handle, ()):
                self._labels[handle, edition] = label

        is_unknown_file = is_first_reading and not stored and not self._is_in_folder
        self._unrecorded = UnrecordedReading(record, is_unknown_file)

    def recognize(self, lines: list[Line]) -> None:
        """This serves only migrated folders, which tell a file they once read by its lines."""
        self._unrecorded.recognize(lines)

    def said(self, line: Line) -> str | None:
        """What the file last said of this line's row, or else what we wrote there, or None."""
        written = self._record[VERSIONS].get(f"{line.handle} {line.version}")
        # A line of given_labels.csv that is as we wrote it is no news. There is one exception:
        # the user has edited it from A to B and back while the page ran, and so within one round.
        # The file then said B last, which the memory below knows, and A is news again.
        if line.label == written and not self._was_edited_this_round:
            return written
        key = line.handle, self._edition_of(line)
        if key in self._labels:
            return self._labels[key]
        return written or self._unrecorded.said(line)

    def had_label(self, line: Line, parser: LabelParser) -> bool:
        """Whether this line, which has no label now, had one before."""
        said = self.said(line)
        if said is None:  # We write no line without a label into given_labels.csv.
            return bool(line.version) or self._is_given_labels
        return said != line.label and bool(parser.key(said))

    def handle_of(self, line: Line) -> str:
        """The handle that a line with this id and checksum had last time, or ""."""
        remembered = self._lines.get(line_name(line.id, line.check))
        return remembered.handle if remembered else ""

    def labels(self) -> dict[str, str]:
        """What the file said last time, by handle."""
        return {line.handle: line.label for line in self._lines.values()}

    def entries(self, lines: list[Line]) -> list[Entry]:
        """The entry that adds these lines to the memory. Missing ones stay, as they may return."""
        noted = [line for line in lines if self._is_worth_remembering(line)]
        replaced = {(line.handle, self._edition_of(line)) for line in noted}
        remembered = {
            name: line
            for name, line in self._lines.items()
            if (line.handle, line.edition) not in replaced
        }
        for line in noted:
            name, edition = line_name(line.id, line.check), self._edition_of(line)
            if edition:
                name += f" {edition}"
            remembered[name] = RememberedLine(line.handle, line.label, edition)
        if self._file.path == ADDED or not remembered:
            return []

        stored_lines = {name: line.stored() for name, line in remembered.items()}
        value: dict[str, Any] = {"how": self._file.how, "lines": stored_lines}
        if self._was_edited_this_round or any(line.version for line in noted):
            value["round"] = len(self._record[ROUNDS])
        if not self._is_in_folder:
            value["path"] = self._reading.absolute
        return [Entry(FILE, self._reading.subject, value)]

    def _is_worth_remembering(self, line: Line) -> bool:
        said = self.said(line)
        if line.version and line.label == said:  # The record knows it by its version.
            return False
        return bool(line.label or said)

    def _edition_of(self, line: Line) -> str:
        if line.version:
            return line.version
        return "" if line.check else self._edition


def edition_of(landmarks: Iterable[tuple[str, str]]) -> str:
    """The edition of a file of questions: a checksum of its pairs of id and row checksum."""
    landmarks = sorted(landmarks)
    if not landmarks:
        return ""
    return f"e{zlib.crc32(repr(landmarks).encode()):08x}"


def last_reading(path: Path, who: str, record: Record) -> LastReading:
    """Look a file up by its relative or its absolute path, since the folder may have moved."""
    absolute = str(path.resolve())
    if who:
        absolute += f"#{quote(who, safe='')}"
    try:
        subject = Path(os.path.relpath(absolute, record.path.parent.resolve())).as_posix()
    except ValueError:  # It is on another drive.
        subject = absolute
    stored = record[FILE].get(subject)
    if not stored:
        latest_first = reversed(record[FILE].values())
        stored = next((each for each in latest_first if each.get("path") == absolute), None)
    return LastReading(subject, absolute, stored)


def forget_overwritten(path: Path, handles: set[str], edition: str, record: Record) -> list[Entry]:
    """The entry for a file of the folder that is written anew, in this edition, with these rows.

    Whatever is typed into the new file must count as news, so its lines are forgotten. The other
    lines are kept, in case a spreadsheet saves the earlier file once more.
    """
    stored = record[FILE].get(path.name)
    if stored is None:
        return []
    kept = {}
    for name, line in _remembered_lines(stored).items():
        if line.edition:
            is_kept = line.edition != edition
        else:
            has_checksum = " r" in name  # It follows the id, and begins with r.
            is_kept = has_checksum and line.handle not in handles
        if is_kept:
            kept[name] = line.stored()
    return [Entry(FILE, path.name, stored | {"lines": kept})]


def _remembered_lines(stored: dict[str, Any]) -> dict[str, RememberedLine]:
    """The lines of a FILE entry, each under its id, checksum and edition."""
    return {name: RememberedLine(*line) for name, line in stored.get("lines", {}).items()}
