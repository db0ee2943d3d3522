"""A column whose cells are vectors: as arrays, or as text such as [0.1, 0.2]."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc


def holds_arrays(cells: pd.Series) -> bool:
    """Whether the first cell that is filled is a list or an array of numbers."""
    if cells.dtype != object:
        return False
    first = next(iter(cells.dropna()), None)
    if not isinstance(first, list | tuple | np.ndarray) or len(first) == 0:
        return False
    return isinstance(first[0], int | float | np.number)


def vectors_in(cells: pd.Series) -> np.ndarray | None:
    """Return (rows, length), with NaN for an empty cell, if all are vectors of one length."""
    try:
        if holds_arrays(cells):
            lists = pa.array(cells, pa.large_list(pa.float64()), from_pandas=True)
        else:
            text = pa.array(cells.array)
            is_bracketed = pc.match_substring_regex(text[:100], r"(?s)^(\[.*\]|)$")
            if not pc.all(is_bracketed).as_py():
                return None
            text = pc.utf8_trim(pc.replace_substring(text, ",", " "), "[] \n")
            lists = pc.utf8_split_whitespace(pc.if_else(pc.equal(text, ""), None, text))
        values = np.asarray(pc.list_flatten(lists).cast(pa.float64()))
    except pa.ArrowException:
        return None
    lengths = np.asarray(pc.fill_null(pc.list_value_length(lists), 0))
    if len(set(lengths) - {0}) != 1:
        return None
    vectors = np.full((len(cells), lengths.max()), np.nan)
    vectors[lengths > 0] = np.where(np.isfinite(values), values, np.nan).reshape(-1, lengths.max())
    return vectors
