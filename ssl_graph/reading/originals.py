"""A user's table with its own types, to be given back with our columns after its own."""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ssl_graph.errors import InputError, refusing
from ssl_graph.reading.options import Reading
from ssl_graph.reading.table_files import format_of, read_table
from ssl_graph.reading.tables import statistics
from ssl_graph.reading.tables.dialect import Dialect
from ssl_graph.reading.tables.header import header_of
from ssl_graph.reading.tables.names import PREDICTED_COLUMNS, find_column, listing, numbered
from ssl_graph.reading.tables.rows import Rows
from ssl_graph.reading.tables.text_file import TextFile
from ssl_graph.reading.tables.typed import json_table
from ssl_graph.reading.tables.workbooks import chosen_sheet, grid_of
from ssl_graph.runs.log import quietly

_MARK = " (ssl-graph)"  # It ends our columns' names, if the table has one of them already.
_FURTHER = re.compile(r"familiarity|probability of .*", re.DOTALL)

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Original:
    cells: pd.DataFrame
    has_types: bool = True  # Otherwise every cell is text, as in a .csv file.
    separator: str = ","
    metadata: Any = None  # A Parquet file's, by which pandas restores its types and its index.

    def joined(self, ours: pd.DataFrame) -> Self:
        """`ours` is indexed by row. It replaces what an earlier call has added."""
        own = self.cells.drop(columns=added_columns(self.cells))
        taken = {str(name).casefold() for name in own.columns}
        while not taken.isdisjoint(name.casefold() for name in ours.columns):
            ours = ours.add_suffix(_MARK)
        return replace(self, cells=pd.concat([own, ours.reindex(own.index)], axis=1))


def added_columns(table: pd.DataFrame) -> list[str]:
    """The columns that `Original.joined` has added to a table, which begin with our label's."""
    names = list(table.columns)
    plain = [str(name).replace(_MARK, "") for name in names]
    for start, first in product(reversed(range(1, len(names))), PREDICTED_COLUMNS):
        end = start + len(first)
        if plain[start:end] != first:
            continue
        if set(table[names[end - 1]].dropna()) <= {"given", "predicted", ""}:
            while end < len(names) and _FURTHER.fullmatch(plain[end]):
                end += 1
            return names[start:end]
    return []


def without_predictions(table: pd.DataFrame, target: str | None, path: Path) -> pd.DataFrame:
    """Our own output must neither become features nor pass for labels."""
    added = added_columns(table)
    if not added:
        return table
    label, source = added[0], next(name for name in added if name.startswith("source"))
    if label != find_column(table, filter(None, [target])):
        log.info(f"{path.name}: passed over {listing(added)}, which --write has added")
        return table.drop(columns=added)
    log.info(f"{path.name}: {label!r} counts only where {source!r} says given")
    given = table[label].where(table[source] == "given", "")
    return table.assign(**{label: given}).drop(columns=added[1:])


class OriginalFile:
    """Reads a table's file again, as `read_table` has with these arguments. Make it before that."""

    def __init__(self, path: Path, expected: Collection[str], reading: Reading) -> None:
        self._path, self._expected, self._reading = path, expected, reading
        self._stamp = self._current_stamp()

    def __call__(self) -> Original:
        if self._current_stamp() != self._stamp:
            raise InputError(f"{self._path} has changed since it was read: run the command again")
        with quietly(), refusing(f"cannot read {self._path}", OSError):
            cells, dialect, export, _ = read_table(self._path, self._expected, self._reading)
            if export:  # A tool's records are no rows.
                return Original(cells.reset_index(drop=True), has_types=False)
            return self._with_types(cells, dialect)

    def _with_types(self, cells: pd.DataFrame, dialect: Dialect) -> Original:
        path = self._path
        if format_of(path) == ".parquet":
            from pyarrow.parquet import read_table as read_parquet

            table = read_parquet(path)
            typed = table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            return Original(typed, metadata=table.schema.metadata)
        if dialect.format == "JSON":
            return Original(
                json_table(TextFile(path, self._reading.encoding).read(), path, self._expected)
            )
        if format_of(path) in statistics.FORMATS:
            return Original(cells)
        if dialect.sheet:
            return Original(self._sheet(dialect.sheet))
        separator = dialect.separator if dialect.separator in (";", "\t") else ","
        return Original(cells, has_types=False, separator=separator or ",")

    def _sheet(self, name: str) -> pd.DataFrame:
        sheet = chosen_sheet(self._path, name, ())
        grid, values = grid_of(sheet, self._path), sheet.to_python(skip_empty_area=False)
        header = header_of([grid], self._reading.header, self._expected, self._path)
        numbers: list[int] = []
        list(Rows(header, self._path, lambda *_: None, numbers).chunks([grid]))
        cells = [[_plain(values[number - 1][at]) for at in header.names] for number in numbers]
        return pd.DataFrame(cells, columns=numbered(header.names.values()), dtype=object)

    def _current_stamp(self) -> tuple[int, int] | None:
        if not self._path.is_file():
            return None
        stat = self._path.stat()
        return stat.st_mtime_ns, stat.st_size


def _plain(cell: Any) -> Any:
    """A workbook holds whole numbers as floats, and nothing as empty text."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return None if cell == "" else cell
