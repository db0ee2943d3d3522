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
from ssl_graph.inputs.tables.columns import Column
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.dates import read_dates, telling_dates
from ssl_graph.reading.tables.names import find_column, listing
from ssl_graph.reading.tables.numbers import DecimalMarks, Readings, spellings
from ssl_graph.reading.tables.vectors import vectors_in

# Each program saves truth in its own way.
_TRUE, _FALSE = "1 true t yes y wahr vrai verdadero", "0 false f no n falsch faux falso"
_TRUTH = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys(_FALSE.split(), 0.0)
_LISTED = 1000  # Distinct cells of a column.

log = logging.getLogger(__name__)


@dataclass
class _Misfits:
    """A column's cells that are not what training had there."""

    first_row: int = 0
    unusual: int = 0
    cells: dict[str, None] = field(default_factory=dict)


class ValueReader:
    """Made from all chunks of a file, and then called on each in turn."""

    def __init__(self, columns: list[Column], chunks: Iterable[Tabular]) -> None:
        self._columns = {column.name: column for column in columns}  # A vector's last entry stays.
        self._rows, self._filled = 0, Counter[str]()
        self._misfits = defaultdict[str, _Misfits](_Misfits)
        self._commas, self._unit_commas = set[str](), set[str]()
        self._day_first: dict[str, bool | None] = {}
        if columns:
            self._settle(chunks)

    def __call__(self, rows: Tabular) -> dict[str, np.ndarray]:
        numbers, values = rows.readings.with_commas(self._commas), {}
        for name, own in self._names_in(rows).items():
            column, cells = self._columns[name], rows.table[own]
            if column.categories:
                values[name] = self._categories(column, cells, numbers[own])
            elif isinstance(column.part, int):
                values[name] = self._vectors(column, cells)
            elif column.part is not None:
                days = read_dates(cells := _text(cells), self._day_first.get(name)).days
                values[name] = self._numbers(column, cells, days)
            elif column.unit and cells.dtype.kind not in "iuf":
                bare = _without_unit(cells, column.unit)
                (found,) = bare.with_commas(self._unit_commas).values()
                values[name] = self._numbers(column, bare.table[own], found)
            else:
                values[name] = self._numbers(column, cells, numbers[own])
        self._rows += len(rows.ids)
        return values

    def report(self) -> None:
        """After the last chunk."""
        for name, misfits in self._misfits.items():
            column = self._columns[name]
            if column.categories:
                log.info("Column %r: too rare or new to count: %s", name, listing(misfits.cells))
                continue
            kind = "numbers" if column.part is None else "dates"
            problem = f"{listing(misfits.cells)} (first in row {misfits.first_row})"
            if misfits.unusual > self._rows / 2:
                raise InputError(f"column {name!r} held {kind} in training, but has {problem}")
            log.warning("Column %r: not %s, so read as missing: %s", name, kind, problem)
        if self._rows > 1 and (empty := [name for name in self._columns if not self._filled[name]]):
            log.warning(
                f"Warning: the model uses the column(s) {listing(empty, 20)}, which are empty in "
                "every row, so its predictions may be worse than in training"
            )

    def _settle(self, chunks: Iterable[Tabular]) -> None:
        marks, dates = DecimalMarks(), defaultdict(list)
        of_units = defaultdict[str, DecimalMarks](DecimalMarks)
        names, stated = {}, None
        for rows in chunks:
            marks.add(rows.readings)
            names, stated = self._names_in(rows), rows.reading.day_first
            for name, own in names.items():
                if isinstance((column := self._columns[name]).part, str):
                    dates[name].append(telling_dates(_text(rows.table[own])))
                elif column.unit and rows.table[own].dtype.kind not in "iuf":
                    of_units[own].add(_without_unit(rows.table[own], column.unit))
        # A few new rows may not show which mark is the decimal one.
        numeric = ((own, self._columns[name]) for name, own in names.items())
        sizes = {own: np.hypot(c.mean, c.deviation) for own, c in numeric if not c.categories}
        self._commas = marks.commas(sizes)
        self._unit_commas = {own for own, each in of_units.items() if each.commas(sizes)}
        self._settle_dates({name: pd.concat(cells) for name, cells in dates.items()}, stated)

    def _settle_dates(self, telling: dict[str, pd.Series], stated: bool | None) -> None:
        """A column's own cells decide, else the user, else the other columns, else training."""
        shown = {read_dates(cells, None).day_first for cells in telling.values()} - {None}
        for name, cells in telling.items():
            usual = next(iter(shown)) if len(shown) == 1 else self._columns[name].day_first
            if cells.str.match(r"\d\d?\.").all():  # Points show no order, but suggest one.
                usual = self._columns[name].day_first
            _, own, doubtful = read_dates(cells, order := usual if stated is None else stated)
            self._day_first[name] = order if own is None else own
            if doubtful and order is None:
                log.warning(
                    f"Column {name!r}: read {doubtful!r} with the month first. For the other "
                    "reading, add dataset.day_first=true to `label`, or write dates as 2024-12-31"
                )

    def _names_in(self, rows: Tabular) -> dict[str, str]:
        """Columns are found by name, and any others are passed over."""
        found = {name: find_column(rows.table, [name]) for name in self._columns}
        if absent := [name for name, own in found.items() if own is None]:
            raise InputError(
                f"the columns differ from training: {listing(absent, 20)} not among "
                f"{listing(rows.table.columns, 50)}"
            )
        return {name: str(own) for name, own in found.items()}

    def _categories(self, column: Column, cells: pd.Series, numbers: np.ndarray) -> np.ndarray:
        known = {category: i for i, category in enumerate(column.categories)}
        truths = {_TRUTH.get(category): i for category, i in known.items()}
        if len(known) == 2 and set(truths) == {0, 1}:
            known |= {word: truths[truth] for word, truth in _TRUTH.items()}
        spelled, alike = spellings(cells, numbers), {spelling_key(c): i for c, i in known.items()}
        if column.by_kind:
            spelled = with_kinds(spelled)
        known = {s: alike[k] for s in spelled.unique() if (k := spelling_key(s)) in alike} | known
        found = np.array([*known.values(), -1])[pd.Index(known).get_indexer(spelled)]
        self._filled[column.name] += (is_filled := (spelled != "").to_numpy()).sum()
        self._note(column, spelled[is_filled & (found < 0)], 0)
        return found

    def _numbers(self, column: Column, cells: pd.Series, values: np.ndarray) -> np.ndarray:
        if (gaps := np.isnan(values)).any():
            words = spellings(cells[gaps], values[gaps]).loc[lambda s: s != ""]
            is_new = ~words.isin([*column.words, *column.private_words])
            if np.isclose(column.deviation**2, column.mean * (1 - column.mean)):  # Only 0 and 1.
                truths, values = words[is_new].map(_TRUTH).dropna(), values.copy()
                values[truths.index] = truths
                words, is_new = words.drop(truths.index), is_new.drop(truths.index)
            self._filled[column.name] += len(words)
            self._note(column, cells[words.index], is_new.sum())
        self._filled[column.name] += len(values) - np.isnan(values).sum()
        return values

    def _vectors(self, column: Column, cells: pd.Series) -> np.ndarray:
        length = int(column.part or 0) + 1
        if (vectors := vectors_in(cells)) is None and (_text(cells) == "").all():
            return np.full((len(cells), length), np.nan)
        if vectors is None or vectors.shape[1] != length:
            raise InputError(f"column {cells.name!r} held vectors of {length} numbers in training")
        self._filled[column.name] += 1
        return vectors

    def _note(self, column: Column, cells: pd.Series, unusual: int) -> None:
        if len(cells):
            misfits = self._misfits[column.name]
            misfits.first_row = misfits.first_row or self._rows + cells.index[0] + 1
            misfits.unusual += unusual
            misfits.cells = dict.fromkeys([*misfits.cells, *cells.unique()[:_LISTED]][:_LISTED])


def _text(cells: pd.Series) -> pd.Series:
    return cells.astype("string").fillna("")


def _without_unit(cells: pd.Series, unit: str) -> Readings:
    return Readings(cells.str.removesuffix(unit).str.rstrip().to_frame())
