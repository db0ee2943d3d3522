"""Columns in which a cell holds several choices, such as Python;Rust."""

from collections import Counter

import numpy as np
import pandas as pd

from ssl_graph.inputs.identifiers import LEAST_ROWS, by_kind
from ssl_graph.reading.tables.names import fold

_SEPARATORS = ";|,"
_LEAST_COVERED = 0.8  # The share of all choices made that the common ones must account for.


def choices_in(cell: str, separator: str) -> set[str]:
    """A list's brackets and quotes do not count."""
    return {fold(piece.strip("[]'\" ")) for piece in cell.split(separator)} - {""}


def common_choices(cells: pd.Series, most: int) -> tuple[str, list[str]] | None:
    """The separator and the commonest choices, if the cells combine few choices in many ways."""
    filled = cells[cells != ""]
    for separator in _SEPARATORS:
        if 10 * filled.str.contains(separator, regex=False).sum() <= len(filled):
            continue
        # Copies of a row have the same cell, so this counts each of them once.
        combinations = {frozenset(choices_in(cell, separator)) for cell in filled.unique()}
        counts = Counter(choice for each in combinations for choice in each)
        ranked = sorted(counts, key=lambda choice: (-counts[choice], choice))[:most]
        common = [name for name in ranked if counts[name] >= LEAST_ROWS and by_kind(name) == name]
        if common and sum(counts[name] for name in common) >= _LEAST_COVERED * counts.total():
            return separator, common
    return None


def chosen(cells: pd.Series, separator: str, choices: list[str]) -> np.ndarray:
    """(rows, choices): 1 where the cell has the choice, and else 0."""
    codes, distinct = pd.factorize(cells)
    made = [choices_in(cell, separator) for cell in distinct]
    return np.array([[name in own for name in choices] for own in made], float)[codes]
