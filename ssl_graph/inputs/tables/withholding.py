"""Taking out of a fitted column what would give a row away. Its features keep their places."""

from dataclasses import replace

import numpy as np

from ssl_graph.inputs.identifiers import LEAST_ROWS, by_kind, rests_on_few_rows
from ssl_graph.inputs.tables.columns import Column

_WITHHELD = "Withheld category "  # No cell matches it, since cells are compared in lower case.
_LARGE = 1e9  # From here on, a column of numbers may be one of phones or cards.


def without_rare_values(column: Column, x: np.ndarray) -> Column:
    """Anonymize a column that was fitted with `dataset.anonymize=false`.

    `x` holds its features of some rows. Rare categories and identifiers are withheld. A number
    that rests on few rows is only marked, for `without_rare_number`.
    """
    if not column.categories:
        is_large = abs(column.mean) + column.deviation >= _LARGE
        known = x[x[:, 1] == 0, 0] if column.has_gaps else x[:, 0]
        return replace(column, words=[], is_rare=is_large or rests_on_few_rows(known))
    categories = [
        name if count >= LEAST_ROWS and by_kind(name) == name else f"{_WITHHELD}{place}"
        for place, (name, count) in enumerate(zip(column.categories, x.sum(axis=0), strict=True))
    ]
    return replace(column, categories=categories)


def without_rare_number(column: Column) -> Column:
    """Withhold the scale of a column that `is_rare`. A limit of 0 makes it 0 in every row."""
    if not column.is_rare:
        return column
    return replace(column, mean=0.0, deviation=1.0, limit=0.0, is_rare=False)


def withheld_places(column: Column) -> list[int]:
    """Return which of the column's own features are withheld."""
    if column.limit == 0:
        return [0]
    return [place for place, name in enumerate(column.categories) if name.startswith(_WITHHELD)]
