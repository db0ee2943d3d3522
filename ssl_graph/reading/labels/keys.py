"""Joining a label file to a table or an array: by a key, or else by the rows' numbers."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import FRAME, Catalog
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.options import ROW_NUMBERS
from ssl_graph.reading.tables.names import IDENTIFIER, INDEX_NAMES, find_column, fold, listing
from ssl_graph.reading.tables.numbers import Readings, spellings
from ssl_graph.reading.tables.typed import tidy

ID_COLUMNS = ("path", "file", "filename", "file_name", "filepath", "image", "id", "row")
_UNNAMED = INDEX_NAMES[:2]  # The two spellings of an index column that was saved without a name.
_MOST_REPEATS = 0.1  # A column is hardly a key if this share of its values repeat another.
_AGREEING = 0.95  # Two columns are the same if this share of their cells are.


class JoinBy(Enum):
    """What tells a line's row. The values end the message "They were looked for …"."""

    NOTHING = "as it has none"  # The file has no label.
    OUR_IDS = "by their id"
    COLUMNS = "on the column {columns}"
    FILE_NAMES = "by the files' names in the column {columns}"
    INDEX = "by the index"  # That of a DataFrame.
    ROW_NUMBER = "by row number, counted from {first}"
    ORDER = "in the rows' order"


class JoinMethod(NamedTuple):
    by: JoinBy
    columns: tuple[str, ...] = ()  # For COLUMNS and FILE_NAMES.
    first: int = 1  # For ROW_NUMBER, the number of the first row.

    @property
    def is_by_place(self) -> bool:
        """Whether the lines would mean other rows if the data were sorted."""
        return self.by in (JoinBy.ROW_NUMBER, JoinBy.ORDER)

    @property
    def where_looked(self) -> str:
        return self.by.value.format(columns=listing(self.columns), first=self.first)

    @property
    def in_words(self) -> str:
        """The record stores these words to notice a change of method, so they must not change."""
        return f"joined {self.where_looked}" if self.by is JoinBy.COLUMNS else self.where_looked


class Join(NamedTuple):
    """Some lines of a label file, paired with rows. A line is known here by its place in `ids`."""

    ids: list[str]  # What each line calls its row.
    rows: list[int | None]  # The row of the source that each line means, if one was found.
    method: JoinMethod
    key: str | None = None  # The source's column that names its rows, if that was used.
    changed: Mapping[int, int] = {}  # By line: the row that has its id, but other content.
    numbered: Collection[int] = ()  # The lines whose id is a row's place, and no key.


class Lookup:
    """Finds rows by their values: as spelled, or else as a spreadsheet may have changed them."""

    def __init__(self, values: Sequence[str], is_exact: bool = False) -> None:
        self._values = values
        self._spellings: list[Callable[[str], str]] = [str] if is_exact else [str, loosely]
        self._indexes: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def rows_of(self, value: str) -> list[int]:
        if not value:
            return []
        for spelling in self._spellings:
            if rows := self._index(spelling).get(spelling(value)):
                return rows
        return []

    def _index(self, spelling: Callable[[str], str]) -> dict[str, list[int]]:
        """It is made when first needed, since most files need only the exact spelling."""
        if spelling not in self._indexes:
            index: dict[str, list[int]] = {}
            for row, value in enumerate(self._values):
                index.setdefault(spelling(value), []).append(row)
            self._indexes[spelling] = index
        return self._indexes[spelling]


