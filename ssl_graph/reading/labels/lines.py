"""A label file as it was read: its lines, each with the row that it names."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.checked import cells_of, other_content
from ssl_graph.reading.labels.rewritten import meant
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.names import listing

ADDED = Path("add_labels")  # In place of the path of labels that came as values.


class Line(NamedTuple):
    id: str
    check: str  # In our own files.
    row: int | None  # Of the source.
    label: str
    given: str = ""  # The label that it was typed against.
    is_changed: bool = False  # Whether it has no row because its row has other content now.
    who: str = ""  # Its annotator, if the file names one.
    version: str = ""  # Of its label, in given_labels.csv.
    is_by_number: bool = False  # Whether its id is a row's place, and no key.
    was_written: bool = False  # Whether we wrote it, though its checksum may have been emptied.
    handle: str = ""  # The record's name for its row, once that is found.


@dataclass(frozen=True)
class LabelFile:
    path: Path
    lines: list[Line]  # Those that have a label.
    how: str = ""  # They were joined to the rows.
    suggestions: list[str] = field(default_factory=list)  # The classes of the run that asked.
    column: str | None = None  # Of the labels. None in our own files.
    key: str | None = None  # The source's column that it was joined on,
    numbered: dict[int, str] = field(default_factory=dict)  # and its labels by row number.
    groups: dict[int, str] = field(default_factory=dict)  # By row, from the column of --group.
    blanks: list[Line] = field(default_factory=list)  # Lines without a label, unless it asks.
    opinions: list[Line] = field(default_factory=list)  # A tool's export has each person's.
    landmarks: list[tuple[str, str]] = field(default_factory=list)  # They tell its round.
    may_be_cut_from_ours: bool = False  # Whether it has row numbers in a column id.
    witness: list[str] = field(default_factory=list)  # Its column of that name.
    annotator: str = ""  # The person of every line that names none.

    @property
    def is_ours(self) -> bool:
        return self.column is None

    @property
    def all_lines(self) -> list[Line]:
        return self.opinions or [*self.lines, *self.blanks]

    def with_classes_restored(self, classes: Collection[str]) -> "LabelFile":
        """With each of `classes` that a spreadsheet has rewritten as it was meant."""
        labels, others = (line.label for line in self.lines), [*self.suggestions, *self.witness]
        found = meant(labels, classes, others, self.path, self.is_ours)
        lines = [
            line._replace(
                label=found.get(line.label, line.label), given=found.get(line.given, line.given)
            )
            for line in (self.lines if found else ())
        ]
        return replace(self, lines=lines) if found else self

    @property
    def labels(self) -> dict[int, str]:
        return {line.row: line.label for line in self.lines if line.row is not None}

    def require_rows(self, source: Catalog) -> None:
        if changed := [line.id for line in self.lines if line.is_changed]:
            raise other_content(changed, self.path, source)
        if absent := [line.id for line in self.lines if line.row is None]:
            raise InputError(
                f"{self.path} labels {len(absent)} that {source.path} does not have: "
                f"{listing(absent)}. They were looked for {self.how.removeprefix('joined ')}; "
                "see --id"
            )


def landmarks_of(table: pd.DataFrame) -> list[tuple[str, str]]:
    """Each id of a file of ours with its checksum, or in predictions.csv with its figures."""
    ids, marks = cells_of(table, "id"), cells_of(table, "check")
    if not any(marks):
        figures = (cells_of(table, name) for name in ("confidence", "familiarity"))
        # As a spreadsheet may have saved them: with a decimal comma, and without a closing .0.
        marks = [
            " ".join(spelling_key(each).replace(",", ".") for each in pair) if all(pair) else ""
            for pair in zip(*figures, strict=True)
        ]
    return [pair for pair in zip(ids, marks, strict=True) if all(pair)]
