"""A label file as it was read: its lines, each with the row that it names."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.checked import cells_of, other_content, sureness_of
from ssl_graph.reading.labels.keys import JoinMethod
from ssl_graph.reading.labels.rewritten import restored_classes
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.names import listing

ADDED = Path("add_labels")  # In place of the path of labels that came as values.
_ROUNDED = re.compile(r"\d{15}0+|\d([.,]\d+)?[eE]\+\d\d")  # A spreadsheet keeps 15 digits.


class Line(NamedTuple):
    id: str  # What the line calls its row: a key, a path or a number.
    check: str  # The checksum of the row's content when we wrote the line. "" in a user's own file.
    row: int | None  # The row of the source that it means, if one was found.
    label: str
    given: str = ""  # The label that the row had when we wrote the line.
    is_changed: bool = False  # Whether it has no row because its row has other content now.
    who: str = ""  # Its annotator, if the file names one.
    version: str = ""  # In given_labels.csv, the version of the label that we wrote.
    is_by_number: bool = False  # Whether its id is a row's place, and no key.
    was_written: bool = False  # Whether we wrote it, though its checksum may have been emptied.
    handle: str = ""  # The record's name for its row, which `labeling/` fills in later.


@dataclass(frozen=True)
class LabelFile:
    path: Path
    lines: list[Line]  # The lines that have a label.
    method: JoinMethod  # How they were joined to the rows.
    column: str | None = None  # The column of labels. None if the file is ours.
    key: str | None = None  # The source's column that it was joined on, if any.
    blanks: list[Line] = field(default_factory=list)  # The lines whose label may have been emptied.
    opinions: list[Line] = field(default_factory=list)  # In a tool's export, each person's answer.
    groups: dict[int, str] = field(default_factory=dict)  # By row, from the column of --group.
    annotator: str = ""  # The person of every line that names none.

    # With these three, the record notices ids that meant other rows in an earlier round.
    # The labels by row, if the ids that were joined on `key` were row numbers instead.
    numbered: dict[int, str] = field(default_factory=dict)
    may_be_cut_from_ours: bool = False  # Whether it has `id` and `label`, and row numbers for ids.
    landmarks: list[tuple[str, str]] = field(default_factory=list)  # See `landmarks_of`.

    # Two columns that we filled with classes. They show whether a spreadsheet has rewritten those.
    suggestions: list[str] = field(default_factory=list)
    witness: list[str] = field(default_factory=list)

    @property
    def is_ours(self) -> bool:
        """Whether a round wrote it, or it names the rows by their own ids as such a file does."""
        return self.column is None

    @property
    def how(self) -> str:
        return self.method.in_words

    @property
    def all_lines(self) -> list[Line]:
        """Each person's own lines if the file has those, and else all, with a label or without."""
        return self.opinions or [*self.lines, *self.blanks]

    @property
    def labels(self) -> dict[int, str]:
        return {line.row: line.label for line in self.lines if line.row is not None}

    def with_classes_restored(self, classes: Collection[str]) -> "LabelFile":
        """Undo what a spreadsheet has made of any of these classes, such as 1.1 of 1.10."""
        labels = [line.label for line in self.lines]
        written = [*self.suggestions, *self.witness]
        restored = restored_classes(labels, classes, written, self.path, self.is_ours)
        if not restored:
            return self
        lines = []
        for line in self.lines:
            label = restored.get(line.label, line.label)
            given = restored.get(line.given, line.given)
            lines.append(line._replace(label=label, given=given))
        return replace(self, lines=lines)

    def require_rows(self, source: Catalog) -> None:
        """Refuse the file if a line's row has changed, or does not exist."""
        if changed := [line.id for line in self.lines if line.is_changed]:
            raise other_content(changed, self.path, source)
        if absent := [line.id for line in self.lines if line.row is None]:
            if all(map(_ROUNDED.fullmatch, absent)):
                raise InputError(
                    f"a spreadsheet has rounded the long ids of {self.path}, as to {absent[0]!r}, "
                    "so they name no row. Use a copy from before, and import that column as text. "
                    "Or delete it, so that the rows are found by their other columns"
                )
            raise InputError(
                f"{self.path} labels {len(absent)} that {source.path} does not have: "
                f"{listing(absent)}. They were looked for {self.method.where_looked}; see --id"
            )


def landmarks_of(table: pd.DataFrame) -> list[tuple[str, str]]:
    """Pairs of an id and a mark, by which the round that wrote a file of ours can be recognized.

    The mark is the line's checksum. predictions.csv has none, so there it is the line's figures.
    """
    marks = cells_of(table, "check")
    if not any(marks):
        figures = zip(sureness_of(table), cells_of(table, "familiarity"), strict=True)
        marks = [_figures_as_mark(*pair) for pair in figures]
    pairs = zip(cells_of(table, "id"), marks, strict=True)
    return [(name, mark) for name, mark in pairs if name and mark]


def _figures_as_mark(confidence: str, familiarity: str) -> str:
    """A spreadsheet may have saved them with a decimal comma, and without a closing .0."""
    if not (confidence and familiarity):
        return ""
    return f"{spelling_key(confidence)} {spelling_key(familiarity)}".replace(",", ".")
