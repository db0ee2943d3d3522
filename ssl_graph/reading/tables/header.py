"""Which row of a file is its header."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.reading.tables.grids import Grid
from ssl_graph.reading.tables.names import NUMBER, fold, listing, named_lines
from ssl_graph.reading.tables.numbers import MISSING
from ssl_graph.reading.tables.prose import is_sentence, title_lines

HEADER_WITHIN = 30  # A header is looked for among so many rows.
_SAMPLE_ROWS = 100  # It is compared with at least so many below it.
_ANY_ANSWER = ("Response", "Open-Ended Response")  # SurveyMonkey puts these below a question.

Row = list[str]

log = logging.getLogger(__name__)


class NoHeader(InputError):
    """The first row looks like the others."""


class Header(NamedTuple):
    # The header's cell at each position where any of the first rows has something.
    cells: dict[int, str]
    # The name at each position that belongs to the table.
    names: dict[int, str]
    line: int | None = None  # None if the file has no header.
    end: int = 0  # The number of the last row that is no data.

    @property
    def first(self) -> int:
        """The position of the first column that is used."""
        return min(self.cells)


def header_of(
    grids: Iterable[Grid], stated: int | str | None, expected: Collection[str], path: Path
) -> Header:
    """Find a table's header. `stated` is a row's number or "none". An `expected` name marks it."""
    if stated == "none":
        used = sorted({position for grid in grids for position in grid.used_positions})
        numbered = {position: str(position + 1) for position in used}
        return Header(numbered or {0: ""}, numbered)
    head = _first_rows(grids, stated, path)
    positions = head.used_positions
    columns = [head.columns[position].to_pylist() for position in positions]
    rows = [list(row) for row in zip(*columns, strict=True)]

    is_first = stated or _starts_with_headings(rows, expected)
    start = 0 if is_first else _find_header(rows, expected, path)
    header = rows[start]
    _pass_over(path, head.lines[:start], "above the header")
    end = start
    while end + 1 < len(rows) and _describes_columns(header, rows[end + 1]):
        end += 1
    _pass_over(path, head.lines[start + 1 : end + 1], "as a description of the columns")
    cells, below = dict(zip(positions, header, strict=True)), rows[end + 1 :]
    if not stated and _has_second_row(header, below):
        end += 1
        header = _joined(header, rows[end])
        log.info(f"{path.name}: joined {named_lines(head.lines[[start, end]])} into one header")
    elif not stated and _continues_header(header, below):
        end += 1
        _pass_over(path, [head.lines[end]], f"as units: {listing(filter(None, rows[end]))}")

    # The first column may go unnamed, as pandas and R leave their row numbers.
    has_index = any(row[0] and any(row[1:]) for row in rows[end + 1 :])
    names = {
        position: " ".join(name.split())
        for position, name in zip(positions, header, strict=True)
        if name or (has_index and position == positions[0])
    }
    return Header(cells, names, int(head.lines[start]), head.numbers[end])


def header_of_lines(
    grids: Iterable[Grid], stated: int | str | None, expected: Collection[str], path: Path
) -> Header:
    """Find the header, if there is one, of a file that has a sentence in each line."""
    head = _first_rows(grids, stated, path)
    cells = head.column(0).to_pylist()
    start = 0 if stated else min(title_lines(cells, expected), len(cells) - 1)
    _pass_over(path, head.lines[:start], "as a title")
    name = cells[start]
    if stated:
        has_header = stated != "none"
    else:
        has_header = fold(name) in map(fold, expected) or not is_sentence(name)
    if not has_header:
        return Header({0: "text"}, {0: "text"}, None, head.numbers[start] - 1)
    log.info(f"Read one column of text, under the header {name!r}. See --header")
    return Header({0: name}, {0: name}, int(head.lines[start]), head.numbers[start])


def _first_rows(grids: Iterable[Grid], stated: int | str | None, path: Path) -> Grid:
    """Return the first rows of the file, or those from a stated header on."""
    first = stated if isinstance(stated, int) else 1
    parts, wanted = [], HEADER_WITHIN + _SAMPLE_ROWS
    for grid in grids:
        parts.append(grid.take(np.flatnonzero(grid.numbers >= first)[:wanted]))
        wanted -= len(parts[-1])
        if wanted == 0:
            break
    head = Grid.joined(parts or [Grid.of([])])
    if isinstance(stated, int) and stated not in head.numbers:
        raise InputError(f"--header {stated}: {path} has nothing in that line")
    if not len(head):
        raise InputError(f"{path} is empty")
    return head


def _find_header(rows: list[Row], expected: Collection[str], path: Path) -> int:
    """Return the index of the first row that is about as full as any, since titles are short.

    If some rows hold an `expected` name, it is one of those.
    """
    wanted, top = set(map(fold, expected)), rows[:HEADER_WITHIN]
    filled = [sum(map(bool, row[1:])) for row in top]
    full = 0.7 * max(filled)
    candidates = [index for index, row in enumerate(top) if not wanted.isdisjoint(map(fold, row))]
    index = max(candidates or range(len(top)), key=lambda index: min(filled[index], full))

    names = rows[index]
    below = [row for row in rows[index + 1 :] if row != names]
    below = list(dropwhile(partial(_describes_columns, names), below))
    columns = zip(names, *below, strict=True)
    has_expected_name = any(fold(name) in wanted and name not in cells for name, *cells in columns)
    if not has_expected_name and _looks_like_data(names, below):
        raise NoHeader(
            f"{path} seems to have no header, as it starts with {listing(names)}: add a header, or "
            "--header none, which calls the columns 1, 2, … as in --target 2. If those are the "
            "columns' names, add --header 1"
        )
    return index


def _looks_like_data(names: Row, below: list[Row]) -> bool:
    """Whether a supposed header has numbers above numbers, or else words that recur below it."""
    columns = [(name, cells) for name, *cells in zip(names, *below, strict=True)]
    above_numbers = [
        name for name, cells in columns if _are_numbers(cells) and fold(name) not in MISSING
    ]
    if not above_numbers:
        recurring = sum(name in cells for name, cells in columns if name)
        return 2 * recurring >= len(names)
    count = len(above_numbers)
    if count > 1 and above_numbers == list(map(str, range(count))):
        return False  # pandas names an array's columns so.
    if _are_even_steps(above_numbers) and not _are_even_steps(below[0][-count:]):
        return False  # Years or wavelengths may name columns.
    return all(map(NUMBER.fullmatch, above_numbers))


def _are_even_steps(cells: Sequence[str]) -> bool:
    if len(cells) < 4 or not all(map(str.isdecimal, cells)):
        return False
    steps = set(np.diff([int(cell) for cell in cells]))
    return len(steps) == 1 and steps != {0}


def _starts_with_headings(rows: list[Row], expected: Collection[str]) -> bool:
    """The upper row of a header may be as empty as a title, if each heading spans many columns."""
    first, *below = rows
    if not (below and first[0] and any(first[1:])) or any(map(NUMBER.fullmatch, first)):
        return False
    is_header_itself = below[0][0] or not set(map(fold, expected)).isdisjoint(map(fold, below[0]))
    return not is_header_itself and _has_second_row(first, below)


def _has_second_row(names: Row, below: list[Row]) -> bool:
    """Whether the first row below names the columns that share a heading, or is SurveyMonkey's."""
    if len(below) < 2:
        return False
    second, *data = below
    columns = list(zip(names, second, zip(*data, strict=True), strict=True))
    if any(first in _ANY_ANSWER and first not in cells for _, first, cells in columns):
        return True
    if not any(first and (not name or names.count(name) > 1) for name, first, _ in columns[1:]):
        return False
    # A row of data would have an id, say, where every other row has one.
    lacks_what_all_have = any(name and not first and all(cells) for name, first, cells in columns)
    names_a_gap = any(first and not name for name, first, _ in columns[1:])
    is_no_data = lacks_what_all_have and names_a_gap and not any(map(NUMBER.fullmatch, second))
    return is_no_data or _continues_header(names, below)


