"""The values in a file's columns. Its formats are settled once, and hold for all its chunks."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Tabular
from ssl_graph.inputs.tables.categories import with_kinds
from ssl_graph.inputs.tables.choices import chosen
from ssl_graph.inputs.tables.columns import Column
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.dates import read_dates, telling_dates
from ssl_graph.reading.tables.names import find_column, listing
from ssl_graph.reading.tables.numbers import DecimalMarks, spellings, without_unit
from ssl_graph.reading.tables.vectors import vectors_in

# Each program saves truth in its own way.
_TRUTH = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n", "falsch", "faux", "falso"), 0.0),
}
_MOST_MISFITS = 1000  # So many distinct cells of a column are remembered for a message.

log = logging.getLogger(__name__)


@dataclass
class _Misfits:
    """A column's cells that are no number, date or category of those that training had."""

    first_row: int = 0
    unusual: int = 0  # How many of them training did not have either, as it had "unknown".
    cells: list[str] = field(default_factory=list)  # Distinct ones.


class ValueReader:
    """Reads the columns that a model was trained on.

    It is made from all chunks of a file, then called on each in turn, and then asked to `report`.
    """

    def __init__(self, columns: list[Column], chunks: Iterable[Tabular]) -> None:
        # Of a vector's entries the last one stays, which tells the vector's length.
        self._columns = {column.name: column for column in columns}
        self._choices = defaultdict[str, list[str]](list)
        for column in columns:
            self._choices[column.name].append(column.choice)
        self._rows = 0
        self._filled = Counter[str]()
        self._misfits = defaultdict[str, _Misfits](_Misfits)
        # The file's formats: its columns with a decimal comma, and the order of its dates.
        self._commas, self._commas_before_units = set[str](), set[str]()
        self._day_first: dict[str, bool | None] = {}
        if columns:
            self._settle_formats(chunks)

    def __call__(self, rows: Tabular) -> dict[str, np.ndarray]:
        """Return each column's numbers, days, vectors or category indices."""
        numbers, values = rows.readings.with_commas(self._commas), {}
        for name, in_file in self._names_in(rows).items():
            column, cells = self._columns[name], rows.table[in_file]
            if column.categories:
                values[name] = self._categories(column, cells, numbers[in_file])
            elif column.choice:
                values[name] = chosen(_text(cells), column.separator, self._choices[name])
                self._filled[name] += int(values[name].any())
            elif column.is_of_vectors:
                values[name] = self._vectors(column, cells)
            elif column.is_of_dates:
                cells = _text(cells)
                days = read_dates(cells, self._day_first.get(name)).days
                values[name] = self._numbers(column, cells, days)
            elif _has_unit(column, cells):
                bare = without_unit(cells, column.unit)
                found = bare.with_commas(self._commas_before_units)[in_file]
                values[name] = self._numbers(column, bare.table[in_file], found)
            else:
                values[name] = self._numbers(column, cells, numbers[in_file])
        self._rows += len(rows.ids)
        return values

    def report(self) -> None:
        """Tell of the cells that did not fit, and refuse a column that mostly consists of them."""
        for name, misfits in self._misfits.items():
            column = self._columns[name]
            if column.categories:
                log.info(f"Column {name!r}: too rare or new to count: {listing(misfits.cells)}")
                continue
            kind = "dates" if column.is_of_dates else "numbers"
            problem = f"{listing(misfits.cells)} (first in row {misfits.first_row})"
            if misfits.unusual > self._rows / 2:
                raise InputError(f"column {name!r} held {kind} in training, but has {problem}")
            log.warning(f"Column {name!r}: not {kind}, so read as missing: {problem}")
        empty = [name for name in self._columns if not self._filled[name]]
        if empty and self._rows > 1:
            log.warning(
                f"Warning: the model uses the column(s) {listing(empty, 20)}, which are empty in "
                "every row, so its predictions may be worse than in training"
            )

    def _settle_formats(self, chunks: Iterable[Tabular]) -> None:
        marks, marks_before_units = DecimalMarks(), defaultdict[str, DecimalMarks](DecimalMarks)
        dates, sizes, stated_order = defaultdict(list), {}, None
        for rows in chunks:
            marks.add(rows.readings)
            stated_order = rows.reading.day_first
            for name, in_file in self._names_in(rows).items():
                column, cells = self._columns[name], rows.table[in_file]
                if column.is_of_dates:
                    dates[name].append(telling_dates(_text(cells)))
                elif _has_unit(column, cells):
                    marks_before_units[in_file].add(without_unit(cells, column.unit))
                if not column.categories:
                    sizes[in_file] = np.hypot(column.mean, column.deviation)
        # A few new rows may not show their decimal mark. The sizes in training then decide.
        self._commas = marks.commas(sizes)
        for column_marks in marks_before_units.values():
            self._commas_before_units |= column_marks.commas(sizes)
        self._settle_dates({name: pd.concat(cells) for name, cells in dates.items()}, stated_order)

    def _settle_dates(self, telling: dict[str, pd.Series], stated: bool | None) -> None:
        """A column's own cells decide, else the user, else the other columns, else training."""
        shown = {read_dates(cells, None).day_first for cells in telling.values()} - {None}
        for name, cells in telling.items():
            # Dates with points always suggest an order, so they need no help from other columns.
            has_points = cells.str.match(r"\d\d?\.").all()
            if stated is not None:
                day_first: bool | None = stated
            elif len(shown) == 1 and not has_points:
                (day_first,) = shown
            else:
                day_first = self._columns[name].day_first
            dates = read_dates(cells, day_first)
            self._day_first[name] = day_first if dates.day_first is None else dates.day_first
            if dates.doubtful and day_first is None:
                log.warning(
                    f"Column {name!r}: read {dates.doubtful!r} with the month first. For the other "
                    "reading, add dataset.day_first=true to `label`, or write dates as 2024-12-31"
                )

    def _names_in(self, rows: Tabular) -> dict[str, str]:
        """Return the file's name for each of the model's columns. Its others are passed over."""
        found = {name: find_column(rows.table, [name]) for name in self._columns}
        if absent := [name for name, in_file in found.items() if in_file is None]:
            raise InputError(
                f"the columns differ from training: {listing(absent, 20)} not among "
                f"{listing(rows.table.columns, 50)}"
            )
        return {name: str(in_file) for name, in_file in found.items()}

    def _categories(self, column: Column, cells: pd.Series, numbers: np.ndarray) -> np.ndarray:
        """Return each cell's index among the categories, or −1."""
        exact = {category: index for index, category in enumerate(column.categories)}
        by_truth = {_TRUTH.get(category): index for category, index in exact.items()}
        if len(exact) == 2 and set(by_truth) == {0, 1}:
            exact |= {word: by_truth[truth] for word, truth in _TRUTH.items()}
        alike = {spelling_key(category): index for category, index in exact.items()}

        spelled = spellings(cells, numbers)
        if column.by_kind:
            spelled = with_kinds(spelled)
        codes, distinct = pd.factorize(spelled)
        indices = [exact.get(cell, alike.get(spelling_key(cell), -1)) for cell in distinct]
        found = np.array(indices, int)[codes]
        is_filled = (spelled != "").to_numpy()
        self._filled[column.name] += is_filled.sum()
        self._note_misfits(column, spelled[is_filled & (found < 0)], unusual=0)
        return found

    def _numbers(self, column: Column, cells: pd.Series, values: np.ndarray) -> np.ndarray:
        """Note the words among the numbers. In a column of 0 and 1, words such as "yes" count."""
        gaps = np.isnan(values)
        if gaps.any():
            words = spellings(cells[gaps], values[gaps])
            words = words[words != ""]
            is_new = ~words.isin([*column.words, *column.private_words])
            had_only_0_and_1 = np.isclose(column.deviation**2, column.mean * (1 - column.mean))
            if had_only_0_and_1:
                truths = words[is_new].map(_TRUTH).dropna()
                values = values.copy()
                values[truths.index] = truths
                words, is_new = words.drop(truths.index), is_new.drop(truths.index)
            self._filled[column.name] += len(words)
            self._note_misfits(column, cells[words.index], unusual=is_new.sum())
        self._filled[column.name] += len(values) - np.isnan(values).sum()
        return values

    def _vectors(self, last_entry: Column, cells: pd.Series) -> np.ndarray:
        length, vectors = int(last_entry.part or 0) + 1, vectors_in(cells)
        if vectors is None and (_text(cells) == "").all():
            return np.full((len(cells), length), np.nan)
        if vectors is None or vectors.shape[1] != length:
            raise InputError(f"column {cells.name!r} held vectors of {length} numbers in training")
        self._filled[last_entry.name] += 1
        return vectors

    def _note_misfits(self, column: Column, cells: pd.Series, unusual: int) -> None:
        if cells.empty:
            return
        misfits = self._misfits[column.name]
        if not misfits.first_row:
            misfits.first_row = self._rows + cells.index[0] + 1
        misfits.unusual += unusual
        distinct = dict.fromkeys([*misfits.cells, *cells.unique()[:_MOST_MISFITS]])
        misfits.cells = list(distinct)[:_MOST_MISFITS]


def _text(cells: pd.Series) -> pd.Series:
    return cells.astype("string").fillna("")


def _has_unit(column: Column, cells: pd.Series) -> bool:
    return bool(column.unit) and cells.dtype.kind not in "iuf"
