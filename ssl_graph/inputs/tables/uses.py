"""Deciding, from the training rows, which of a table's columns count and how."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.identifiers import LEAST_ROWS, are_identifiers, by_kind, rests_on_few_rows
from ssl_graph.inputs.tables.categories import Copies, with_kinds
from ssl_graph.inputs.tables.columns import Column
from ssl_graph.inputs.tables.scaling import SCALED, fit_scales
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.dates import PARTS, looks_like_dates, read_dates
from ssl_graph.reading.tables.names import IDENTIFIER, find_column, listing
from ssl_graph.reading.tables.numbers import Readings, spellings, unit_of
from ssl_graph.reading.tables.vectors import vectors_in

MAX_CATEGORIES = 50  # The commonest get a feature each.
_NUMBERS = "numbers"

log = logging.getLogger(__name__)


class _Use(NamedTuple):
    kind: str  # As the user is told.
    columns: Sequence[Column] = ()
    values: Sequence[np.ndarray] = ()  # For each of them, unless it has categories.


class Role(NamedTuple):
    name: str  # The column's.
    role: str
    format: str = ""


def describe_columns(
    readings: Readings, reading: Reading, settled: Mapping[str, str]
) -> tuple[list[Column], list[Role]]:
    """The features of all columns but those whose role is `settled`, and every column's role."""
    table, numbers, copies = readings.table, readings.numbers, Copies(readings.table)
    codes = _codes(table, reading)
    uses = {
        name: _Use(settled[name])
        if name in settled
        else _use(table, name, values, reading, copies, reading.anonymize and name not in codes)
        for name, values in numbers.items()
    }
    orders = {
        column.day_first for use in uses.values() if use.kind == "dates" for column in use.columns
    }
    if (
        len(shown := orders - {None}) == 1 and None in orders
    ):  # One column settles the others' order.
        for name in (name for name, use in uses.items() if use.kind == "dates"):
            uses[name] = _compound(table[name], *shown) or uses[name]
    # Columns such as emb_0, emb_1, … may be one embedding.
    families, are_one = defaultdict(list), reading.scaling == "common"
    for name, use in uses.items():
        if use.kind == _NUMBERS:
            families[_NUMBERS, "" if are_one else re.sub(r"\d+", "", name)].append(name)
        elif use.values:
            families[use.kind, name].append(name)
    for (kind, _), names in families.items():
        scaling = "columns" if kind == "dates" else reading.scaling
        if kind == "vectors" and scaling == "auto":
            scaling = "common"
        x = np.array([values for name in names for values in uses[name].values]).T
        *scales, chosen = fit_scales(x, scaling, f"column {listing(names)}")
        fitted = zip(*(part.tolist() for part in scales), strict=True)
        for name in names:
            pairs = zip(uses[name].columns, fitted, strict=False)
            columns = [replace(c, mean=m, deviation=d, limit=most) for c, (m, d, most) in pairs]
            if reading.anonymize:
                are_rare = map(rests_on_few_rows, uses[name].values)
                columns = [
                    replace(c, is_rare=rare) for c, rare in zip(columns, are_rare, strict=True)
                ]
            uses[name] = _Use(kind + SCALED[chosen], columns)

    roles = [Role(name, use.kind, _format(use, readings)) for name, use in uses.items()]
    return [column for use in uses.values() for column in use.columns], roles


def tell_roles(roles: Sequence[Role]) -> None:
    names = defaultdict(list)
    for name, role, form in roles:
        names[f"{role} {form}".strip()].append(name)
    for kind in sorted(names, key=lambda kind: (kind.startswith("left"), kind)):
        verb = "" if kind.startswith("left") else "read as "
        log.info(f"Columns  These are {verb}{kind}: {listing(names[kind], 20)}")


def _format(use: _Use, readings: Readings) -> str:
    if not use.columns or (column := use.columns[0]).categories:
        return ""
    if use.kind == "dates":
        return {True: "with the day first", False: "with the month first"}.get(column.day_first, "")  # type: ignore[arg-type]
    if column.unit:
        return f"in {column.unit}"
    has_marks = readings.both[column.name][0] is not readings.both[column.name][1]
    return "with a decimal comma" * (has_marks and column.name in readings.commas)


