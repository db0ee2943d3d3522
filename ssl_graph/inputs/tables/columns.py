"""A table's columns as features, by the descriptions that training made of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.inputs.tables.scaling import MAX_DEVIATIONS
from ssl_graph.reading.tables.dates import PARTS
from ssl_graph.reading.tables.limits import MAX_CELLS


@dataclass(frozen=True)
class Column:
    """How one column is encoded: by its `categories` if it has any, else as a number."""

    name: str
    categories: list[str] = field(default_factory=list)
    mean: float = 0.0
    deviation: float = 1.0
    has_gaps: bool = False
    words: list[str] = field(default_factory=list)  # What stood for a missing number in training.
    limit: float = MAX_DEVIATIONS
    unit: str = ""
    part: str | int | None = None  # The number is this part of a date, or this entry of a vector.
    day_first: bool | None = None
    by_kind: bool = False  # Some categories hold an identifier's kind in place of its value.
    private_words: list[str] = field(default_factory=list)  # As `words`, but never exported.
    is_rare: bool = False  # Its mean and deviation give the numbers of a few rows away.

    @property
    def width(self) -> int:
        return len(self.categories) or 1 + self.has_gaps


def features_of(columns: list[Column], values: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
    """float32 (rows, features), from each column's numbers, days, vectors or category numbers."""
    if (size := rows * sum(column.width for column in columns)) > 4 * MAX_CELLS:
        raise InputError(f"the categories make {size:,} features; the limit is {4 * MAX_CELLS:,}")
    parts = []
    for column in columns:
        own = values[column.name]
        if column.categories:
            parts.append(own == np.arange(column.width)[:, None])
            continue
        if column.part is not None:
            own = PARTS[column.part](own) if isinstance(column.part, str) else own[:, column.part]
        scores = np.nan_to_num((own - column.mean) / column.deviation)
        parts.append(scores.clip(-column.limit, column.limit)[None])
        parts += [np.isnan(own)[None]] * column.has_gaps
    return np.ascontiguousarray(np.vstack(parts, dtype=np.float32).T)
