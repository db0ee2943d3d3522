"""The rows below a header. Whatever is no row is passed over with a message."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import compute as pc

from ssl_graph.errors import InputError
from ssl_graph.reading.tables.grids import Grid, as_pandas
from ssl_graph.reading.tables.header import Header
from ssl_graph.reading.tables.names import named_lines

_TOTAL = "^((grand )?totals?|sum|summe|gesamt):?$"
_NOTE = re.compile(r"^\W|: ")  # As in "* estimated" or "Source: us".
_FENCE = "```"  # Markdown's, around a table that was copied from a page.


@dataclass
class Rows:
    """One pass over a file. Its chunks hold the same rows wherever the grids are cut.

    A row is called lone if only its first cell is filled, as in a heading or a note.
    """

    header: Header
    path: Path
    tell: Callable[[int, str], None]  # It takes a level and a message, as `Logger.log` does.
    numbers: list[int] | None = None  # If it is a list, each row's number in the file is added.
    _count: int = 0  # Of the rows so far.
    _has_totals: bool = False  # Whether any of them is called "total".
    _lone: list[tuple[int, str]] = field(default_factory=list)  # The line and cell of lone rows.
    _short: list[int] = field(default_factory=list)  # The lines that have too few cells.
    _repeats: list[int] = field(default_factory=list)  # The lines that repeat the header.

    def chunks(self, grids: Iterable[Grid]) -> Iterator[pd.DataFrame]:
        held = None
        for grid in map(self._without_headers, grids):
            if held is not None:
                # What may be a total and notes is held back, until the file's end shows that.
                cut = max(0, len(held) - self._closing_notes(held) - 1)
                yield self._table(held.take(slice(cut)))
                grid = Grid.joined([held.take(slice(cut, None)), grid])
            held = grid
        if held is not None:
            yield self._table(self._without_ending(held))
        self._report()

    def _without_headers(self, grid: Grid) -> Grid:
        """Drop the header and all above it, and its repeats in files joined end to end."""
        grid = grid.take(grid.numbers > self.header.end)
        is_repeat = np.full(len(grid), self.header.line is not None)
        for position, name in self.header.cells.items():
            if not is_repeat.any():
                break
            is_repeat &= np.asarray(pc.equal(grid.column(position), name))
        self._repeats += grid.lines[is_repeat].tolist()
        return grid.take(~is_repeat)

    def _is_lone(self, grid: Grid) -> np.ndarray:
        # In a table of two columns, such a row is usual: it lacks its label.
        if len(self.header.cells) < 3 or self.header.first >= len(grid.columns):
            return np.zeros(len(grid), bool)
        return grid.filled[self.header.first] & (grid.filled.sum(axis=0) == 1)

    def _closing_notes(self, grid: Grid) -> int:
        """Count the notes at the grid's end: lone rows that follow a gap, or read like a note."""
        is_lone, cells = self._is_lone(grid), grid.column(self.header.first)
        before_first = grid.numbers[:1] if self._count else self.header.end
        follows_gap = np.diff(grid.numbers, prepend=before_first) > 1
        for count, row in enumerate(reversed(range(len(grid)))):
            cell = cells[row].as_py()
            is_note = is_lone[row] and (follows_gap[row] or _NOTE.search(cell))
            if not is_note and cell != _FENCE:
                return count
        return len(grid)

    def _without_ending(self, grid: Grid) -> Grid:
        """Drop the notes at the file's end, and a total before them."""
        cells, end = grid.column(self.header.first), len(grid)
        lone_rows, all_rows = len(self._lone) + self._is_lone(grid).sum(), self._count + len(grid)
        if 2 * lone_rows <= all_rows:  # Otherwise lone rows are this table's data.
            end -= self._closing_notes(grid)
        for row in range(end, len(grid)):
            self._pass_over([grid.lines[row]], f"as a note: {cells[row].as_py()!r}")
        # Where other rows are called so too, "total" is a value of the first column.
        totals = np.flatnonzero(self._are_totals(grid)[:end]).tolist()
        if totals == [end - 1] and not self._has_totals:
            end -= 1
            self._pass_over([grid.lines[end]], f"as a total: {cells[end].as_py()!r}")
        return grid.take(slice(end))

    def _are_totals(self, grid: Grid) -> np.ndarray:
        if len(self.header.cells) < 2:
            return np.zeros(len(grid), bool)
        cells = grid.column(self.header.first)
        return np.asarray(pc.match_substring_regex(cells, _TOTAL, ignore_case=True))

    def _table(self, grid: Grid) -> pd.DataFrame:
        """Turn rows of data into a table, and note what `_report` will say of them."""
        names, is_lone = self.header.names, self._is_lone(grid)
        if self.header.first not in names and is_lone.any():
            self._pass_over(grid.lines[is_lone], "as a heading beside the table")
            return self._table(grid.take(~is_lone))
        self._require_names(grid)

        lone_cells = grid.column(self.header.first).filter(is_lone).to_pylist()
        self._lone += zip(grid.lines[is_lone], lone_cells, strict=True)
        is_short = grid.widths <= max(names, default=0)
        self._short += grid.lines[is_short & ~is_lone].tolist()
        self._has_totals |= bool(self._are_totals(grid).any())
        self._count += len(grid)
        if self.numbers is not None:
            self.numbers += grid.numbers.tolist()

        # The names may repeat, so they cannot be the keys.
        columns = {i: as_pandas(grid.column(position)) for i, position in enumerate(names)}
        table = pd.DataFrame(columns, copy=False)
        table.columns = pd.Index(names.values(), dtype=object)
        return table

    def _require_names(self, grid: Grid) -> None:
        """Refuse a cell in a column that has no name."""
        for position in grid.used_positions:
            if position not in self.header.names:
                row = grid.filled[position].argmax()
                raise InputError(
                    f"{self.path}: row {self._count + row + 1} has "
                    f"{grid.columns[position][row].as_py()[:80]!r} in column {position + 1} of "
                    f"line {grid.lines[row]}, which has no name. Name the column, or quote cells "
                    "that contain the separator"
                )

    def _report(self) -> None:
        name = self.path.name
        if self._repeats:
            self._pass_over(self._repeats, "as the header again")
        if 2 * len(self._lone) <= self._count:
            for line, cell in self._lone[:5]:
                self.tell(
                    logging.WARNING,
                    f"{name}: line {line} holds only {cell[:80]!r}, and is read as a row. "
                    "Delete it if it is a heading or a note",
                )
        # Where many rows are short, their writer leaves out the empty cells at the end.
        if 0 < 5 * len(self._short) < self._count:
            self.tell(
                logging.WARNING,
                f"Warning: {name} has fewer cells than columns in {named_lines(self._short)}. The "
                "last cells are read as empty. Quote a cell that holds a line break",
            )

    def _pass_over(self, lines: Iterable[int], why: str) -> None:
        self.tell(logging.INFO, f"{self.path.name}: passed over {named_lines(lines)} {why}")
