"""A table's columns as features: numbers standardised, categories one-hot, identifiers left out."""

import logging
import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.tabular.files import MAX_CELLS, find_column, listing
from ssl_graph.inputs.tabular.numbers import Readings, spellings

MAX_CATEGORIES = 50  # The commonest get a feature each.
MAX_DEVIATIONS = 10  # One wild value must not drown a row's other columns.
MAX_NUMBER = 1e150  # Squares must stay finite.
IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(|#|index|row|unnamed: 0)$)|[a-z]I[dD]$")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Column:
    """How one column is encoded: by its `categories` if it has any, else as a number."""

    name: str
    categories: list[str] = field(default_factory=list)
    mean: float = 0.0
    deviation: float = 1.0
    has_gaps: bool = False
    words: list[str] = field(default_factory=list)  # What stood for a missing number in training.

    @property
    def width(self) -> int:
        return len(self.categories) or 1 + self.has_gaps


def describe_columns(table: pd.DataFrame, numbers: pd.DataFrame) -> list[Column]:
    """Decide, from the training rows, which columns count and how."""
    columns, identifiers, constant = [], [], []
    for name, cells in table.items():
        known = numbers[name].dropna()
        categories = spellings(cells, numbers[name])
        counts = categories[categories != ""].value_counts()
        named_id = bool(IDENTIFIER.search(name))
        # A few words, such as "unknown", may stand among numbers however often.
        is_numeric = known.nunique() >= max(2, 0.8 * len(counts)) and not named_id
        if categories.nunique() < 2:
            constant.append(name)
        elif is_numeric and not _counts_rows(known, len(table)):
            if known.abs().max() > MAX_NUMBER:
                raise InputError(f"column {name!r} has a number beyond the limit of {MAX_NUMBER:g}")
            deviation, has_gaps = float(known.std(ddof=0)), len(known) < len(table)
            words = sorted(set(categories[numbers[name].isna()]) - {""})
            columns.append(Column(name, [], float(known.mean()), deviation, has_gaps, words))
        elif len(counts) > counts.sum() / 2 and (named_id or len(counts) > 5):
            identifiers.append(name)
        else:
            commonest = sorted(counts.index, key=lambda category: (-counts[category], category))
            columns.append(Column(name, commonest[:MAX_CATEGORIES]))
    if identifiers:
        log.info("Left out as identifiers, dates or free text: %s", listing(identifiers, 20))
    if constant:
        log.info("Left out as the same in every row: %s", listing(constant, 20))
    if categorical := [column.name for column in columns if column.categories]:
        log.info("Read as categories: %s", listing(categorical, 20))
    if not columns:
        raise InputError("the table has no column of numbers or categories to learn from")
    return columns


def encode_columns(table: pd.DataFrame, readings: Readings, columns: list[Column]) -> np.ndarray:
    """float32 (rows, features). Columns are found by name, and any others are passed over."""
    found = {column.name: find_column(table, [column.name]) for column in columns}
    if absent := [name for name, match in found.items() if match is None]:
        raise InputError(
            f"the columns differ from training: {listing(absent, 20)} not among "
            f"{listing(table.columns, 50)}"
        )
    if (cells := len(table) * sum(column.width for column in columns)) > 4 * MAX_CELLS:
        raise InputError(f"the categories make {cells:,} features; the limit is {4 * MAX_CELLS:,}")
    # A few new rows may not show which mark is the decimal one.
    sizes = {str(found[c.name]): np.hypot(c.mean, c.deviation) for c in columns if not c.categories}
    numbers = readings.choose(sizes, warn=True)
    parts = []
    for column in columns:
        encode = _one_hot if column.categories else _standardized
        parts.append(encode(table[found[column.name]], numbers[found[column.name]], column))
    return np.hstack(parts, dtype=np.float32)


def _counts_rows(known: pd.Series, rows: int) -> bool:
    """Whether the numbers are a run such as 1001, 1002, …, in any order and with few gaps."""
    distinct_integers = len(known) == rows >= 10 and known.is_unique and (known % 1 == 0).all()
    return distinct_integers and known.max() - known.min() < 1.2 * rows


def _one_hot(cells: pd.Series, numbers: pd.Series, column: Column) -> np.ndarray:
    categories = spellings(cells, numbers)
    unknown = categories[~categories.isin([*column.categories, ""])]
    if len(unknown):
        log.info("Column %r: too rare or new to count: %s", column.name, listing(unknown.unique()))
    return pd.Index(column.categories).get_indexer(categories)[:, None] == np.arange(column.width)


def _standardized(cells: pd.Series, numbers: pd.Series, column: Column) -> np.ndarray:
    gaps = numbers.isna()
    if gaps.any() and len(words := spellings(cells[gaps], numbers[gaps]).loc[lambda s: s != ""]):
        problem = f"{listing(cells[words.index].unique())} (first in row {words.index[0] + 1})"
        if (~words.isin(column.words)).sum() > len(cells) / 2:
            raise InputError(f"column {column.name!r} held numbers in training, but has {problem}")
        log.warning("Column %r: not numbers, so read as missing: %s", column.name, problem)
    scores = np.nan_to_num((numbers.to_numpy() - column.mean) / column.deviation)
    return np.c_[scores.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS), gaps][:, : column.width]
