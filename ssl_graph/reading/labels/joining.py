"""Joins a table of labels to the data: finds each line's label, and the row that the line means.

A *line* is always one of the label file, and a *row* one of the data, which is the `source`. A
table is *ours* if a round wrote it, as it does label_next.csv, or if it was cut from such a file.
Its column `id` then holds the rows' own ids, and `check` their checksums. In any other table, the
column that names the rows has to be found.
"""

import logging
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.exports.tools import Export
from ssl_graph.reading.labels.checked import cells_of, is_of_predictions, is_ours, join_ours
from ssl_graph.reading.labels.columns import VERSION, without_annotators, without_groups
from ssl_graph.reading.labels.keys import Join, JoinBy, JoinMethod, by_number, join_to_rows
from ssl_graph.reading.labels.lines import ADDED, LabelFile, Line, landmarks_of
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.labels.paths import join_to_files
from ssl_graph.reading.labels.rewritten import WITNESS
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.options import ROW_NUMBERS
from ssl_graph.reading.tables.names import find_column, listing
from ssl_graph.runs.log import quietly

# Only our files of questions have these.
_QUESTION_COLUMNS = ("reason", "suggestion", "disputed answers")

log = logging.getLogger(__name__)


class Origin(Enum):
    USER = auto()  # Any file or DataFrame. Its columns show whether it is ours.
    ROUND = auto()  # A file that a round has written into its folder.
    OWN_IDS = auto()  # A program's labels by the rows' own ids, which are joined as ours are.


class LabelTable(NamedTuple):
    """A label file that has been read, and not yet joined."""

    cells: pd.DataFrame
    path: Path  # Messages call the table so.
    origin: Origin = Origin.USER
    column: str | None = None  # The column of labels, if the caller knows it.
    export: Export | None = None  # Set if a labeling tool wrote the file.


def labels_in(table: LabelTable, source: Catalog, parser: LabelParser) -> LabelFile:
    """Find each line's label and row.

    A line that fits no row is kept with the row None, and `LabelFile.require_rows` refuses it. A
    table whose lines could mean different rows is refused here.
    """
    parsed = _ParsedTable(table, source, parser)
    # The lines that have a label decide how the table is joined.
    join = parsed.join(parsed.labeled)
    groups = parsed.groups_by_row()
    method, blanks = parsed.blank_lines(join.method)
    opinions = parsed.opinions()
    parsed.tell_of(join)

    has_row_numbers = parsed.has_id_and_label and bool(join.numbered)
    are_present_numbers = source.reading.id_column in ROW_NUMBERS or table.path == ADDED
    return LabelFile(
        table.path,
        _united(parsed.lines(parsed.labeled, join), parser),
        method,
        column=None if parsed.is_ours else parsed.label_columns[0],
        key=join.key,
        blanks=blanks,
        opinions=opinions,
        groups=groups,
        numbered=parsed.labels_if_numbered(join),
        may_be_cut_from_ours=has_row_numbers and not are_present_numbers,
        landmarks=landmarks_of(parsed.cells) if parsed.is_ours else [],
        suggestions=cells_of(parsed.cells, "suggestion"),
        witness=parsed.our_column(WITNESS),
    )


