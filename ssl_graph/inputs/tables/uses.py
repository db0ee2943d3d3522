"""Deciding, from the training rows, which of a table's columns count and how."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.identifiers import are_identifiers, by_kind, rests_on_few_rows
from ssl_graph.inputs.tables.categories import Copies, with_kinds
from ssl_graph.inputs.tables.choices import common_choices
from ssl_graph.inputs.tables.columns import Column
from ssl_graph.inputs.tables.roles import LeftOut, Role
from ssl_graph.inputs.tables.scaling import SCALING_IN_WORDS, fit_scales
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.dates import PARTS, has_slashed_months, looks_like_dates, read_dates
from ssl_graph.reading.tables.names import IDENTIFIER, find_column, listing
from ssl_graph.reading.tables.numbers import Readings, spellings, unit_of, without_unit
from ssl_graph.reading.tables.vectors import vectors_in

MAX_CATEGORIES = 50  # The commonest get a feature each.


class _Kind(Enum):
    """Each value is what the user is told."""

    NUMBERS = "numbers"
    VECTORS = "vectors"
    DATES = "dates"
    CHOICES = "several choices each"
    CATEGORIES = "categories"
    CATEGORIES_BY_KIND = "categories, with identifiers by their kind (see dataset.codes)"


@dataclass
class _Use:
    """The features of one of the table's columns."""

    kind: _Kind
    columns: list[Column]  # One, or one for each part of a date or entry of a vector.
    values: Sequence[np.ndarray] = ()  # The numbers of each of those. Categories have none.
    scaling: str = "columns"  # As `dataset.scaling`.


def describe_columns(
    readings: Readings, reading: Reading, settled: Mapping[str, Role]
) -> tuple[list[Column], list[Role]]:
    """Return the features of the columns whose role is not `settled`, and every column's role."""
    judge, roles, uses = _Judge(readings, reading), dict(settled), {}
    for name in readings.numbers:
        if name not in settled:
            use = judge.use_of(name)
            if isinstance(use, LeftOut):
                roles[name] = Role.left_out(name, use)
            else:
                uses[name] = use
    uses |= _dates_in_one_order(uses, readings.table)
    for names in _scaled_together(uses, reading.scaling):
        _scale([uses[name] for name in names], names, reading)

    for name, use in uses.items():
        words = use.kind.value + SCALING_IN_WORDS[use.scaling]
        roles[name] = Role(name, words, _format_in_words(use, readings))
    columns = [column for use in uses.values() for column in use.columns]
    return columns, [roles[name] for name in readings.numbers]


def counts_rows(distinct: np.ndarray, rows: int) -> bool:
    """Whether the numbers are a run such as 1001, 1002, …, in any order and with few gaps."""
    if rows < 10 or len(distinct) != rows:
        return False
    return (distinct % 1 == 0).all() and np.ptp(distinct) < 1.2 * rows


