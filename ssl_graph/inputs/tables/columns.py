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
    """How one column is encoded: by its `categories` if it has any, else as a number.

    A number becomes `(x − mean) / deviation`, held within `± limit`. A table's column of dates,
    vectors or choices gives several of these, one for each `part`.
    """

    name: str
    categories: list[str] = field(default_factory=list)
    mean: float = 0.0
    deviation: float = 1.0
    has_gaps: bool = False  # Then a second feature says whether the number is missing.
    words: list[str] = field(default_factory=list)  # What stood for a missing number in training.
    limit: float = MAX_DEVIATIONS
    unit: str = ""
    part: str | int | None = (
        None  # A key of `PARTS` for a date, or an index for a vector or a choice.
    )
    choice: str = ""  # If it is set, the number is 1 where a cell has this among its choices.
    separator: str = ""  # Between those.
    day_first: bool | None = None
    by_kind: bool = False  # Some categories hold an identifier's kind in place of its value.
    private_words: list[str] = field(default_factory=list)  # As `words`, but never exported.
    is_rare: bool = False  # Its mean and deviation give the numbers of a few rows away.

    @property
    def is_of_dates(self) -> bool:
        return isinstance(self.part, str)

    @property
    def is_of_vectors(self) -> bool:
        return isinstance(self.part, int) and not self.choice

    @property
    def width(self) -> int:
        """The number of its features."""
        if self.categories:
            return len(self.categories)
        return 2 if self.has_gaps else 1


def features_of(columns: list[Column], values: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
    """Return float32 (rows, features), from the values that a `ValueReader` gives."""
    size = rows * sum(column.width for column in columns)
    if size > 4 * MAX_CELLS:
        raise InputError(f"the categories make {size:,} features; the limit is {4 * MAX_CELLS:,}")
    features = []
    for column in columns:
        x = values[column.name]
        if column.categories:
            features.append(x == np.arange(column.width)[:, None])
            continue
        if isinstance(column.part, str):
            x = PARTS[column.part](x)
        elif isinstance(column.part, int):
            x = x[:, column.part]
        scores = np.nan_to_num((x - column.mean) / column.deviation)
        features.append(scores.clip(-column.limit, column.limit))
        if column.has_gaps:
            features.append(np.isnan(x))
    return np.ascontiguousarray(np.vstack(features, dtype=np.float32).T)
