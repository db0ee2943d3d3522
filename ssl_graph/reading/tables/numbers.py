"""Numbers in a table's text, with a decimal point or a decimal comma."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from ssl_graph.reading.tables.names import fold

# In lower case. "none" is left out, since it is often a real category.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?")
_BLANK = pa.array(["", "NA", "?"], pa.large_string())
_CELLS_AT_ONCE = 1_000_000

log = logging.getLogger(__name__)


class Readings:
    """A table's cells, parsed once with each decimal mark."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table, self.both = table, dict(_both_readings(table))

    @cached_property
    def commas(self) -> set[str]:
        return DecimalMarks().add(self).commas()

    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        return self.with_commas(self.commas)

    def in_columns(self, names: Mapping[str, str]) -> Self:
        """With only these columns, each read as it is here. A key is the new name of its value."""
        twin = copy(self)
        twin.table = self.table[list(names.values())].set_axis(list(names), axis=1)
        twin.both = {new: self.both[old] for new, old in names.items()}
        twin.commas = {new for new, old in names.items() if old in self.commas}
        twin.numbers = twin.with_commas(twin.commas)
        return twin

    def with_commas(self, commas: Collection[str]) -> dict[str, np.ndarray]:
        """Each cell as a finite number, or NaN where it is not one."""
        return {name: self.both[name][name in commas] for name in self.table.columns}


class DecimalMarks:
    """What the chunks of a file show of each column's decimal mark.

    A column's own cells say which it is. Where they all fit both, as 1,234 does, the others say.
    """

    def __init__(self) -> None:
        self._lead = Counter[str]()  # Of the comma, in cells that only one mark explains.
        self._sums: dict[str, np.ndarray] = {}  # Of squares and of cells, with each mark.
        self._doubts: dict[str, tuple[str, float, float]] = {}  # The first cell that fits both.

    def add(self, readings: Readings) -> Self:
        for name, (point, comma) in readings.both.items():
            known = [values[~np.isnan(values)] for values in (point, comma)]
            self._lead[name] += len(known[1]) - len(known[0])
            with np.errstate(over="ignore"):
                sums = np.array([[np.square(values).sum(), len(values)] for values in known])
            self._sums[name] = self._sums.get(name, 0) + sums
            for row in np.flatnonzero(np.abs(point - comma) > 0)[:1] if point is not comma else ():
                doubt = readings.table[name].iloc[row], point[row], comma[row]
                self._doubts.setdefault(name, doubt)
        return self

    def commas(self, sizes: Mapping[str, float] | None = None) -> set[str]:
        """The columns with a decimal comma.

        With `sizes`, each one's root mean square settles the last doubt, which is reported.
        """
        found, overall = set(), np.sign([*self._lead.values()]).sum()
        for name, lead in self._lead.items():
            leaning, doubt = lead or overall, None if lead else self._doubts.get(name)
            if doubt and not leaning and sizes and name in sizes:
                # By ratio, since the readings differ by a factor of 1,000.
                off = np.abs(np.log(np.divide(*self._sums[name].T) / sizes[name] ** 2))
                leaning = off[0] - off[1]
            if leaning > 0:
                found.add(name)
            # A point among other decimal points is no news.
            if doubt and sizes and name in sizes and ("," in doubt[0] or overall >= 0):
                value = doubt[2] if name in found else doubt[1]
                log.warning(f"Column {name!r}: read {doubt[0]!r} as {value:g}")
        return found


def spellings(cells: pd.Series, numbers: np.ndarray) -> pd.Series:
    """One spelling for each value, so that 1 and 1.0, or Red and red, are equal. "" if missing."""
    known, values = (
        ~np.isnan(numbers),
        cells.astype("string").to_numpy(object, na_value="", copy=True),
    )
    values[known] = numbers[known]
    codes, distinct = pd.factorize(values)
    words = [fold(value) if isinstance(value, str) else f"{value + 0:.15g}" for value in distinct]
    words = ["" if word in MISSING else word for word in words]
    return pd.Series(np.array([*words, ""], dtype=object)[codes], cells.index)


