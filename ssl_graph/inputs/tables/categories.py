"""Which of a column's values may be categories: none that would give a person away."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_object_dtype

from ssl_graph.inputs.identifiers import LEAST_ROWS, by_kind
from ssl_graph.inputs.tables.columns import Column

WITHHELD = "Withheld category "  # No cell matches it, since cells are compared in lower case.
_VARIED = 20  # Columns that make fewer distinct rows than this repeat by chance.


def with_kinds(spelled: pd.Series) -> pd.Series:
    """The same cells, with each identifier replaced by its kind."""
    return spelled.map({cell: by_kind(cell) for cell in spelled.unique()}).astype(object)


def with_values_withheld(column: Column, counts: np.ndarray) -> Column:
    """For a column that was fitted with all its values. `counts` has each category's rows."""
    categories = [
        name if count >= LEAST_ROWS and by_kind(name) == name else f"{WITHHELD}{place}"
        for place, (name, count) in enumerate(zip(column.categories, counts, strict=False))
    ]
    return replace(column, categories=categories, words=[])


@dataclass
class Copies:
    """Counts a table's rows, in which all copies of a row are one."""

    table: pd.DataFrame

    def common_values(self, spelled: pd.Series, name: str) -> set[str]:
        """Those of the column `name` that enough distinct rows have."""
        if self._is_copy.any():
            others = self.table[~self._is_copy].drop(columns=name)
            if _hashes(others).nunique() >= _VARIED:
                spelled = spelled[~self._is_copy]
        counts = spelled.value_counts()
        return set(counts.index[counts >= LEAST_ROWS])

    @cached_property
    def _is_copy(self) -> np.ndarray:
        return _hashes(self.table).duplicated().to_numpy()


def _hashes(table: pd.DataFrame) -> pd.Series:
    """One for each row. Cells that hold vectors cannot be hashed, and do not count."""
    table = table.loc[:, ~table.dtypes.map(is_object_dtype)]
    if table.columns.empty:
        return pd.Series(0, table.index)
    return pd.util.hash_pandas_object(table, index=False)
