"""The rows of our own label files: by id or key, and held to the checksum of their content."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog, ContentForm
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.labels.keys import Join, Lookup, by_number
from ssl_graph.reading.labels.paths import FileFinder
from ssl_graph.reading.tables.names import find_column, fold, listing

_VARIANTS = list(ContentForm)
_OUR_COLUMNS = ("id", "label", "suggestion", "confidence", "check", "source")
_OUR_LATER_COLUMNS = ("familiarity", "reason", "given")


def shown_name(name: str) -> str:
    """What our files call a column of the user's table."""
    is_taken = fold(name) in (*_OUR_COLUMNS, *_OUR_LATER_COLUMNS, "")
    return f"{name or 'index'} (data)" if is_taken else name


def with_key(table: pd.DataFrame, source: Catalog, rows: Any) -> pd.DataFrame:
    """A table of ours about these rows, with the user's own key as its last column."""
    if (key := source.key_column(source.reading.id_column)) is None:
        return table
    return table.assign(**{shown_name(key): source.cells(rows)[key].to_numpy()})


def cells_of(table: pd.DataFrame, name: str) -> list[str]:
    column = find_column(table, [name])
    return [""] * len(table) if column is None else label_text(table[column])


def is_ours(table: pd.DataFrame, source: Catalog) -> bool:
    """Whether it is, or was cut from, a file that we wrote, in which `id` is the row's."""
    names = {name for name in _OUR_COLUMNS if find_column(table, [name])}
    checks, origins = set(cells_of(table, "check")) - {""}, set(cells_of(table, "source")) - {""}
    marks = (
        any(re.fullmatch("r[0-9a-f]{12}", check) for check in checks),
        "check" in names and not checks and find_column(source.cells([]), ["id"]) is None,
        "confidence" in names and origins and origins <= {"given", "predicted"},
        "suggestion" in names or any(name.endswith(" (data)") for name in table.columns),
    )
    return {"id", "label"} <= names and any(marks)


def join_ours(table: pd.DataFrame, source: Catalog, path: Path) -> Join:
    ids, checks = cells_of(table, "id"), cells_of(table, "check")
    how, numbered = "by their id", set[int]()
    if source.has_folders:
        find = FileFinder(source, path)
        unchecked = find.join(
            [name for name, check in zip(ids, checks, strict=True) if not check], "id"
        )
        loose = dict(zip(unchecked.ids, unchecked.rows, strict=True))
        rows = [loose.get(name, find.exact.get(name)) for name in ids]
    else:
        rows, numbered = by_number(ids, source).rows, set(range(len(ids)))
        # The key outlasts sorting and editing the table.
        key = source.key_column(source.reading.id_column)
        if key is not None and any(keys := cells_of(table, shown_name(key))):
            by_key = Lookup(label_text(source.cells(range(len(source.ids)))[key]))
            for i, value in enumerate(keys):
                if len(found := by_key(value)) == 1:
                    rows[i] = found[0]
                    numbered.remove(i)
                elif value and not found:
                    ids[i], rows[i] = ids[i] if checks[i] else value, None
                    numbered.remove(i)
    held = _held_to(checks, rows, source)
    changed = {i: row for i, row in enumerate(rows) if row is not None and held[i] is None}
    return Join(ids, held, how, changed=changed, numbered=numbered)


def other_content(ids: list[str], path: Path, source: Catalog) -> InputError:
    return InputError(
        f"the row(s) {listing(ids)} of {source.path} had other content when they were labeled, or "
        f"other columns. To keep such a label, empty its check in {path}. To drop it, empty its "
        "label there"
    )


def _held_to(checks: list[str], rows: list[int | None], source: Catalog) -> list[int | None]:
    """A row whose content is not its checksum's has moved, or changed."""
    pairs = list(zip(rows, checks, strict=True))
    checked = sorted({row for row, check in pairs if check and row is not None})
    present: set[tuple[int, str]] = set()
    for variant in _VARIANTS:
        if not present.issuperset(pair for pair in pairs if pair[1]):
            present |= set(zip(checked, source.checksums(checked, variant), strict=True))
    moved = {
        i: row for i, (row, check) in enumerate(pairs) if check and (row, check) not in present
    }

    @cache
    def by_content(variant: ContentForm) -> Lookup:
        return Lookup(source.checksums(range(len(source.ids)), variant), [str])

    rows, taken = list(rows), {row for i, row in enumerate(rows) if i not in moved}
    for i in moved:
        # Copies of a row may each have had a label, and each needs a row of its own.
        copies = next(filter(None, (by_content(v)(checks[i]) for v in _VARIANTS)), [])
        rows[i] = min(
            copies, key=lambda row: (row in taken, source.labels[row] != ""), default=None
        )
        taken.add(rows[i])
    return rows
