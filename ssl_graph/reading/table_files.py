"""Tables as people save them, read as named columns of tidy text."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ssl_graph.errors import InputError, refusing
from ssl_graph.reading.exports import fasttext
from ssl_graph.reading.exports.example import Tool
from ssl_graph.reading.exports.tools import Export, export_in, tool_of
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables import limits, statistics
from ssl_graph.reading.tables.dialect import WHOLE_LINE, Dialect, Quotes, separator_of
from ssl_graph.reading.tables.grids import Grid, text_grids
from ssl_graph.reading.tables.header import header_of, header_of_lines
from ssl_graph.reading.tables.names import numbered
from ssl_graph.reading.tables.prose import is_single_column
from ssl_graph.reading.tables.quoting import quotes_of
from ssl_graph.reading.tables.references import bibliography_format, references_table
from ssl_graph.reading.tables.rows import Rows
from ssl_graph.reading.tables.text_file import UNPACKERS, TextFile
from ssl_graph.reading.tables.typed import NoTable, json_table, parquet_chunks, tidy
from ssl_graph.reading.tables.workbooks import chosen_sheet, grid_of

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat", ".train", ".valid", ".test")
JSON = (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (*_TEXT, *JSON, *_WORKBOOKS, ".parquet", *statistics.FORMATS, ".ris", ".nbib")
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}

# These can be called again, and then start from the top of the file.
_Grids = Callable[[], Iterable[Grid]]
_Chunks = Callable[[], Iterable[pd.DataFrame]]

log = logging.getLogger(__name__)


class Table(NamedTuple):
    # Cells are text, with "" for nothing. Only Parquet's numbers and vectors keep their types.
    cells: pd.DataFrame
    dialect: Dialect
    export: Export | None = None
    repeats: Mapping[str, list[str]] = {}  # For each name that repeats, all its numbered columns.


def format_of(path: Path) -> str:
    """Return the suffix that tells the format, which is .csv for rows.csv.gz."""
    suffix, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    return inner if suffix in UNPACKERS and inner in _TEXT + JSON else suffix


def is_table(path: Path) -> bool:
    return format_of(path) in SUFFIXES or (path.is_file() and bool(bibliography_format(path)))


def read_table(
    path: Path,
    expected: Collection[str] = (),
    reading: Reading | None = None,
    may_be_empty: bool = False,
) -> Table:
    """Read a whole table. A name in `expected` marks the header below any title."""
    (table,) = TableFile(
        path, expected, reading or Reading(), is_whole=True, may_be_empty=may_be_empty
    )
    return table


class TableFile:
    """A table whose dialect and header are settled at once. Iterating gives its rows, each time.

    They come as one table if `is_whole`, or if the file is small, and otherwise in chunks.
    """

    def __init__(
        self,
        path: Path,
        expected: Collection[str],
        reading: Reading,
        is_whole: bool = False,
        may_be_empty: bool = False,
    ) -> None:
        self._path, self._expected, self._reading = path, expected, reading
        self._is_whole, self._may_be_empty = is_whole, may_be_empty
        self._tell_once = cache(log.log)  # A second pass over the file repeats no message.
        self._tool: Tool | None = None  # Only fastText's files are known before they are read.
        self.is_divided = False  # Whether it comes in chunks.
        if not path.is_file():
            raise InputError(f"there is no file {path}")
        if not is_table(path):
            raise NoTable(f"{path} is not a table: save it as one of {', '.join(SUFFIXES)}")
        with refusing(f"cannot read {path}", Exception):  # Each format's library has its own.
            self._dialect, self._chunks = self._open()

    def __iter__(self) -> Iterator[Table]:
        with refusing(f"cannot read {self._path}", Exception):
            yield from self._tables()

    def _tables(self) -> Iterator[Table]:
        path, dialect = self._path, self._dialect
        chunks = iter(self._chunks())
        first = next(chunks)
        if not len(first):  # The first chunks may hold only a title and the header.
            first = next((chunk for chunk in chunks if len(chunk)), first)
        names, repeats = pd.Index(numbered(first.columns), dtype=object), {}
        for name in first.columns[first.columns.duplicated()].unique():
            repeats[name] = list(names[first.columns == name])
            self._tell_once(logging.INFO, f"{path.name}: numbered the columns called {name!r}")
        if repeats:
            first, chunks = (
                first.set_axis(names, axis=1),
                (c.set_axis(names, axis=1) for c in chunks),
            )

        if tool := self._tool or tool_of(first, self._reading.target_column):
            records = pd.concat([first, *chunks], ignore_index=True)
            cells, export = export_in(records, tool, self._reading, path)
            yield Table(cells, replace(dialect, tool=tool.NAME), export)
        elif not first.empty:
            has_types = format_of(path) in (*JSON, ".parquet", *statistics.FORMATS)
            for chunk in chain([first], chunks):
                if not chunk.empty:
                    yield Table(tidy(chunk) if has_types else chunk, dialect, None, repeats)
        elif self._may_be_empty:
            yield Table(tidy(first), dialect)
        else:
            raise InputError(f"{path} has no rows below its header")

    def _open(self) -> tuple[Dialect, _Chunks]:
        path, suffix = self._path, format_of(self._path)
        size = path.stat().st_size
        if self._is_whole:
            limits.check_bytes(size, path)
        if suffix == ".parquet":
            self.is_divided = not self._is_whole and size > limits.LARGE_BYTES
            return Dialect("Parquet"), partial(parquet_chunks, path, is_whole=not self.is_divided)
        if suffix in statistics.FORMATS:
            is_number = self._reading.task_name == "number"
            table = statistics.statistics_table(
                path, [self._reading.target_column or ""] * is_number
            )
            return Dialect(f"a file of {statistics.FORMATS[suffix]}"), lambda: [table]
        if suffix in _WORKBOOKS:
            sheet = chosen_sheet(path, self._reading.sheet, self._expected)
            grid = grid_of(sheet, path)
            return self._below_header(Dialect("a workbook", sheet=sheet.name), lambda: [grid])
        file = TextFile(path, self._reading.encoding)
        if not file.start.strip():
            raise InputError(f"{path} is empty")
        if suffix in JSON:
            table = json_table(file.read(), path, self._expected)
            return Dialect("JSON", file.encoding.name), lambda: [table]
        if form := bibliography_format(path):
            table = tidy(references_table(file.read(), form, path, self._expected))
            return Dialect(form, file.encoding.name), lambda: [table]
        return self._open_text(file)

    def _open_text(self, file: TextFile) -> tuple[Dialect, _Chunks]:
        separator = _stated_separator(self._reading.separator)
        quotes: Quotes | None = self._reading.quotes
        if separator is None and not self._reading.header and fasttext.is_its_file(file.start):
            separator, quotes = WHOLE_LINE, fasttext.quotes_in(file.start)
            self._reading = self._reading.but(header="none")
            self._tool = fasttext
        if separator is None:
            separator = WHOLE_LINE if is_single_column(file.start) else separator_of(file.start)
        if not self._tool:
            quotes = quotes_of(file, separator, quotes)
        dialect = Dialect(
            "text", file.encoding.name, separator, quotes if file.has_quotes else None
        )

        grids = partial(text_grids, file, separator, quotes)
        self.is_divided = not self._is_whole and file.size > limits.LARGE_BYTES
        if self.is_divided:
            return self._below_header(dialect, grids)
        limits.check_bytes(file.size, file.path)
        parts, cells = [], 0
        for grid in grids():
            parts.append(grid)
            cells += grid.filled.size
            limits.check_cells(cells, file.path)
        whole = Grid.joined(parts)
        return self._below_header(dialect, lambda: [whole])

    def _below_header(self, dialect: Dialect, grids: _Grids) -> tuple[Dialect, _Chunks]:
        find_header = header_of_lines if dialect.separator == WHOLE_LINE else header_of
        header = find_header(grids(), self._reading.header, self._expected, self._path)
        dialect = replace(dialect, header=header.line)
        return dialect, lambda: Rows(header, self._path, self._tell_once).chunks(grids())


def _stated_separator(option: str | None) -> str | None:
    if option is None:
        return None
    separator = _SEPARATOR_WORDS.get(option, option)
    if len(separator) != 1:
        raise InputError(f"--separator {separator}: give one character, or tab or space")
    return separator