class _ParsedTable:
    """A table whose columns have been told apart. Its lines are numbered from 0."""

    def __init__(self, table: LabelTable, source: Catalog, parser: LabelParser) -> None:
        self.table, self.path, self.source = table, table.path, source

        # Names of annotators and of groups are set aside, or they could pass for labels or keys.
        cells = table.cells
        self.annotators = [""] * len(cells)
        if table.origin is not Origin.ROUND and not table.column:
            cells, self.annotators = without_annotators(cells, source)
        cells, self.groups = without_groups(cells, source)
        self.cells = cells

        self.has_id_and_label = all(find_column(cells, [name]) for name in ("id", "label"))
        self.is_ours = self.has_id_and_label and (
            table.origin is not Origin.USER or is_ours(cells, source)
        )
        is_export = table.export is not None
        if self.is_ours:
            self.label_columns = ["label"]
            self.labels = parser.in_our_file(cells, source, self.path, is_export)
        else:
            self.label_columns, self.labels = parser.in_file(
                cells, source, self.path, table.column, is_export
            )

        # A cell is blank if it is empty, or holds a mark such as NA.
        self.blank_cells = {label for label in set(self.labels) if not parser.key(label)}
        if marks := sorted(self.blank_cells - {""}):
            log.info(f"{self.path.name}: read {listing(marks)} as unlabeled")
        self.counted = self._lines_without_predictions()
        self.labeled = [i for i in self.counted if self.labels[i] not in self.blank_cells]

    def _lines_without_predictions(self) -> list[int]:
        """Someone may hand predictions.csv back. A model's predictions are no labels."""
        origins = cells_of(self.cells, "source")
        if not is_of_predictions(self.cells) or "predicted" not in origins:
            return list(range(len(self.cells)))
        log.warning(
            f"{self.path.name}: passed over the rows whose source is 'predicted', not 'given'"
        )
        return [i for i, origin in enumerate(origins) if origin != "predicted"]

    def join(self, numbers: list[int]) -> Join:
        """Find the rows of the lines with these numbers."""
        if not numbers:
            return Join([], [], JoinMethod(JoinBy.NOTHING))
        cells = self.cells.iloc[numbers]
        if self.is_ours:
            return join_ours(cells, self.source, self.path)
        if self.source.has_folders:
            return join_to_files(cells.drop(columns=self.label_columns), self.source, self.path)
        if len(cells.columns) == len(self.label_columns):
            return self._join_in_order(numbers)
        return join_to_rows(cells.drop(columns=self.label_columns), self.source, self.path)

    def _join_in_order(self, numbers: list[int]) -> Join:
        """A table of labels alone must have one line for each row."""
        lines, rows = len(self.cells), len(self.source.ids)
        if lines != rows:
            raise InputError(
                f"{self.path} has no ids, and {lines:,} labels for the {rows:,} rows of "
                f"{self.source.path}. Add a column id, or give every row a label or NA"
            )
        join = by_number([str(i) for i in numbers], self.source, first=0)
        return join._replace(method=JoinMethod(JoinBy.ORDER))

    def lines(self, numbers: list[int], join: Join) -> list[Line]:
        """The lines with these numbers. `join` must be that of the same numbers."""
        checks = self.our_column("check")
        earlier_labels = self.our_column("given")
        versions = self.our_column(VERSION)
        filled_by_us = [versions, *(self.our_column(name) for name in _QUESTION_COLUMNS)]
        return [
            Line(
                id=join.ids[place],
                check=checks[i],
                row=join.rows[place],
                label=self.labels[i],
                given=earlier_labels[i],
                is_changed=place in join.changed,
                who=self.annotators[i],
                version=spelling_key(versions[i]),
                is_by_number=place in join.numbered,
                was_written=any(column[i] for column in filled_by_us),
            )
            for place, i in enumerate(numbers)
        ]

    def our_column(self, name: str) -> list[str]:
        """A column that we write. In a user's own table, one of that name means nothing to us."""
        return cells_of(self.cells, name) if self.is_ours else [""] * len(self.cells)

    def blank_lines(self, method: JoinMethod) -> tuple[JoinMethod, list[Line]]:
        """The lines without a label. They matter since an emptied cell takes a label back.

        They count only if all lines together are joined by the same `method` as the labeled ones.
        If none is labeled, they decide the method, which is why it is returned too.
        """
        # In a file of questions, a tool's export or a file of votes, a blank takes nothing back.
        asks = self.is_ours and any(find_column(self.cells, [name]) for name in _QUESTION_COLUMNS)
        if asks or self.table.column or len(self.labeled) == len(self.counted):
            return method, []
        try:
            with quietly():
                join = self.join(self.counted)
        except InputError:  # Lines without a label need not name a row.
            return method, []
        if self.labeled and join.method != method:
            return method, []
        lines = self.lines(self.counted, join)
        return join.method, [line for line in lines if line.label in self.blank_cells]

    def opinions(self) -> list[Line]:
        """A line for each person's answer, if the table is an export with several annotators."""
        if self.table.export is None:
            return []
        by_line = self.table.export.opinions
        numbers = list(by_line)
        lines = self.lines(numbers, self.join(numbers))
        return [
            line._replace(label=label, who=who)
            for i, line in zip(numbers, lines, strict=True)
            for who, label in by_line[i].items()
        ]

    def groups_by_row(self) -> dict[int, str]:
        numbers = [i for i, group in enumerate(self.groups) if group]
        pairs = zip(self.join(numbers).rows, numbers, strict=True)
        return {row: self.groups[i] for row, i in pairs if row is not None}

    def labels_if_numbered(self, join: Join) -> dict[int, str]:
        """Where the key column was a guess: the labels by row, were the ids row numbers instead."""
        if join.key is None or self.source.reading.id_column is not None:
            return {}
        pairs = zip(by_number(join.ids, self.source).rows, self.labeled, strict=True)
        return {row: self.labels[i] for row, i in pairs if row is not None}

    def tell_of(self, join: Join) -> None:
        # In our files a line without a row counts too, since the record may yet find that row.
        found = set(join.ids) if self.is_ours else set(join.rows) - {None}
        if found or self.table.origin is not Origin.ROUND:
            log.info(
                f"Joined   {len(found):,} label(s) from {listing(self.label_columns)} of "
                f"{self.path}, {join.method.in_words}"
            )


def _united(lines: list[Line], parser: LabelParser) -> list[Line]:
    """Let the task combine the labels that one person's lines give to one row."""
    labels = parser.united(
        [line.label for line in lines],
        lambda: [(line.who, line.id, line.check, line.row) for line in lines],
    )
    return [line._replace(label=label) for line, label in zip(lines, labels, strict=True)]
