"""Numbers in a table's text, with a decimal point or a decimal comma."""

import logging
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from ssl_graph.inputs.tabular.files import fold

# In lower case. "none" is left out, since it is often a real category.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?")
_CELLS_AT_ONCE = 1_000_000

log = logging.getLogger(__name__)


class Readings:
    """A table's cells, parsed once with each decimal mark.

    A column's own cells say which mark is the decimal one. Where they all fit both, as 1,234
    does, the other columns say.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self._table, self._both = table, dict(_both_readings(table))

    @cached_property
    def numbers(self) -> pd.DataFrame:
        """Each cell as a finite number, or NaN where it is not one."""
        return self.choose({}, warn=False)

    def choose(self, sizes: Mapping[str, float], warn: bool) -> pd.DataFrame:
        """`numbers`, where a column's root mean square in `sizes` settles the last doubt."""
        leanings = {
            name: np.sign(np.isnan(point).sum() - np.isnan(comma).sum())
            for name, (point, comma) in self._both.items()
        }
        numbers, overall = {}, sum(leanings.values())
        for name, (point, comma) in self._both.items():
            differing = np.flatnonzero(np.abs(point - comma) > 0)
            leaning = leanings[name] or overall
            if not leaning and len(differing) and name in sizes:
                # By ratio, since the readings differ by a factor of 1,000.
                squares = np.nanmean(np.square([point, comma]), axis=1)
                off = np.abs(np.log(squares / sizes[name] ** 2))
                leaning = off[0] - off[1]
            numbers[name] = comma if leaning > 0 else point
            if warn and len(differing) and not leanings[name]:
                cell, value = self._table[name].iloc[differing[0]], numbers[name][differing[0]]
                if "," in cell or overall >= 0:  # A point among other decimal points is no news.
                    log.warning(f"Column {name!r}: read {cell!r} as {value:g}")
        return pd.DataFrame(numbers, index=self._table.index)[self._table.columns]


def spellings(cells: pd.Series, numbers: pd.Series) -> pd.Series:
    """One spelling for each value, so that 1 and 1.0, or Red and red, are equal. "" if missing."""
    values = numbers.astype(object).where(numbers.notna(), cells.astype(object))
    codes, distinct = pd.factorize(values)
    words = [fold(value) if isinstance(value, str) else f"{value + 0:.15g}" for value in distinct]
    words = ["" if word in MISSING else word for word in words]
    return pd.Series(np.array([*words, ""], dtype=object)[codes], cells.index)


def _both_readings(table: pd.DataFrame) -> Iterator[tuple[str, tuple[np.ndarray, np.ndarray]]]:
    """Each column read with a decimal point, and with a decimal comma."""
    texts = [name for name, kind in table.dtypes.items() if kind.kind not in "iuf"]
    for name in table.columns.difference(texts):
        yield name, (_finite(table[name]),) * 2
    # Many columns at once, since each call of pandas has a cost of its own.
    width = max(1, _CELLS_AT_ONCE // max(1, len(table)))
    for names in (texts[start : start + width] for start in range(0, len(texts), width)):
        codes, distinct = pd.factorize(pd.concat([table[name] for name in names]))
        text = pd.Series(distinct, dtype="string")
        odd = ~text.str.fullmatch(r"-?[0-9.,]*")
        text[odd] = _plain(text[odd])
        scale, text = np.where(text.str.endswith("%"), 0.01, 1), text.str.rstrip("% ")
        point, comma = (
            (_parse(text, *marks) * scale)[codes].reshape(len(names), -1) for marks in (".,", ",.")
        )
        yield from zip(names, zip(point, comma, strict=True), strict=True)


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