class _Judge:
    """Decides the use of each column of one table."""

    def __init__(self, readings: Readings, reading: Reading) -> None:
        self._table, self._numbers, self._reading = readings.table, readings.numbers, reading
        self._copies = Copies(self._table)
        self._codes = _stated_codes(self._table, reading)

    def use_of(self, name: str) -> _Use | LeftOut:
        cells, values, unit = self._table[name], self._numbers[name], ""
        if self._is_surely_a_measurement(name):
            return _Use(_Kind.NUMBERS, [Column(name)], [values])
        if self._may_be_compound(name):
            if use := _vectors_or_dates(cells, self._reading) or self._as_choices(name):
                return use
            if unit := unit_of(cells):
                bare = without_unit(cells, unit)
                cells, values = bare.table[name], bare.numbers[name]

        gaps = np.isnan(values)
        numbers = pd.unique(values[~gaps])
        words = set(spellings(cells[gaps], values[gaps])) if gaps.any() else set()
        if len(numbers) + len(words) < 2:
            return LeftOut.CONSTANT
        words.discard("")
        # A few words, such as "unknown", may stand among numbers however often.
        are_numbers = len(numbers) >= max(2, 0.8 * (len(numbers) + len(words)))
        are_ids = (
            IDENTIFIER.search(name)
            or counts_rows(numbers, len(values))
            or (self._hides_identifiers(name) and not unit and are_identifiers(values))
        )
        if are_numbers and not are_ids:
            return self._as_numbers(name, values, words, unit)
        if unit:  # As a category, "5 kg" keeps its unit.
            values = np.full(len(values), np.nan)
        return self._as_categories(name, spellings(self._table[name], values))

    def _is_surely_a_measurement(self, name: str) -> bool:
        """A quick test for the usual case: varied fractions, without a gap."""
        values = self._numbers[name]
        if IDENTIFIER.search(name) or np.isnan(values).any():
            return False
        return (values[:20] % 1).any() and np.ptp(values[:20]) > 0

    def _may_be_compound(self, name: str) -> bool:
        """Whether so many cells are no numbers that they may be vectors, dates or have a unit."""
        if IDENTIFIER.search(name) or not self._reading.does("compound_cells"):
            return False
        is_typed_as_numbers = self._table[name].dtype.kind in "iuf"
        return not is_typed_as_numbers and np.isnan(self._numbers[name]).mean() > 0.2

    def _hides_identifiers(self, name: str) -> bool:
        return self._reading.anonymize and name not in self._codes

    def _as_choices(self, name: str) -> _Use | None:
        found = self._reading.does("choices") and common_choices(self._table[name], MAX_CATEGORIES)
        if not found:
            return None
        separator, choices = found
        columns = [
            Column(name, part=place, choice=choice, separator=separator)
            for place, choice in enumerate(choices)
        ]
        return _Use(_Kind.CHOICES, columns)

    def _as_numbers(self, name: str, values: np.ndarray, words: set[str], unit: str) -> _Use:
        public = words
        if self._reading.anonymize and words:
            common = self._copies.common_values(spellings(self._table[name], values), name)
            public = {word for word in words & common if by_kind(word) == word}
        column = Column(
            name,
            has_gaps=bool(np.isnan(values).any()),
            unit=unit,
            words=sorted(public),
            private_words=sorted(words - public),
        )
        return _Use(_Kind.NUMBERS, [column], [values])

    def _as_categories(self, name: str, as_written: pd.Series) -> _Use | LeftOut:
        spelled = with_kinds(as_written) if self._hides_identifiers(name) else as_written
        has_kinds = bool((spelled != as_written).any())
        counts = spelled[spelled != ""].value_counts()
        seldom_repeat = len(counts) > counts.sum() / 2
        if seldom_repeat and (len(counts) > 5 or IDENTIFIER.search(name)):
            return LeftOut.NAMES
        is_key = IDENTIFIER.search(name) and as_written.is_unique
        if has_kinds and (spelled.nunique() == 1 or is_key):
            return LeftOut.IDENTIFIERS

        categories = sorted(counts.index, key=lambda category: (-counts[category], category))
        if self._reading.anonymize:
            common = self._copies.common_values(spelled, name)
            categories = [category for category in categories if category in common]
        if not categories:
            return LeftOut.RARE_VALUES
        if self._reading.does("spellings"):
            # Of spellings such as "north" and "north.", the commonest stays.
            commonest: dict[str, str] = {}
            for category in categories:
                commonest.setdefault(spelling_key(category), category)
            categories = list(commonest.values())
        kind = _Kind.CATEGORIES_BY_KIND if has_kinds else _Kind.CATEGORIES
        return _Use(kind, [Column(name, categories[:MAX_CATEGORIES], by_kind=has_kinds)])


def _stated_codes(table: pd.DataFrame, reading: Reading) -> set[str | None]:
    """Return the columns that `dataset.codes` names."""
    found = {name: find_column(table, [name]) for name in np.ravel(reading.codes).tolist()}
    if absent := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"dataset.codes: {listing(absent)} not among {listing(table.columns, 50)}. If an "
            "earlier round named it, give dataset.codes anew, or dataset.codes=[]"
        )
    return set(found.values())


