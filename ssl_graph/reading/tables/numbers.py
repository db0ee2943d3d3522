"""Numbers in a table's text, with a decimal point or a decimal comma."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ssl_graph.reading.tables.names import fold

# In lower case. "none" is left out, since it is often a real category.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?")
CURRENCY = "[$€£¥₹]"  # A pattern for one sign.
_CELLS_AT_ONCE = 1_000_000

log = logging.getLogger(__name__)


class BothMarks(NamedTuple):
    """A column's cells as finite numbers, or NaN, under each of the two decimal marks."""

    point: np.ndarray
    comma: np.ndarray

    @property
    def differ(self) -> bool:
        return not np.array_equal(self.point, self.comma, equal_nan=True)


class Readings:
    """A table's cells, parsed once with each decimal mark."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.both = dict(_with_both_marks(table))

    @cached_property
    def commas(self) -> set[str]:
        """The columns that have a decimal comma, as far as this table shows."""
        return DecimalMarks().add(self).commas()

    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        """Each cell as a finite number, or NaN where it is none."""
        return self.with_commas(self.commas)

    def in_columns(self, names: Mapping[str, str]) -> Self:
        """Keep only some columns, each read as it is here. `names` maps new names to old ones."""
        twin = copy(self)
        twin.table = self.table[list(names.values())].set_axis(list(names), axis=1)
        twin.both = {new: self.both[old] for new, old in names.items()}
        twin.commas = {new for new, old in names.items() if old in self.commas}
        twin.numbers = twin.with_commas(twin.commas)
        return twin

    def with_commas(self, commas: Collection[str]) -> dict[str, np.ndarray]:
        """Return `numbers` for the case that just these columns have a decimal comma."""
        return {
            name: self.both[name].comma if name in commas else self.both[name].point
            for name in self.table.columns
        }


class _Ambiguous(NamedTuple):
    """A cell such as 1,234, which is another number under each decimal mark."""

    cell: str
    point: float
    comma: float


class DecimalMarks:
    """Gathers what the chunks of a file show of each column's decimal mark.

    A column's own cells say which it is. Where they all fit both marks, the other columns say.
    """

    def __init__(self) -> None:
        # For each column: how many more cells are numbers with a comma than with a point.
        self._comma_lead = Counter[str]()
        self._first_ambiguous: dict[str, _Ambiguous] = {}
        # For each column and mark: the sum of the numbers' squares, and their count.
        self._squares: dict[str, np.ndarray] = {}
        self._counts: dict[str, np.ndarray] = {}

    def add(self, readings: Readings) -> Self:
        for name, (point, comma) in readings.both.items():
            both = np.stack([point, comma])
            counts = np.count_nonzero(~np.isnan(both), axis=1)
            self._comma_lead[name] += int(counts[1] - counts[0])
            self._counts[name] = self._counts.get(name, 0) + counts
            with np.errstate(over="ignore"):
                self._squares[name] = self._squares.get(name, 0) + np.nansum(both**2, axis=1)
            ambiguous = np.flatnonzero(np.abs(point - comma) > 0)
            if len(ambiguous) and name not in self._first_ambiguous:
                row = ambiguous[0]
                cell = readings.table[name].iloc[row]
                self._first_ambiguous[name] = _Ambiguous(cell, point[row], comma[row])
        return self

    def commas(self, sizes: Mapping[str, float] | None = None) -> set[str]:
        """Return the columns that have a decimal comma.

        `sizes` holds the root mean square that columns had in training. It decides where the file
        does not. For these columns, the user is told how an ambiguous cell was read.
        """
        sizes = sizes or {}
        overall_lead = np.sign(list(self._comma_lead.values())).sum()  # In columns.
        found = set()
        for name, lead in self._comma_lead.items():
            has_comma = (lead or overall_lead) > 0
            if lead == 0 and name in self._first_ambiguous and name in sizes:
                if overall_lead == 0:
                    has_comma = self._is_nearer_with_comma(name, sizes[name])
                ambiguous = self._first_ambiguous[name]
                # A point among other decimal points is no news.
                if "," in ambiguous.cell or overall_lead >= 0:
                    value = ambiguous.comma if has_comma else ambiguous.point
                    log.warning(f"Column {name!r}: read {ambiguous.cell!r} as {value:g}")
            if has_comma:
                found.add(name)
        return found

    def _is_nearer_with_comma(self, name: str, size: float) -> bool:
        # By ratio, since the two readings differ by a factor of 1,000.
        point, comma = np.abs(np.log(self._squares[name] / self._counts[name] / size**2))
        return comma < point


def spellings(cells: pd.Series, numbers: np.ndarray) -> pd.Series:
    """Give each value one spelling, so that 1 and 1.0, or Red and red, are equal.

    `numbers` holds the cells as numbers, or NaN. A missing value becomes "".
    """
    values = cells.astype("string").to_numpy(object, na_value="", copy=True)
    is_number = ~np.isnan(numbers)
    values[is_number] = numbers[is_number]
    codes, distinct = pd.factorize(values)
    words = [fold(value) if isinstance(value, str) else spelled_number(value) for value in distinct]
    words = ["" if word in MISSING else word for word in words]
    return pd.Series(np.array([*words, ""], dtype=object)[codes], cells.index)


def spelled_number(value: float) -> str:
    return f"{value + 0:.15g}"  # Adding 0 turns −0 into 0.


def unit_of(cells: pd.Series) -> str:
    """Return what follows the numbers, as the g of 3950 g, if most cells have it and no other."""
    sample = cells.iloc[:1000]
    units = sample.str.extract(r"^[-+−]?[\d.,]*\d\s*((?:[^\W\d]|°)\S{0,7})$")[0].dropna()
    units = units[~units.str.fullmatch(r"[eE][-+]?\d+")]  # An exponent is none.
    is_shared = units.nunique() == 1 and 2 * len(units) > (sample != "").sum()
    return units.iloc[0] if is_shared else ""


def without_unit(cells: pd.Series, unit: str) -> Readings:
    """Read one column whose numbers are followed by `unit`."""
    return Readings(cells.str.removesuffix(unit).str.rstrip().to_frame())


def _with_both_marks(table: pd.DataFrame) -> Iterator[tuple[str, BothMarks]]:
    text_columns = []
    for name, cells in table.items():
        if cells.dtype.kind in "iuf":
            values = _finite(cells)
        elif cells.dtype == object:  # Its cells are vectors.
            values = np.full(len(cells), np.nan)
        else:
            text_columns.append(name)
            continue
        yield name, BothMarks(values, values)
    # Many columns are parsed at once, since each call of pandas has a cost of its own.
    width = max(1, _CELLS_AT_ONCE // max(1, len(table)))
    for start in range(0, len(text_columns), width):
        names = text_columns[start : start + width]
        parsed = _parsed(pd.concat([table[name] for name in names]))
        points, commas = (values.reshape(len(names), len(table)) for values in parsed)
        for name, point, comma in zip(names, points, commas, strict=True):
            yield name, BothMarks(point, comma)


def _parsed(cells: pd.Series) -> BothMarks:
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, dtype="string[pyarrow]")
    has_symbols = ~text.str.fullmatch(r"-?[0-9.,]*")
    text[has_symbols] = _without_symbols(text[has_symbols])
    scale = np.where(text.str.endswith("%"), 0.01, 1)
    text = text.str.rstrip("% ")
    point = scale * _as_numbers(text, decimal=".", thousands=",")
    comma = scale * _as_numbers(text, decimal=",", thousands=".")
    return BothMarks(point[codes], comma[codes])


def _without_symbols(text: pd.Series) -> pd.Series:
    """Remove currency signs, and write accountants' (5) and 5- as -5."""
    text = text.str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    text = text.str.replace(f"^'|{CURRENCY}", "", regex=True).str.strip()
    for negative in (r"^\((.*)\)$", r"^(.+)-$", r"^-\s+(.*)$"):
        text = text.str.replace(negative, r"-\1", regex=True)
    return text


def _as_numbers(text: pd.Series, decimal: str, thousands: str) -> np.ndarray:
    """Digits are [0-9] here, since Arrow cannot convert those of other scripts."""
    gap = f"[{thousands} '’]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{2,3}})*{gap}[0-9]{{3}}"  # India has groups of two.
    unsigned = f"(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    number = f"[+-]?(?:{unsigned})(?:[eE][+-]?[0-9]+)?"
    plain = text.where(text.str.fullmatch(number))
    plain = plain.str.replace(gap, "", regex=True).str.replace(decimal, ".")
    # Arrow rounds long decimals correctly, which the rows' checksums rely on.
    return _finite(plain.astype("float64[pyarrow]"))


def _finite(column: pd.Series) -> np.ndarray:
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)
