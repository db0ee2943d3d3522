"""Joining a file that we wrote, such as label_next.csv, to the data.

A line's `id`, or the user's key beside it, proposes a row. The checksum in `check` has the last
word: if the proposed row has other content, the line goes to the row that has its content, if any.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog, ContentForm
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.labels.keys import Join, JoinBy, JoinMethod, Lookup, by_number
from ssl_graph.reading.labels.paths import FileFinder
from ssl_graph.reading.tables.names import PREDICTED_COLUMNS, find_column, fold, listing

_VARIANTS = list(ContentForm)
_OUR_COLUMNS = ("id", "label", "suggestion", "confidence", "check", "source")
_OUR_LATER_COLUMNS = ("familiarity", "reason", "given")


def shown_name(name: str) -> str:
    """What our files call a column of the user's table."""
    is_taken = fold(name) in (*_OUR_COLUMNS, *_OUR_LATER_COLUMNS, "")
    return f"{name or 'index'} (data)" if is_taken else name


def with_key(table: pd.DataFrame, source: Catalog, rows: Any) -> pd.DataFrame:
    """Add the user's own key, if the data has one, to a table of ours about these rows."""
    key = source.key_column(source.reading.id_column)
    if key is None:
        return table
    return table.assign(**{shown_name(key): source.cells(rows)[key].to_numpy()})


def cells_of(table: pd.DataFrame, name: str) -> list[str]:
    """A column as text. If the table lacks it, every cell is empty."""
    column = find_column(table, [name])
    return [""] * len(table) if column is None else label_text(table[column])


def is_of_predictions(table: pd.DataFrame) -> bool:
    return any(all(find_column(table, [name]) for name in each[1:]) for each in PREDICTED_COLUMNS)


def sureness_of(table: pd.DataFrame) -> list[str]:
    """Of a table of predictions: each line's confidence, or else the upper end of its interval."""
    return cells_of(table, find_column(table, ["confidence"]) or "high")


def is_ours(table: pd.DataFrame, source: Catalog) -> bool:
    """Whether it is, or was cut from, a file that we wrote, in which `id` is the row's."""
    names = {name for name in _OUR_COLUMNS if find_column(table, [name])}
    if not {"id", "label"} <= names:
        return False
    checks = set(cells_of(table, "check")) - {""}
    if any(re.fullmatch("r[0-9a-f]{12}", check) for check in checks):
        return True
    # The checksums were emptied. If the data has a column id, though, the file may mean that.
    if "check" in names and not checks and find_column(source.cells([]), ["id"]) is None:
        return True
    origins = set(cells_of(table, "source")) - {""}
    if origins and origins <= {"given", "predicted"} and is_of_predictions(table):
        return True
    return "suggestion" in names or any(name.endswith(" (data)") for name in table.columns)


def join_ours(table: pd.DataFrame, source: Catalog, path: Path) -> Join:
    checks = cells_of(table, "check")
    if source.has_folders:
        proposed = _by_path(cells_of(table, "id"), checks, source, path)
    else:
        proposed = _by_key_or_number(table, checks, source)
    rows = _held_to(checks, proposed.rows, source)
    changed = {i: row for i, row in enumerate(proposed.rows) if row is not None and rows[i] is None}
    return proposed._replace(rows=rows, changed=changed)


def _by_path(ids: list[str], checks: list[str], source: Catalog, path: Path) -> Join:
    """We wrote exact paths. A line without a checksum was typed, and may spell its path loosely."""
    finder = FileFinder(source, path)
    unchecked = [name for name, check in zip(ids, checks, strict=True) if not check]
    typed = dict(zip(unchecked, finder.join(unchecked, "id").rows, strict=True))
    rows = [typed[name] if name in typed else finder.exact.get(name) for name in ids]
    return Join(ids, rows, JoinMethod(JoinBy.OUR_IDS))


def _by_key_or_number(table: pd.DataFrame, checks: list[str], source: Catalog) -> Join:
    """The user's key comes first where a line has it, since it outlasts sorting and editing."""
    ids = cells_of(table, "id")
    rows, numbered = by_number(ids, source).rows, set(range(len(ids)))
    key = source.key_column(source.reading.id_column)
    values = [] if key is None else cells_of(table, shown_name(key))
    if any(values):
        lookup = Lookup(label_text(source.cells(range(len(source.ids)))[key]))
        for i, value in enumerate(values):
            found = lookup.rows_of(value)
            if len(found) == 1:
                rows[i] = found[0]
                numbered.remove(i)
            elif value and not found:  # Its row has gone, and its number is now another's.
                rows[i] = None
                numbered.remove(i)
                if not checks[i]:
                    ids[i] = value
    return Join(ids, rows, JoinMethod(JoinBy.OUR_IDS), numbered=numbered)


def other_content(ids: list[str], path: Path, source: Catalog) -> InputError:
    """The refusal of labels whose rows have changed."""
    return InputError(
        f"the row(s) {listing(ids)} of {source.path} had other content when they were labeled, or "
        f"other columns. To keep such a label, empty its check in {path}. To drop it, empty its "
        "label there"
    )


def _held_to(checks: list[str], rows: list[int | None], source: Catalog) -> list[int | None]:
    """Keep each line's row if it has the line's checksum. Else find the row that has, or None."""
    claimed = {(row, check) for row, check in zip(rows, checks, strict=True) if check}
    checked = sorted({row for row, _ in claimed if row is not None})
    confirmed: set[tuple[int, str]] = set()
    # A row's checksum has several variants. The further ones are computed only if they are needed.
    for variant in _VARIANTS:
        if not confirmed.issuperset(claimed):
            confirmed.update(zip(checked, source.checksums(checked, variant), strict=True))
    has_moved = [
        check != "" and (row, check) not in confirmed
        for row, check in zip(rows, checks, strict=True)
    ]

    @cache
    def by_content(variant: ContentForm) -> Lookup:
        return Lookup(source.checksums(range(len(source.ids)), variant), is_exact=True)

    def rows_with(check: str) -> list[int]:
        for variant in _VARIANTS:
            if found := by_content(variant).rows_of(check):
                return found
        return []

    rows = list(rows)
    taken = {row for row, moved in zip(rows, has_moved, strict=True) if not moved}
    for i, check in enumerate(checks):
        if has_moved[i]:
            # Copies of a row may each have had a label, so a line prefers a copy that has none.
            copies = rows_with(check)
            rows[i] = min(
                copies, key=lambda row: (row in taken, source.labels[row] != ""), default=None
            )
            taken.add(rows[i])
    return rows
