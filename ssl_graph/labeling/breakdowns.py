"""The groups of --by: a column's values, or the periods of its dates."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ssl_graph.data.groups import Breakdown
from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Source
from ssl_graph.reading.labels.classes import class_order, label_text
from ssl_graph.reading.tables.dates import looks_like_dates, read_dates
from ssl_graph.reading.tables.names import find_column, listing

EMPTY = "(empty)"
MOST_GROUPS = 500
_PERIODS = {
    "day": "%Y-%m-%d",
    "week": "%G-W%V",
    "month": "%Y-%m",
    "quarter": "%Y-Q%q",
    "year": "%Y",
}
_KNOWN = WeakKeyDictionary[Source, list[Breakdown]]()  # Each fit needs them.


def breakdowns_of(source: Source) -> list[Breakdown]:
    if source not in _KNOWN:
        _KNOWN[source] = [_breakdown(source, by) for by in source.reading.by or []]
    return _KNOWN[source]


def _breakdown(source: Source, by: str) -> Breakdown:
    column, period = _column_and_period(source, by)
    cells = pd.Series(label_text(source.cells(range(len(source.ids)))[column]), dtype="string")
    is_time = bool(period or looks_like_dates(cells))
    if is_time:
        groups = _periods(cells.rename(column), period, source.reading.day_first, by)
    else:
        groups = _spelled_alike(cells)
    names = sorted(set(groups), key=lambda name: (not name, class_order(name.casefold())))
    if len(names) > MOST_GROUPS:
        advice = f"Try --by {column}:month" if is_time else "Use a column with fewer values"
        raise InputError(
            f"--by {by} has {len(names):,} groups; the limit is {MOST_GROUPS}. {advice}"
        )
    codes = pd.Index(names).get_indexer(groups)
    return Breakdown(by, [name or EMPTY for name in names], codes, is_time)


def _column_and_period(source: Source, by: str) -> tuple[str, str | None]:
    if not source.has_columns:
        raise InputError(f"--by {by} needs a table. List the files in one, beside that column")
    table = source.cells([])
    if (column := find_column(table, [by])) is not None:
        return column, None
    name, _, period = by.rpartition(":")
    column = find_column(table, [name]) if name else None
    if column is None:
        raise InputError(
            f"--by {by}: beside its labels, {source.path} has only {listing(table, 50)}. "
            "To end the shares by group, give --by none"
        )
    if period.casefold() not in _PERIODS:
        raise InputError(f"--by {by}: the period must be one of {listing(_PERIODS)}")
    return column, period.casefold()


def _periods(cells: pd.Series, period: str | None, day_first: bool | None, by: str) -> pd.Series:
    """The name of each row's period, or "" for an empty cell."""
    dates = read_dates(cells, day_first)
    others = cells[np.isnan(dates.days) & (cells != "")]
    if len(others):
        raise InputError(
            f"--by {by}: row {others.index[0] + 1} has {others.iloc[0][:80]!r}, which is no date "
            "such as 2024-12-31. Correct or empty such cells"
        )
    if dates.doubtful and day_first is None:
        raise InputError(
            f"--by {by}: {dates.doubtful!r} may have the day or the month first. Add "
            "dataset.day_first=true or dataset.day_first=false"
        )
    codes, days = pd.factorize(np.floor(dates.days), use_na_sentinel=False)
    moments = pd.to_datetime(days, unit="D")
    if period is None:
        period = "month" if (moments.dropna().day == 1).all() else "day"
    names = (moments if period == "week" else moments.to_period("D")).strftime(_PERIODS[period])
    names = names.fillna("")
    return pd.Series(names[codes])


def _spelled_alike(cells: pd.Series) -> pd.Series:
    """Values that differ only in case or in the width of a gap take their commonest spelling."""
    commonest: dict[str, str] = {}
    spelled = {}
    for value in cells.value_counts().index:
        spelled[value] = commonest.setdefault(" ".join(value.casefold().split()), value)
    return cells.map(spelled)
