"""Dates and times in a table's text, and the numbers that stand for them."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError

_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?"
_YEAR_FIRST = r"\d{4}-\d\d|\d{4}[-/.]\d\d?[-/.]\d\d?"  # 2024-12 or 2024/12/31
_YEAR_LAST = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)\b"  # 31.12.2024 or 12/31/24
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_WEEKDAY = "[A-Z][a-z]+,? "
# 31 Dec 2024, Dec. 31, 2024 or Dec-24
_WITH_MONTH = rf"(?:{_WEEKDAY})?(?:\d\d?[- ]{_MONTH}|{_MONTH}\.?(?: \d\d?)?)[-, ]+\d\d(?:\d\d)?"
_SLASHED_MONTH = rf"\d\d?/{_MONTH}/\d\d(?:\d\d)?"  # 31/Dec/24
_TIME_AND_ZONE = rf"[ T,]+{_TIME}.{{0,10}}"
_DATE = (
    rf"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_WITH_MONTH}|{_SLASHED_MONTH})(?:{_TIME_AND_ZONE})?|{_TIME}"
)
_VERSION = r"(\d\.\d\d?|\d\d\.\d)\.\d\d?"  # 2.2.11

# The features of a date, from its days since 1970. Sines and cosines put December near to January,
# and 23:59 near to midnight.
PARTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "days": lambda days: days,
    "year_sine": lambda days: np.sin(2 * np.pi * np.floor(days) / 365.2425),
    "year_cosine": lambda days: np.cos(2 * np.pi * np.floor(days) / 365.2425),
    "weekend": lambda days: np.where(np.isnan(days), np.nan, (days + 3) % 7 >= 5),
    "day_sine": lambda days: np.sin(2 * np.pi * (days % 1)),
    "day_cosine": lambda days: np.cos(2 * np.pi * (days % 1)),
}


class Dates(NamedTuple):
    days: np.ndarray  # Since 1970, in UTC where a zone is given. NaN where a cell is no date.
    day_first: bool | None  # The order that the cells themselves show, if any.
    doubtful: str | None  # If they show none: a cell that is another date in the other order.


def looks_like_dates(cells: pd.Series) -> bool:
    sample = cells[cells.str.contains("[0-9]")].iloc[:200]
    if sample.empty or sample.str.fullmatch(_VERSION).any():
        return False
    return sample.str.fullmatch(_DATE).mean() >= 0.9


def has_slashed_months(cells: pd.Series) -> bool:
    return bool(cells[cells != ""].iloc[:200].str.match(_SLASHED_MONTH).any())


def telling_dates(cells: pd.Series) -> pd.Series:
    """Return a few cells that show `read_dates` as much of the order of day and month as all do."""
    cells = cells.drop_duplicates()
    dates = cells[cells.str.fullmatch(_DATE) & cells.str.match(_YEAR_LAST)].reset_index(drop=True)
    if dates.empty:
        return dates
    first, second = _first_two_numbers(dates)
    return dates[sorted({0, first.idxmax(), second.idxmax(), (first != second).idxmax()})]


def read_dates(cells: pd.Series, day_first: bool | None) -> Dates:
    """Read a column of dates. `day_first` settles 01/02/2024 if no other cell does."""
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, dtype="string[pyarrow]")
    text = text.where(text.str.fullmatch(_DATE), "")
    shown = doubtful = None
    with_year_last = text[text.str.match(_YEAR_LAST)]
    if len(with_year_last):
        shown, doubtful = _order_of(with_year_last, day_first, cells.name)
        text = _with_year_first(text, bool(day_first) if shown is None else shown)
    text = text.str.replace(f"^({_TIME})$", r"1970-01-01 \1", regex=True)
    days = np.full(len(text), np.nan)
    for spelling in ("ISO8601", "mixed"):  # The second is slow, and gets only what is left.
        is_left = np.isnan(days) & (text != "").to_numpy(bool)
        with warnings.catch_warnings(action="ignore"):
            times = pd.to_datetime(text[is_left], format=spelling, utc=True, errors="coerce")
        days[is_left] = (times - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds() / 86400
    return Dates(days[codes], shown, doubtful)


def _order_of(
    dates: pd.Series, day_first: bool | None, column: object
) -> tuple[bool | None, str | None]:
    """Return `Dates.day_first` and `Dates.doubtful` for dates that end in their year."""
    first, second = _first_two_numbers(dates)
    if first.max() > 12 and second.max() > 12:
        raise InputError(
            f"column {column!r} has the day first in {dates[first.idxmax()]!r}, and the "
            f"month first in {dates[second.idxmax()]!r}: write all dates in one way"
        )
    if first.max() > 12 or second.max() > 12:
        return bool(first.max() > 12), None
    if "." in dates.iloc[0][:3]:  # Countries that write points put the day first.
        return True if day_first is None else day_first, None
    ambiguous = dates[first != second]
    return None, ambiguous.iloc[0] if len(ambiguous) else None


def _first_two_numbers(dates: pd.Series) -> tuple[pd.Series, pd.Series]:
    first = dates.str.replace(f"^{_YEAR_LAST}.*", r"\1", regex=True)
    second = dates.str.replace(f"^{_YEAR_LAST}.*", r"\2", regex=True)
    return first.astype(int), second.astype(int)


def _with_year_first(text: pd.Series, day_first: bool) -> pd.Series:
    """Rewrite 31/12/24 as 2024-12-31. A year of two digits lies between 1940 and 2039."""
    text = text.str.replace(f"^{_YEAR_LAST}", r"\3-\2-\1" if day_first else r"\3-\1-\2", regex=True)
    text = text.str.replace(r"^([0-3]\d-\d)", r"20\1", regex=True)
    return text.str.replace(r"^([4-9]\d-\d)", r"19\1", regex=True)
