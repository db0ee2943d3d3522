"""Tables whose formats have types of their own: JSON, Parquet and pandas."""

import json
import logging
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ssl_graph.errors import InputError
from ssl_graph.reading.tables import limits
from ssl_graph.reading.tables.grids import as_pandas, stripped
from ssl_graph.reading.tables.names import listing
from ssl_graph.reading.tables.vectors import holds_arrays

_SPACE = re.compile(r"[\s\ufeff\x1a]*")  # It may stand between two JSON values.

log = logging.getLogger(__name__)


class NoTable(InputError):
    """The file is of another format, or of another shape than rows and columns."""


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """Turn all columns into stripped text, except those of numbers and of vectors."""

    def as_text(column: pd.Series) -> Any:
        if column.dtype.kind in "iuf" or holds_arrays(column):
            return column.array
        return as_pandas(stripped(pa.array(column.astype("string").array)))

    return pd.DataFrame({name: as_text(column) for name, column in table.items()}, copy=False)


def parquet_chunks(path: Path, is_whole: bool) -> Iterator[pd.DataFrame]:
    """Yield a Parquet file's rows. An index that pandas has stored becomes the first columns."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        rows, columns = file.metadata.num_rows, file.metadata.num_columns
        if is_whole:
            limits.check_cells(rows * columns, path)
            batches = [file.read()]
        else:
            batches = file.iter_batches(1 + limits.CHUNK_CELLS // max(1, columns))
        index = file.read([], use_pandas_metadata=True).to_pandas().index
        is_named = any(index.names)
        # An unnamed index may be the key, as in a CSV file that has one.
        may_be_key = index.nlevels == 1 and not np.array_equal(index, range(len(index)))
        start = 0
        for batch in batches:
            table = batch.to_pandas().reset_index(drop=True)
            if is_named or may_be_key:
                table.index = index[start : start + len(table)]
                table = table.reset_index(names=None if is_named else [""])
            start += len(table)
            yield table.rename(columns=lambda name: str(name).strip())


def json_table(text: str, path: Path, expected: Collection[str]) -> pd.DataFrame:
    """Read objects, or lists of them. pandas' own reader would round long ids and guess dates."""
    records, values = [], list(_json_values(text))
    if len(values) == 1 and isinstance(values[0], dict):
        values = [_unwrapped(values[0], path, expected)]
    for value in values:
        records += value if isinstance(value, list) else [value]
    if not all(isinstance(record, dict) for record in records):
        raise NoTable(f'{path} needs an object for each row, such as {{"id": 1, …}}')
    if len(records) == 1 and all(isinstance(value, dict) for value in records[0].values()):
        raise NoTable(f'{path} has an object for each column: save it with orient="records"')
    table = pd.DataFrame(records, dtype=object)
    limits.check_cells(table.size, path)
    return table.rename(columns=str.strip)


def _unwrapped(whole: dict, path: Path, expected: Collection[str]) -> Any:
    """The one list of records in a file's only object, unless that is a row itself."""
    lists = dict(_lists_of_records(whole))
    is_task = {"data", "annotations"} <= whole.keys()  # Label Studio's.
    if not lists or is_task or (set(expected) and set(expected) <= whole.keys() - lists.keys()):
        return whole
    if len(lists) > 1:
        raise NoTable(f"{path} has several lists of records, {listing(lists)}: save one by itself")
    ((name, records),) = lists.items()
    log.info(f"{path.name}: read the list {name!r} as the table")
    return records


def _lists_of_records(value: dict) -> Iterator[tuple[str, list]]:
    for name, inner in value.items():
        if isinstance(inner, dict):
            yield from ((f"{name}.{own}", found) for own, found in _lists_of_records(inner))
        elif isinstance(inner, list) and inner and isinstance(inner[0], dict):
            yield name, inner


def _json_values(text: str) -> Iterator[Any]:
    """Yield the values that follow each other in the text, whether or not each has its own line."""
    decoder, position = json.JSONDecoder(), 0
    while True:
        position = _SPACE.match(text, position).end()  # type: ignore[union-attr]
        if position == len(text):
            return
        value, position = decoder.raw_decode(text, position)
        yield value
