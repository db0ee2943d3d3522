"""From the cells of a column of labels to numbers, read as a table's other numbers are."""

import logging
import re
from functools import lru_cache

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.tables.numbers import CURRENCY, BothMarks, Readings, unit_of, without_unit

LARGEST = 1e30  # A model computes in float32.
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?")  # As `spelled_number` writes one.
_FAR = 10  # A reading is implausible if it is so many times above or below every known label.

log = logging.getLogger(__name__)


@lru_cache(100_000)
def number_in(label: str) -> float | None:
    """One label by itself. None if it is no number, or could be two, as 1,234 could."""
    label = label.strip()
    if _PLAIN.fullmatch(label):
        found = {float(label)}
    else:
        found = {float(each[0]) for each in both_readings(label) if not np.isnan(each[0])}
    return found.pop() if len(found) == 1 and abs(min(found)) <= LARGEST else None


def both_readings(label: str) -> BothMarks:
    return Readings(pd.DataFrame({"label": [label]}, dtype="string")).both["label"]


def is_belied(reading: np.ndarray, other: np.ndarray, known: np.ndarray) -> bool:
    """Whether the `known` labels show that cells such as 250.000 mean their `other` reading."""
    sizes = np.log(np.abs(known[known != 0]))
    if not len(sizes):
        return False
    distance, of_other = (
        np.mean([np.abs(sizes - np.log(abs(number))).min() for number in numbers[:100]])
        for numbers in (reading, other)
    )
    return distance > max(np.log(_FAR), of_other)


def numbers_in(cells: list[str], beside: pd.DataFrame, where: str, known: np.ndarray) -> np.ndarray:
    """NaN where a cell is none.

    Where the cells do not show their decimal mark, the `known` labels or the columns `beside` do.
    """
    column = pd.Series(cells, dtype="string", name="label")
    if len(signs := column.str.extract(f"({CURRENCY})")[0].dropna().unique()) > 1:
        raise InputError(f"{where} has both {signs[0]} and {signs[1]}: keep to one currency")
    column = column.str.replace(r"(?<=[a-z]{3})s$", "", regex=True)  # As in 1 star and 2 stars.
    # The commonest unit counts, so that a refusal names the cell that has another.
    units = column.str.extract(r"\d\s*([^\d\s.,]\S*)$")[0].fillna("")
    if unit := unit_of(column.where(units == units.mode().iloc[-1], "0")):
        log.info(f"Read {unit!r} as the unit of {where}")
    point, comma = without_unit(column, unit).both["label"]
    lead = np.isnan(point).sum() - np.isnan(comma).sum()
    has_comma, ambiguous = lead > 0, np.flatnonzero(np.abs(point - comma) > 0)
    if len(ambiguous) and not lead:
        # Money has no three decimals, so the point of 250.000 € marks thousands.
        is_money = len(signs) > 0 and "." in cells[ambiguous[0]]
        has_comma = is_money or bool(Readings(beside).commas)
        readings = (comma, point) if has_comma else (point, comma)
        has_comma ^= is_belied(readings[0][ambiguous], readings[1][ambiguous], known)
    numbers, others = (comma, point) if has_comma else (point, comma)
    if len(ambiguous) and (has_comma or "," in cells[ambiguous[0]]):
        log.info(f"Read {cells[ambiguous[0]]!r} in {where} as {numbers[ambiguous[0]]:g}")
    # One person may type 4,5 where another types 3.5.
    numbers = np.where(np.isnan(numbers), others, numbers)
    return np.where(np.abs(numbers) <= LARGEST, numbers, np.nan)