def loosely(value: str) -> str:
    """What all spellings of an id share. A number loses its leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", spelling_key(value))


def is_id_name(name: str) -> bool:
    return bool(IDENTIFIER.search(name)) or fold(name) in ID_COLUMNS


def join_to_rows(file: pd.DataFrame, source: Catalog, path: Path) -> Join:
    """Find the row of each line. `file` has the lines to join, without their labels.

    `--id` decides, if it is given. Next comes a column that both tables have and that is named like
    a key. Failing both, every plausible join is tried, and those that fit must give the same rows.
    """
    if source.reading.id_column is not None:
        return _by_stated_id(file, source, source.reading.id_column, path)
    data = source.cells(range(len(source.ids)))
    shared = _shared_columns(file, source)
    unshared_ids = _id_columns(file, shared)

    keys = [name for name in shared if is_id_name(name) and name not in INDEX_NAMES]
    if keys:
        data_keys = [shared[name] for name in keys]
        # A key that repeats, such as store_id, yields to another id, or to further columns.
        has_no_other = not unshared_ids and len(shared) == len(keys)
        if has_no_other or data.duplicated(data_keys).mean() < _MOST_REPEATS:
            return _by_columns(file[keys], source, data_keys, path)

    content = {name: own for name, own in shared.items() if name not in INDEX_NAMES}
    indexes = [name for name in shared if name in INDEX_NAMES]
    joins = []
    if join := _by_unique_column(file, source, content, path):
        joins.append(join)
    elif indexes:
        joins.append(_by_columns(file[indexes[:1]], source, [shared[indexes[0]]], path))
    for name in unshared_ids:
        # Beside another way to join, an id that fits nothing is some tool's own.
        joins += _readings_of(file[name], source, path, must_fit=bool(joins))

    # The columns that both tables have must hold the same in the rows that a join pairs.
    joins = [
        join
        for join in joins
        if all(_agree(file[name], data[own], join) for name, own in content.items())
    ]
    if not joins and content:
        joins = [_by_columns(file[list(content)], source, list(content.values()), path)]
    return only_join(joins, path, file.columns, source)


def only_join(joins: list[Join], path: Path, columns: Iterable[str], source: Catalog) -> Join:
    """Refuse the file unless there is a join, and all give the same rows. One by a key is best."""
    if not joins:
        raise InputError(
            f"{path} needs the columns id (or path) and label, or a key that it shares with "
            f"{source.path}, but has {listing(columns, 20)} beside its labels. Name one with --id"
        )
    first = joins[0]
    for other in joins[1:]:
        if other.rows != first.rows:
            numbers = "" if source.has_folders else ", --id row (from 1) or --id row0 (from 0)"
            raise InputError(
                f"the labels of {path} could be {first.method.in_words}, or "
                f"{other.method.in_words}, which gives other rows. Say which, with --id "
                f"COLUMN{numbers}"
            )
    return next((join for join in joins if join.key), first)


def by_number(ids: list[str], source: Catalog, first: int = 1) -> Join:
    """Join by the rows' own ids, which count from 1 in a file, or else by their places from 0."""
    if first == 0:
        lookup = Lookup([str(row) for row in range(len(source.ids))])
    else:
        lookup = Lookup(source.ids)
    is_index = source.path == FRAME and first != 0
    method = JoinMethod(JoinBy.INDEX if is_index else JoinBy.ROW_NUMBER, first=first)
    found = [lookup.rows_of(name) for name in ids]
    return Join(
        ids, [rows[0] if rows else None for rows in found], method, numbered=range(len(ids))
    )


def _by_columns(file: pd.DataFrame, source: Catalog, columns: list[str], path: Path) -> Join:
    """Join on equal values. `file` has one column for each of the source's `columns`."""
    data = source.cells(range(len(source.ids)))
    ids, lookup = _as_ids(file), Lookup(_as_ids(data[columns]))
    rows: list[int | None] = []
    copies_taken = Counter[int]()  # By the first of a row's copies.
    for name in ids:
        found = lookup.rows_of(name)
        if len(found) <= 1:
            rows.append(found[0] if found else None)
        elif len(set(source.checksums(found))) == 1:
            # Copies of a row cannot be told apart, so they take their lines in turn.
            rows.append(found[copies_taken[found[0]] % len(found)])
            copies_taken[found[0]] += 1
        else:
            raise InputError(
                f"{path}: {name!r} could be the rows {listing(source.ids[row] for row in found)} "
                f"of {source.path}. Name a column that tells all rows apart with --id"
            )
    key = columns[0] if len(columns) == 1 else None
    return Join(ids, rows, JoinMethod(JoinBy.COLUMNS, tuple(columns)), key)


def _by_stated_id(file: pd.DataFrame, source: Catalog, stated: str, path: Path) -> Join:
    """`stated` is a column of the data, or one of the words for row numbers."""
    data = source.cells([])
    in_data = _counterpart(data, stated)
    if in_data is None and stated not in ROW_NUMBERS:
        raise InputError(
            f"--id {stated}: {source.path} has no such column, only {listing(data, 50)}. "
            "For row numbers, give --id row (from 1) or --id row0 (from 0)"
        )
    in_file = _counterpart(file, stated)
    if in_file is not None:
        names = [in_file]
    else:
        names = _id_columns(file, shared=()) or [name for name in file if name in INDEX_NAMES]
    if len(names) != 1:
        raise InputError(f"--id {stated}: call one column of {path} so. It has {listing(file, 20)}")
    if in_data is None:
        return by_number(label_text(file[names[0]]), source, ROW_NUMBERS[stated])
    return _by_columns(file[names], source, [in_data], path)