def _both_readings(table: pd.DataFrame) -> Iterator[tuple[str, tuple[np.ndarray, np.ndarray]]]:
    """Each column read with a decimal point, and with a decimal comma."""
    texts = []
    for name, cells in table.items():
        if cells.dtype.kind in "iuf":
            yield name, (_finite(cells),) * 2
        elif cells.dtype == object:  # Vectors.
            yield name, (np.full(len(cells), np.nan),) * 2
        elif plain := _plain_numbers(pa.array(cells.array)):
            yield name, plain
        else:
            texts.append(name)
    # Many columns at once, since each call of pandas has a cost of its own.
    width = max(1, _CELLS_AT_ONCE // max(1, len(table)))
    for names in (texts[start : start + width] for start in range(0, len(texts), width)):
        codes, distinct = pd.factorize(pd.concat([table[name] for name in names]))
        text = pd.Series(distinct, dtype="string[pyarrow]")
        odd = ~text.str.fullmatch(r"-?[0-9.,]*")
        text[odd] = _plain(text[odd])
        scale, text = np.where(text.str.endswith("%"), 0.01, 1), text.str.rstrip("% ")
        point, comma = (
            (_parse(text, *marks) * scale)[codes].reshape(len(names), -1) for marks in (".,", ",.")
        )
        yield from zip(names, zip(point, comma, strict=True), strict=True)


def _plain_numbers(text: pa.Array) -> tuple[np.ndarray, np.ndarray] | None:
    """Both readings of a column that has bare numbers only. It is quick."""
    sample = " ".join(text[:100].to_pylist())
    mark = "," if "," in sample else "."
    if re.search("[^-+0-9.,eENA? ]", sample) or (mark == "," and "." in sample):
        return None
    text = pc.if_else(pc.is_in(text, _BLANK), None, text)
    try:
        plain = pc.replace_substring(text, ",", ".") if mark == "," else text
        values = np.asarray(plain.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    values = np.where(np.isfinite(values), values, np.nan)
    if mark == "," and pc.any(pc.match_substring(text, ".")).as_py():
        return None
    if not (has_mark := np.asarray(pc.fill_null(pc.match_substring(text, mark), False))).any():
        return values, values
    # With the other decimal mark, this one must separate thousands, as in 1.234 or 1.234e5.
    other, in_thousands = np.where(has_mark, np.nan, values), values * 1000
    rows = np.flatnonzero(has_mark & (np.abs(in_thousands.round() - in_thousands) < 1e-6))
    grouped = rf"^[+-]?[1-9]\d?\d?[{mark}]\d\d\d([eE].*)?$"
    rows = rows[np.asarray(pc.match_substring_regex(text.take(rows), grouped))]
    other[rows] = np.asarray(pc.replace_substring(text.take(rows), mark, "").cast(pa.float64()))
    return (values, other) if mark == "." else (other, values)


def _plain(text: pd.Series) -> pd.Series:
    """Without currency signs, and with accountants' (5) and 5- as -5."""
    text = text.str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    text = text.str.replace("^'|[$€£¥₹]", "", regex=True).str.strip()
    for negative in (r"^\((.*)\)$", r"^(.+)-$", r"^-\s+(.*)$"):
        text = text.str.replace(negative, r"-\1", regex=True)
    return text


def _parse(text: pd.Series, decimal: str, thousands: str) -> np.ndarray:
    gap = f"[{thousands} '’]"
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{gap}\d{{2,3}})*{gap}\d{{3}})"
    valid = text.str.fullmatch(rf"[+-]?{whole}(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?")
    plain = text.where(valid).str.replace(gap, "", regex=True).str.replace(decimal, ".")
    return _finite(pd.to_numeric(plain, errors="coerce"))


def _finite(column: pd.Series) -> np.ndarray:
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def unit_of(cells: pd.Series) -> str:
    """What follows the numbers, as the g of 3950 g, if most cells have it and none has another."""
    units = cells.iloc[:1000].str.extract(r"^[-+−]?[\d.,]*\d\s*((?:[^\W\d]|°)\S{0,7})$")[0].dropna()
    is_one = units.nunique() == 1 and 2 * len(units) > (cells.iloc[:1000] != "").sum()
    return units.iloc[0] if is_one else ""
