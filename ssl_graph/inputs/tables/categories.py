"""Which of a column's values may be categories: none that would give a person away."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_object_dtype

from ssl_graph.inputs.identifiers import LEAST_ROWS, by_kind

# Where the other columns make fewer distinct rows than this, rows are alike by chance.
_VARIED = 20


def with_kinds(spelled: pd.Series) -> pd.Series:
    """Replace each identifier in the cells with its kind, such as [email]."""
    return spelled.map({cell: by_kind(cell) for cell in spelled.unique()}).astype(object)


@dataclass
class Copies:
    """Counts a table's rows so that all copies of one row count once."""

    table: pd.DataFrame

    def common_values(self, spelled: pd.Series, name: str) -> set[str]:
        """Return the values of the column `name` that at least `LEAST_ROWS` distinct rows have."""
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
    """Hash each row. Cells that hold vectors cannot be hashed, and do not count."""
    table = table.loc[:, ~table.dtypes.map(is_object_dtype)]
    if table.columns.empty:
        return pd.Series(0, table.index)
    return pd.util.hash_pandas_object(table, index=False)