def _vectors_or_dates(cells: pd.Series, reading: Reading) -> _Use | LeftOut | None:
    """Return None for a column that holds neither."""
    vectors = vectors_in(cells)
    if vectors is not None:
        columns = [Column(str(cells.name), part=entry) for entry in range(vectors.shape[1])]
        return _Use(_Kind.VECTORS, columns, list(vectors.T))
    if cells.dtype == object:
        return LeftOut.RAGGED_LISTS
    if not looks_like_dates(cells) or (
        has_slashed_months(cells) and not reading.does("slashed_months")
    ):
        return None
    return _as_dates(cells, reading.day_first)


def _as_dates(cells: pd.Series, day_first: bool | None) -> _Use | None:
    """Return None if many cells are no dates after all, or if all are the same."""
    dates = read_dates(cells, day_first)
    gaps, has_digits = np.isnan(dates.days), cells.str.contains("[0-9]").to_numpy(bool)
    if gaps.all() or gaps[has_digits].mean() > 0.1:
        return None
    if dates.day_first is not None:
        day_first = dates.day_first
    columns, values = [], []
    for part, of_days in PARTS.items():
        numbers = of_days(dates.days)
        if np.nanmax(numbers) - np.nanmin(numbers) > 1e-6:
            has_gaps = part == "days" and bool(gaps.any())  # One feature for the gaps is enough.
            columns.append(
                Column(str(cells.name), has_gaps=has_gaps, part=part, day_first=day_first)
            )
            values.append(numbers)
    return _Use(_Kind.DATES, columns, values) if columns else None


def _dates_in_one_order(uses: Mapping[str, _Use], table: pd.DataFrame) -> dict[str, _Use]:
    """If some columns of dates show an order of day and month, read the others again in it."""
    orders = {n: use.columns[0].day_first for n, use in uses.items() if use.kind is _Kind.DATES}
    shown = set(orders.values()) - {None}
    if len(shown) != 1:
        return {}
    day_first = shown.pop()
    undecided = [name for name, order in orders.items() if order is None]
    return {name: _as_dates(table[name], day_first) or uses[name] for name in undecided}


def _scaled_together(uses: Mapping[str, _Use], scaling: str) -> list[list[str]]:
    """Group the columns that may share one scale, as emb_0, emb_1, … may be one embedding."""
    by_stem, alone = defaultdict(list), []
    for name, use in uses.items():
        if use.kind is _Kind.NUMBERS:
            by_stem["" if scaling == "common" else re.sub(r"\d+", "", name)].append(name)
        elif use.kind in (_Kind.VECTORS, _Kind.DATES):
            alone.append([name])
    return [*by_stem.values(), *alone]


def _scale(group: list[_Use], names: list[str], reading: Reading) -> None:
    """Give the group's columns their mean, deviation and limit."""
    scaling = reading.scaling
    if group[0].kind is _Kind.DATES:
        scaling = "columns"
    elif group[0].kind is _Kind.VECTORS and scaling == "auto":
        scaling = "common"
    x = np.array([values for use in group for values in use.values]).T
    scales = fit_scales(x, scaling, f"column {listing(names)}")
    feature = 0
    for use in group:
        use.scaling = scales.scaling
        for index, values in enumerate(use.values):
            use.columns[index] = replace(
                use.columns[index],
                mean=float(scales.mean[feature]),
                deviation=float(scales.deviation[feature]),
                limit=float(scales.limit[feature]),
                is_rare=reading.anonymize and rests_on_few_rows(values),
            )
            feature += 1


def _format_in_words(use: _Use, readings: Readings) -> str:
    column = use.columns[0]
    if use.kind is _Kind.DATES and column.day_first is not None:
        return "with the day first" if column.day_first else "with the month first"
    if column.unit:
        return f"in {column.unit}"
    has_comma = column.name in readings.commas and readings.both[column.name].differ
    return "with a decimal comma" if use.kind is _Kind.NUMBERS and has_comma else ""
