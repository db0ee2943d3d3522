"""Joining a label file to a table or an array: by a key, or else by the rows' numbers."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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


class Join(NamedTuple):
    ids: list[str]  # As the label file has them,
    rows: list[int | None]  # and the rows of the source that they mean.
    how: str  # For the user.
    key: str | None = None  # The source's column that names its rows, if that was used.
    changed: Mapping[int, int] = {}  # By line: the row that has its id, but other content.
    numbered: Collection[int] = ()  # The lines whose id is a row's place, and no key.


class Lookup:
    """Finds rows by a value: as it is spelled, or else as a spreadsheet may have changed it."""

    def __init__(
        self, values: Sequence[str], spellings: Sequence[Callable[[str], str]] = ()
    ) -> None:
        self._values, self._spellings = values, spellings or (str, loosely)
        self._tables: dict[int, dict[str, list[int]]] = {}

    def __call__(self, value: str) -> list[int]:
        for level, spelling in enumerate(self._spellings if value else ()):
            if level not in self._tables:
                table = self._tables[level] = {}
                for row, own in enumerate(self._values):
                    table.setdefault(spelling(own), []).append(row)
            if rows := self._tables[level].get(spelling(value)):
                return rows
        return []


def loosely(value: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", spelling_key(value))


def is_id_name(name: str) -> bool:
    return bool(IDENTIFIER.search(name)) or fold(name) in ID_COLUMNS


def by_columns(ids: pd.DataFrame, source: Catalog, columns: list[str], path: Path) -> Join:
    """`ids` has a column for each of the source's `columns`."""
    table = source.cells(range(len(source.ids)))
    theirs, ours = _joined(ids), _joined(table[columns])
    found = list(map(Lookup(ours), theirs))
    copies = Counter[int]()
    for i, (name, rows) in enumerate(zip(theirs, found, strict=True)):
        if len(rows) > 1 and len(set(source.checksums(rows))) == 1:
            # Copies of a row cannot be told apart, so each takes one of their labels.
            found[i] = rows[copies[rows[0]] % len(rows) :]
            copies[rows[0]] += 1
        elif len(rows) > 1:
            raise InputError(
                f"{path}: {name!r} could be the rows {listing(source.ids[row] for row in rows)} of "
                f"{source.path}. Name a column that tells all rows apart with --id"
            )
    how = f"joined on the column {listing(columns)}"
    key = columns[0] if len(columns) == 1 else None
    return Join(theirs, [rows[0] if rows else None for rows in found], how, key)


def by_number(ids: list[str], source: Catalog, first: int = 1) -> Join:
    find = Lookup(source.ids if first else list(map(str, range(len(source.ids)))))
    how = (
        "by the index" if source.path == FRAME and first else f"by row number, counted from {first}"
    )
    rows = [next(iter(find(name)), None) for name in ids]
    return Join(ids, rows, how, numbered=range(len(ids)))


def join_to_rows(file: pd.DataFrame, source: Catalog, path: Path) -> Join:
    """`file` has the labeled rows, without the column of labels."""
    table, stated = source.cells([]), source.reading.id_column
    if stated is not None:
        return _as_stated(file, source, stated, path)
    shared = {name: own for name in file.columns if (own := _counterpart(table, name)) is not None}
    ids, whole = _id_columns(file, shared), source.cells(range(len(source.ids)))
    if keys := [name for name in shared if is_id_name(name) and name not in INDEX_NAMES]:
        own_keys = [shared[name] for name in keys]
        # One that repeats, such as store_id, yields to another id.
        if not ids or whole.duplicated(own_keys).mean() < 0.1:
            return by_columns(file[keys], source, own_keys, path)

    joins = _by_content(file, source, shared, path)
    if not joins and (index := [name for name in shared if name in INDEX_NAMES]):
        joins = [by_columns(file[index[:1]], source, [shared[index[0]]], path)]
    for name in ids:
        # Beside another way to join, an id that fits nothing is some tool's own.
        joins += _readings_of(file[name], source, path, must_fit=bool(joins))
    shared = {name: own for name, own in shared.items() if name not in INDEX_NAMES}
    joins = [join for join in joins if all(_agree(file[n], whole[shared[n]], join) for n in shared)]
    if not joins and shared:
        joins = [by_columns(file[list(shared)], source, list(shared.values()), path)]
    return only_join(joins, path, file.columns, source)