def _by_unique_column(
    file: pd.DataFrame, source: Catalog, shared: dict[str, str], path: Path
) -> Join | None:
    """Join on the first shared column that tells all rows apart, such as a name or a text."""
    data = source.cells(range(len(source.ids)))
    for name, own in shared.items():
        if data[own].is_unique:
            join = _by_columns(file[[name]], source, [own], path)
            if len(shared) == 1:
                return join
            if None not in join.rows:
                # The file copies several of the data's columns, so this may be a feature, no key.
                return join._replace(key=None)
    return None


def _readings_of(cells: pd.Series, source: Catalog, path: Path, must_fit: bool) -> list[Join]:
    """The ways to read a column of ids whose name the data lacks.

    They are row numbers if all fit, and values of any of the data's keys that has most of them. If
    nothing fits they count as row numbers, to be reported as missing, unless they `must_fit`.
    """
    ids = label_text(cells)
    from_one = by_number(ids, source)
    has_index = not set(source.key_candidates).isdisjoint(INDEX_NAMES)
    if fold(str(cells.name)) in ("row", "row_number", "rownumber") and not has_index:
        return [from_one]
    numbered = [from_one]
    if cells.name in INDEX_NAMES and source.path != FRAME:  # pandas counts from 0, and R from 1.
        numbered.append(by_number(ids, source, first=0))
    keyed = [_by_columns(cells.to_frame(), source, [name], path) for name in source.key_candidates]
    fitting = [join for join in numbered if None not in join.rows]
    fitting += [join for join in keyed if join.rows.count(None) < len(ids) / 2]
    if fitting or must_fit:
        return fitting
    return [from_one]


def _agree(in_file: pd.Series, in_data: pd.Series, join: Join) -> bool:
    """Whether a column that both tables have is the same in the rows that a join pairs."""
    lines = [line for line, row in enumerate(join.rows) if row is not None]
    rows = [join.rows[line] for line in lines]
    sides = {"0": in_file.iloc[lines], "1": in_data.iloc[rows]}
    pair = tidy(pd.DataFrame({name: side.reset_index(drop=True) for name, side in sides.items()}))
    file_numbers, data_numbers = Readings(pair).numbers.values()
    is_same_text = spellings(pair["0"], file_numbers) == spellings(pair["1"], data_numbers)
    is_same_number = np.isclose(file_numbers, data_numbers, rtol=1e-3)
    return (is_same_text | is_same_number).sum() >= _AGREEING * len(lines)


def _shared_columns(file: pd.DataFrame, source: Catalog) -> dict[str, str]:
    """For each column of the file that the data has too, the data's spelling of its name."""
    data = source.cells([])
    counterparts = {name: _counterpart(data, name) for name in file.columns}
    return {name: own for name, own in counterparts.items() if own is not None}


def _counterpart(table: pd.DataFrame, name: str) -> str | None:
    if name in _UNNAMED:
        return find_column(table, [name, *_UNNAMED])
    return find_column(table, [name])


def _id_columns(file: pd.DataFrame, shared: Collection[str]) -> list[str]:
    """The columns that may name rows, although the data has none of their name.

    These are the ones that are named like ids, or else the file's only column beside an index.
    """
    unshared = [name for name in file.columns if name not in shared]
    if named := [name for name in unshared if is_id_name(name) and name not in _UNNAMED]:
        return named
    columns = [name for name in file.columns if name not in INDEX_NAMES] or list(file.columns)
    if len(columns) == 1 and columns[0] in unshared:
        return columns
    return []


def _as_ids(table: pd.DataFrame) -> list[str]:
    """One text for each row, in which the cells of several columns are joined."""
    columns = [label_text(cells) for _, cells in table.items()]
    if len(columns) == 1:
        return columns[0]
    return [" | ".join(map(loosely, row)) for row in zip(*columns, strict=True)]