def _joined(first: Row, second: Row) -> Row:
    """A heading holds for the columns after it that have none, as a merged cell does."""
    names, heading = [], ""
    for upper, lower in zip(first, second, strict=True):
        heading = upper or heading
        own = "" if lower in _ANY_ANSWER else lower
        names.append(f"{heading} {own}".strip() if lower else upper)
    return names


def _continues_header(names: Row, below: list[Row]) -> bool:
    """Whether the first row below has only words, such as units, where the others have numbers."""
    if len(below) < 4:
        return False
    has_words = False
    for name, first, *cells in zip(names, *below, strict=True):
        if fold(first) in (*MISSING, "-"):
            continue
        is_word = not re.match(r"\W*\d", first) and first not in cells
        if not is_word or (name and not _are_numbers(cells)):
            return False
        has_words = True
    return has_words


def _are_numbers(cells: Sequence[str]) -> bool:
    known = [cell for cell in cells[:20] if cell.lower() not in MISSING]
    numbers = [cell for cell in known if NUMBER.fullmatch(cell)]
    return len(known) > 0 and len(numbers) >= 0.9 * len(known)


def _describes_columns(names: Row, row: Row) -> bool:
    """Whether it is a row that Qualtrics puts below the header: longer names, or its own ids."""
    if any(cell.startswith('{"ImportId"') for cell in row):
        return True
    repeated = sum(fold(name) == fold(cell) for name, cell in zip(names, row, strict=True) if name)
    return row != names and repeated >= 3 and not any(map(NUMBER.fullmatch, row))


def _pass_over(path: Path, lines: Collection[int], why: str) -> None:
    if len(lines):
        log.info(f"{path.name}: passed over {named_lines(lines)} {why}")