def _use(
    table: pd.DataFrame,
    name: str,
    values: np.ndarray,
    reading: Reading,
    copies: Copies,
    by_kinds: bool,
) -> _Use:
    named_id, unit, words = bool(IDENTIFIER.search(name)), "", set()
    if (gaps := np.isnan(values)).any():
        cells = table[name]
        has_words = cells.dtype.kind not in "iuf" and gaps.mean() > 0.2
        if has_words and not named_id and reading.does("compound_cells"):
            if compound := _compound(cells, reading.day_first):
                return compound
            if cells.dtype != object and (unit := unit_of(cells)):
                cells = cells.str.removesuffix(unit).str.rstrip()
                gaps = np.isnan(values := Readings(cells.to_frame()).numbers[name])
        words = set(spellings(cells[gaps], values[gaps]))
    elif (
        not named_id and (values[:20] % 1).any() and np.ptp(values[:20])
    ):  # The usual case, quickly.
        return _Use(_NUMBERS, [Column(name)], [values])
    distinct = pd.unique(values[~gaps])
    if len(distinct) + len(words) < 2:
        return _Use("left out as the same in every row")
    words.discard("")
    kinds = len(distinct) + len(words)
    # A few words, such as "unknown", may stand among numbers however often.
    is_numeric = len(distinct) >= max(2, 0.8 * kinds) and not named_id
    if by_kinds and not unit and are_identifiers(values):
        is_numeric = False
    if is_numeric and not counts_rows(distinct, len(table)):
        column = Column(name, has_gaps=bool(gaps.any()), words=sorted(words), unit=unit)
        if reading.anonymize and words:
            common = copies.common_values(spellings(table[name], values), name)
            public = {word for word in words & common if by_kind(word) == word}
            column = replace(column, words=sorted(public), private_words=sorted(words - public))
        return _Use(_NUMBERS, [column], [values])
    spelled = spellings(table[name], values + np.nan if unit else values)
    return _as_categories(name, spelled, reading, copies, by_kinds)


def _codes(table: pd.DataFrame, reading: Reading) -> set[str | None]:
    found = {name: find_column(table, [name]) for name in np.ravel(reading.codes).tolist()}
    if absent := [name for name, own in found.items() if own is None]:
        raise InputError(
            f"dataset.codes: {listing(absent)} not among {listing(table.columns, 50)}. If an "
            "earlier round named it, give dataset.codes anew, or dataset.codes=[]"
        )
    return set(found.values())


def _as_categories(
    name: str, spelled: pd.Series, reading: Reading, copies: Copies, by_kinds: bool
) -> _Use:
    as_written = spelled
    if by_kinds:
        spelled = with_kinds(spelled)
    has_kinds = not spelled.equals(as_written)
    counts = spelled[spelled != ""].value_counts()
    are_names = len(counts) > counts.sum() / 2 and (len(counts) > 5 or IDENTIFIER.search(name))
    if are_names:
        return _Use("left out as identifiers or names (see --text)")
    if has_kinds and spelled.nunique() == 1:
        return _Use("left out as identifiers (see dataset.codes)")
    commonest = sorted(counts.index, key=lambda category: (-counts[category], category))
    if reading.anonymize:
        common = copies.common_values(spelled, name)
        commonest = [category for category in commonest if category in common]
    if not commonest:
        return _Use(
            f"left out as no value is in {LEAST_ROWS} distinct rows (see dataset.anonymize)"
        )
    if reading.does("spellings"):
        # Of spellings such as "north" and "north.", the commonest stays.
        kept = {spelling_key(category): category for category in reversed(commonest)}
        commonest = [category for category in commonest if kept[spelling_key(category)] == category]
    role = (
        "categories, with identifiers by their kind (see dataset.codes)"
        if has_kinds
        else "categories"
    )
    return _Use(role, [Column(name, commonest[:MAX_CATEGORIES], by_kind=has_kinds)])


def _compound(cells: pd.Series, day_first: bool | None) -> _Use | None:
    """A column of vectors or of dates gives several numbers."""
    name = str(cells.name)
    if (vectors := vectors_in(cells)) is not None:
        columns = [Column(name, part=entry) for entry in range(vectors.shape[1])]
        return _Use("vectors", columns, list(vectors.T))
    if cells.dtype == object:
        return _Use("left out as lists that are not vectors of one length")
    if not looks_like_dates(cells):
        return None
    days, shown, _ = read_dates(cells, day_first)
    if (
        np.isnan(days).all()
        or np.isnan(days[(cells.str.contains("[0-9]")).to_numpy(bool)]).mean() > 0.1
    ):
        return None
    parts = {part: PARTS[part](days) for part in PARTS}
    parts = {part: x for part, x in parts.items() if np.nanmax(x) - np.nanmin(x) > 1e-6}
    if not parts:
        return None
    first, has_gaps = day_first if shown is None else shown, bool(np.isnan(days).any())
    columns = [
        Column(name, has_gaps=has_gaps and p == "days", part=p, day_first=first) for p in parts
    ]
    return _Use("dates", columns, list(parts.values()))


def counts_rows(distinct: np.ndarray, rows: int) -> bool:
    """Whether the numbers are a run such as 1001, 1002, …, in any order and with few gaps."""
    return (
        len(distinct) == rows >= 10 and (distinct % 1 == 0).all() and np.ptp(distinct) < 1.2 * rows
    )
