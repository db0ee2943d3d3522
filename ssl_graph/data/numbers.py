"""Numbers in a table's text, with a decimal point or a decimal comma."""

import logging

import numpy as np
import pandas as pd

from ssl_graph.data.tables import fold

# In lower case. "none" is left out, since it is often a real category.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?")

log = logging.getLogger(__name__)


def read_numbers(table: pd.DataFrame, warn: bool = False) -> pd.DataFrame:
    """Each cell as a finite number, or NaN where it is not one.

    A column's own cells say which mark is the decimal one. Where they all fit both, as 1,234
    does, the other columns say.
    """
    readings = {name: _both_readings(column) for name, column in table.items()}
    leanings = {
        name: np.sign(np.isnan(point).sum() - np.isnan(comma).sum())
        for name, (point, comma) in readings.items()
    }
    numbers = {}
    for name, (point, comma) in readings.items():
        numbers[name] = comma if (leanings[name] or sum(leanings.values())) > 0 else point
        differing = np.flatnonzero(np.abs(point - comma) > 0)
        if warn and len(differing) and not leanings[name]:
            cell, value = table[name].iloc[differing[0]], numbers[name][differing[0]]
            if "," in cell or numbers[name] is comma:
                log.warning(f"Column {name!r}: read {cell!r} as {value:g}")
    return pd.DataFrame(numbers, index=table.index)


def spellings(cells: pd.Series, numbers: pd.Series) -> pd.Series:
    """One spelling for each value, so that 1 and 1.0, or Red and red, are equal. "" if missing."""
    values = numbers.astype(object).where(numbers.notna(), cells.astype(object))
    codes, distinct = pd.factorize(values)
    words = [fold(value) if isinstance(value, str) else f"{value + 0:.15g}" for value in distinct]
    words = ["" if word in MISSING else word for word in words]
    return pd.Series(np.array([*words, ""], dtype=object)[codes], cells.index)


def _both_readings(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    if column.dtype.kind in "iuf":
        values = _finite(column)
        return values, values
    codes, distinct = pd.factorize(column)
    text = (
        pd.Series(distinct, dtype="string")
        .str.normalize("NFKC")
        .replace(
            {
                "[−–]": "-",
                r"^\((.*)\)$|^(.+)[-−]$": r"-\1\2",  # Accountants' negative numbers.
                "^'|[$€£¥₹]": "",
            },
            regex=True,
        )
    )
    scale = np.where(text.str.endswith("%"), 0.01, 1)
    text = (
        text.str.removesuffix("%").str.replace("^(-?)[\\s\u00a0]+", r"\1", regex=True).str.strip()
    )
    return (_parse(text, ".", ",") * scale)[codes], (_parse(text, ",", ".") * scale)[codes]


def _parse(text: pd.Series, decimal: str, thousands: str) -> np.ndarray:
    gap = f"[{thousands} '’\u00a0\u202f]"
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{gap}\d{{2,3}})*{gap}\d{{3}})"
    valid = text.str.fullmatch(rf"[+-]?{whole}(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?")
    plain = text.where(valid).str.replace(gap, "", regex=True).str.replace(decimal, ".")
    return _finite(pd.to_numeric(plain, errors="coerce"))


def _finite(column: pd.Series) -> np.ndarray:
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)
