"""A row's content as bytes, for its checksum."""

import csv
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ssl_graph.reading.tables.dates import has_slashed_months, looks_like_dates, read_dates
from ssl_graph.reading.tables.names import fold
from ssl_graph.reading.tables.numbers import spelled_number, spellings
from ssl_graph.reading.tables.vectors import vectors_in

Numbers = dict[str, np.ndarray]  # Each column's cells as numbers, or NaN.


def by_value(
    table: pd.DataFrame, numbers: Numbers, rows: Sequence[int], day_first: bool | None
) -> Iterator[bytes]:
    """Numbers, dates and vectors count by their value, so it is the same however they are saved."""
    chosen = np.array(rows, int)
    columns = {}
    for name, cells in table.items():
        values = []
        if np.isnan(numbers[name][chosen]).any():
            values = _vectors_or_dates(cells, chosen, day_first)
        columns[name] = values or _spelled(cells, numbers[name], chosen)
    return _joined(columns)


def as_typed(table: pd.DataFrame, numbers: Numbers, rows: Sequence[int]) -> Iterator[bytes]:
    """Numbers count by their value, and dates and vectors by their spelling, as words do."""
    chosen = np.array(rows, int)
    return _joined({name: _spelled(cells, numbers[name], chosen) for name, cells in table.items()})


def without_opening_quotes(table: pd.DataFrame) -> pd.DataFrame:
    """Read each cell that starts with a quote of its own as if that quote enclosed something."""

    def unquoted(cell: str) -> str:
        if not cell.startswith('"'):
            return cell
        return "".join(next(csv.reader([cell], delimiter="\0")))

    texts = table.select_dtypes("string")
    return table.assign(
        **{name: cells.map(unquoted).astype("string") for name, cells in texts.items()}
    )


def _spelled(cells: pd.Series, numbers: np.ndarray, rows: np.ndarray) -> list[str]:
    if np.isnan(numbers[rows]).any():
        return list(spellings(cells.iloc[rows], numbers[rows]))
    return list(map(spelled_number, numbers[rows].tolist()))


def _vectors_or_dates(cells: pd.Series, rows: np.ndarray, day_first: bool | None) -> list[str]:
    """Return the rows' values in a fixed spelling, or [] for any other column."""
    if cells.dtype.kind in "iuf":
        return []
    vectors = vectors_in(cells.iloc[rows])
    if vectors is not None:
        known = (vector[~np.isnan(vector)] for vector in vectors)
        return [" ".join(f"{value:.4g}" for value in vector) for vector in known]
    # A checksum must never change, and so those with a slashed month count by their spelling.
    if cells.dtype != object and looks_like_dates(cells) and not has_slashed_months(cells):
        return [f"{day:.5f}" for day in read_dates(cells, day_first).days[rows]]
    return []


def _joined(columns: dict[str, list[str]]) -> Iterator[bytes]:
    """The columns are sorted by name, so that their order in the file does not matter."""
    in_order = [columns[name] for name in sorted(columns, key=fold)]
    return ("|".join(row).encode() for row in zip(*in_order, strict=True))