def only_join(joins: list[Join], path: Path, columns: Iterable[str], source: Catalog) -> Join:
    if not joins:
        raise InputError(
            f"{path} needs the columns id (or path) and label, or a key that it shares with "
            f"{source.path}, but has {listing(columns, 20)} beside its labels. Name one with --id"
        )
    if other := next((join for join in joins if join.rows != joins[0].rows), None):
        numbers = "" if source.has_folders else ", --id row (from 1) or --id row0 (from 0)"
        raise InputError(
            f"the labels of {path} could be {joins[0].how}, or {other.how}, which gives other "
            f"rows. Say which, with --id COLUMN{numbers}"
        )
    return next((join for join in joins if join.key), joins[0])


def _agree(theirs: pd.Series, ours: pd.Series, join: Join) -> bool:
    """Whether a column that both files have is the same in the rows that a join pairs."""
    found = [i for i, row in enumerate(join.rows) if row is not None]
    sides = theirs.iloc[found], ours.iloc[[join.rows[i] for i in found]]
    pair = tidy(pd.DataFrame({str(i): side.reset_index(drop=True) for i, side in enumerate(sides)}))
    first, second = Readings(pair).numbers.values()
    same = spellings(pair["0"], first) == spellings(pair["1"], second)
    return (same | np.isclose(first, second, rtol=1e-3)).sum() >= 0.95 * len(found)


def _as_stated(file: pd.DataFrame, source: Catalog, stated: str, path: Path) -> Join:
    own = _counterpart(table := source.cells([]), stated)
    if own is None and stated not in ROW_NUMBERS:
        raise InputError(
            f"--id {stated}: {source.path} has no such column, only {listing(table, 50)}. "
            "For row numbers, give --id row (from 1) or --id row0 (from 0)"
        )
    same = _counterpart(file, stated)
    names = (
        [same]
        if same is not None
        else _id_columns(file, {}) or [n for n in file if n in INDEX_NAMES]
    )
    if len(names) != 1:
        raise InputError(f"--id {stated}: call one column of {path} so. It has {listing(file, 20)}")
    if own is None:
        return by_number(label_text(file[names[0]]), source, ROW_NUMBERS[stated])
    return by_columns(file[names], source, [own], path)


def _counterpart(table: pd.DataFrame, name: str) -> str | None:
    return find_column(table, [name, *(INDEX_NAMES[:2] if name in INDEX_NAMES[:2] else ())])


def _id_columns(file: pd.DataFrame, shared: dict[str, str]) -> list[str]:
    """Those that may name rows though the source has none of their name."""
    others = [name for name in file.columns if name not in shared]
    named = [name for name in others if is_id_name(name) and name not in INDEX_NAMES[:2]]
    real = [name for name in file.columns if name not in INDEX_NAMES] or list(file.columns)
    return named or (real if len(real) == 1 and real[0] in others else [])


def _by_content(
    file: pd.DataFrame, source: Catalog, shared: dict[str, str], path: Path
) -> list[Join]:
    """By the first shared column that tells all rows apart, such as a name or a text."""
    table, named = source.cells(range(len(source.ids))), [n for n in shared if n not in INDEX_NAMES]
    for name in named:
        if table[shared[name]].is_unique:
            join = by_columns(file[[name]], source, [shared[name]], path)
            if len(named) == 1:
                return [join]
            if None not in join.rows:  # Among copies of the table's columns, it may be a feature.
                return [join._replace(key=None)]
    return []


def _readings_of(cells: pd.Series, source: Catalog, path: Path, must_fit: bool) -> list[Join]:
    """As the rows' numbers, and as each of the source's keys that has most of these ids."""
    ids = label_text(cells)
    numbered = [by_number(ids, source)]
    has_index = not set(source.key_candidates).isdisjoint(INDEX_NAMES)
    if fold(str(cells.name)) in ("row", "row_number", "rownumber") and not has_index:
        return numbered
    if cells.name in INDEX_NAMES and source.path != FRAME:  # pandas counts from 0, and R from 1.
        numbered.append(by_number(ids, source, first=0))
    keyed = [by_columns(cells.to_frame(), source, [name], path) for name in source.key_candidates]
    keyed = [join for join in keyed if 2 * join.rows.count(None) < len(ids)]
    fitting = [join for join in numbered if None not in join.rows]
    return [*fitting, *keyed] or ([] if must_fit else numbered[:1])


def _joined(table: pd.DataFrame) -> list[str]:
    columns = [label_text(cells) for _, cells in table.items()]
    if len(columns) == 1:
        return columns[0]
    return [" | ".join(map(loosely, row)) for row in zip(*columns, strict=True)]
