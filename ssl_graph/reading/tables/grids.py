"""A file's cells, before anything is known of a header."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from ssl_graph.reading.tables import limits
from ssl_graph.reading.tables.dialect import WHOLE_LINE, Quotes, csv_reader, first_rows
from ssl_graph.reading.tables.text_file import TextFile, blocks_of_lines, count_lines


@dataclass(frozen=True)
class Grid:
    """A stretch of a file's rows, without the empty ones."""

    # Stripped text. These are Arrow's arrays, since calls of pandas add up over many columns.
    columns: list[pa.Array]
    numbers: np.ndarray  # Each row's number in the file, from 1, as a spreadsheet counts them.
    lines: np.ndarray  # The line in which each row begins.
    widths: np.ndarray  # How many cells each row has in the file.

    @classmethod
    def of(
        cls,
        columns: Sequence[pa.Array],
        first: int = 1,
        lines: Sequence[int] | None = None,
        widths: Sequence[int] | None = None,
    ) -> Self:
        """`first` is the first row's number. By default, each row is one line with all cells."""
        numbers = first + np.arange(len(columns[0]) if columns else 0)
        grid = cls(
            list(map(stripped, columns)),
            numbers,
            numbers if lines is None else np.array(lines, int),
            np.full(len(numbers), len(columns)) if widths is None else np.array(widths, int),
        )
        return grid.take(np.flatnonzero(grid.filled.any(axis=0)))

    @classmethod
    def joined(cls, grids: Sequence[Self]) -> Self:
        if len(grids) == 1:
            return grids[0]
        width = max(len(grid.columns) for grid in grids)
        return cls(
            [pa.concat_arrays([grid.column(i) for grid in grids]) for i in range(width)],
            np.concatenate([grid.numbers for grid in grids]),
            np.concatenate([grid.lines for grid in grids]),
            np.concatenate([grid.widths for grid in grids]),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def filled(self) -> np.ndarray:
        """Whether each cell holds anything, in the shape (columns, rows)."""
        filled = [np.asarray(pc.binary_length(cells)) > 0 for cells in self.columns]
        return np.array(filled, bool).reshape(len(self.columns), len(self))

    @property
    def used_positions(self) -> list[int]:
        """The columns in which any row holds something."""
        return np.flatnonzero(self.filled.any(axis=1)).tolist()

    def column(self, position: int) -> pa.Array:
        """Return a column's cells. Beyond the last column, they are all empty."""
        if position < len(self.columns):
            return self.columns[position]
        return stripped(pa.nulls(len(self)))

    def take(self, which: slice | np.ndarray) -> Self:
        """Keep the rows that a slice, a mask or rising indices select."""
        rows = np.arange(len(self))[which]
        if len(rows) == len(self):
            return self
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows):  # A slice copies nothing.
            columns = [cells.slice(rows[0], len(rows)) for cells in self.columns]
        else:
            indices = pa.array(rows)
            columns = [cells.take(indices) for cells in self.columns]
        grid = type(self)(columns, self.numbers[rows], self.lines[rows], self.widths[rows])
        vars(grid)["filled"] = self.filled[:, rows]  # So it need not be worked out again.
        return grid


def stripped(cells: Any) -> pa.Array:
    """Return the cells as text without white or invisible characters at its ends."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    text = pc.fill_null(cells.cast(pa.large_string()), "")
    return pc.utf8_trim(pc.utf8_trim_whitespace(text), "\u200b\ufeff\x1a\0")


def as_pandas(cells: pa.Array) -> pd.arrays.ArrowStringArray:
    """Wrap cells of text for a DataFrame, without a copy."""
    return pd.arrays.ArrowStringArray(pa.chunked_array([cells]))


def text_grids(file: TextFile, separator: str, quotes: Quotes | None) -> Iterator[Grid]:
    """Yield a text file's rows, a block at a time."""
    first_row = first_line = 1
    lacks_first_name = _has_row_names(file.start, separator, quotes)
    with file.opened() as stream:
        for text in blocks_of_lines(stream, limits.CHUNK_CHARACTERS, file.path):
            # The block's last row may go on in the stream, if a cell holds a line break.
            reader = csv_reader(chain(io.StringIO(text), stream), separator, quotes)
            line_count = count_lines(text)
            rows, lines = [], []
            while reader.line_num < line_count:
                lines.append(first_line + reader.line_num)
                rows.append(next(reader))
            if separator == WHOLE_LINE:
                rows = [["".join(row)] for row in rows]
            if lacks_first_name and first_row == 1:
                rows[0].insert(0, "")
            widths = [len(row) for row in rows]
            limits.check_cells(len(rows) * max(widths), file.path)
            columns = [pa.array(cells, pa.large_string()) for cells in zip_longest(*rows)]
            yield Grid.of(columns, first_row, lines, widths) if columns else Grid.of([])
            first_row += len(rows)
            first_line += reader.line_num


def _has_row_names(text: str, separator: str, quotes: Quotes | None) -> bool:
    """Whether R wrote it, which leaves out the header's first cell above its row names."""
    if not text.startswith('"'):
        return False
    header, *rows = first_rows(text, separator, quotes)
    is_one_short = set(map(len, rows)) == {len(header) + 1}
    are_distinct = len({row[0] for row in rows}) == len(rows)
    # Otherwise each row may merely end in a separator.
    return is_one_short and are_distinct and any(row[-1] for row in rows)
