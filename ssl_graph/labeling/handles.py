"""Which row of the data each handle of the record stands for, however the table has changed.

A *row* is a position in the data as it is now, and sorting changes it. A *handle* is the record's
lasting name for a row: "1", "2" and so on. A row gets one when the record first speaks of it.

For each handle, the record has a description of the row as it was last seen:

- `id`: its number in the table, or its file's path.
- `check`: a checksum of its content, in the `columns` that the table had then.
- `key`: its value in the user's key column, if there is one, and `body`: a checksum without that.
- `gone`: whether the data lacked it.

A row is found again by its key, or else by its checksum.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import pandas as pd

from ssl_graph.labeling.order import RowOrder, as_it_was
from ssl_graph.labeling.record import COLUMNS, ROW, Record
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.checked import join_ours, with_key
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.runs.journal import LABEL, Entry


class Handles:
    """Making one finds the record's rows in the data. `last` is the last round's order of rows.

    Attributes:
        order: this round's.
        rows: the row of each handle that has been found.
        edited: the handles among those whose row has other content now, but still has its key.
        changed: the handles whose id or key is now on a row that may or may not be theirs, with
            that row. They are not in `rows` until the user vouches for them.

    A handle that is in neither `rows` nor `changed` stands for a row that has gone.
    """

    def __init__(self, record: Record, source: Catalog, last: RowOrder) -> None:
        self._record, self._source, self._last = record, source, last
        self.order = RowOrder.of(source).following(last, source, record.saved + 1)
        self.rows: dict[str, int] = {}
        self.edited: list[str] = []
        self.changed: dict[str, int] = {}
        self._of_row: dict[int, str] = {}
        self._descriptions: dict[int, dict] = {}
        self._count = len(record[ROW])

        by_columns: dict[str, dict[str, dict]] = defaultdict(dict)
        for handle, description in record[ROW].items():
            by_columns[description.get("columns", "")][handle] = description
        found: dict[str, int] = {}
        for name, descriptions in by_columns.items():
            # A description that names no columns is taken to have the last round's.
            found |= self._find(descriptions, record[COLUMNS].get(name, last.columns))
        for handle in sorted(found, key=lambda handle: self._precedence(handle, found[handle])):
            self._assign(handle, found[handle])

    def get(self, row: int) -> str:
        """The row's handle, or "" if the record has never spoken of it."""
        return self._of_row.get(row, "")

    def name(self, rows: Iterable[int]) -> list[Entry]:
        """Give each row a handle if it has none. Returns the entries that describe these rows."""
        rows = list(rows)
        if not rows:
            return []
        self.describe(rows)
        entries = [columns_entry(self._source.columns)]
        for row in rows:
            if row not in self._of_row:
                self._assign(self.new_handle(), row)
            entries.append(Entry(ROW, self._of_row[row], self._descriptions[row]))
        return entries

    def new_handle(self) -> str:
        self._count = max(self._count, len(self._record[ROW])) + 1
        while str(self._count) in self._record[ROW]:
            self._count += 1
        return str(self._count)

    def accept_changes(self, rows: Iterable[int]) -> None:
        """The user has labeled these rows anew, so any that had `changed` keeps its handle."""
        rows = set(rows)
        for handle, row in list(self.changed.items()):
            if row in rows and row not in self._of_row:
                self._assign(handle, row)
                del self.changed[handle]

    def whereabouts(self) -> list[Entry]:
        """The entries that describe each of the record's rows as it is now, or as gone."""
        known = self._record[ROW]
        entries = self.name(self.rows[handle] for handle in known if handle in self.rows)
        for handle, description in known.items():
            if handle not in self.rows:
                entries.append(Entry(ROW, handle, description | {"gone": True}))
        return entries

    def checks(self, rows: Sequence[int]) -> list[str]:
        """Each row's checksum."""
        self.describe(rows)
        return [self._descriptions[row]["check"] for row in rows]

    def describe(self, rows: Sequence[int]) -> None:
        """Work out and keep the rows' descriptions, which costs less for many rows at once."""
        new = [row for row in dict.fromkeys(rows) if row not in self._descriptions]
        if not new:
            return
        source = self._source
        columns = columns_entry(source.columns).subject
        key_table = with_key(pd.DataFrame(index=range(len(new))), source, new)
        keys = {name: label_text(key_table[name]) for name in key_table}
        bodies = self._without_key.checksums(new) if self._without_key else [None] * len(new)
        for i, (row, check) in enumerate(zip(new, source.checksums(new), strict=True)):
            key = {name: values[i] for name, values in keys.items()}
            description = row_description(source.ids[row], check, key)
            self._descriptions[row] = description | {"columns": columns, "body": bodies[i]}

    @cached_property
    def _without_key(self) -> Catalog | None:
        return _without_key(self._source)

    def _assign(self, handle: str, row: int) -> None:
        """Join the two, unless the row has a handle already."""
        if row not in self._of_row:
            self._of_row[row] = handle
            self.rows[handle] = row

    def _precedence(self, handle: str, row: int) -> tuple[bool, bool, bool]:
        """When copies of a row have become fewer, several handles want one row. The least wins."""
        description = self._record[ROW][handle]
        is_unlabeled = handle not in self._record[LABEL]
        has_moved = description["id"] != self._source.ids[row]
        return is_unlabeled, description["gone"], has_moved

    def _find(self, descriptions: dict[str, dict], columns: list[str]) -> dict[str, int]:
        """The rows of handles that were last seen in these columns. Fills `edited`, `changed`."""
        handles = list(descriptions)
        checks = {description["check"] for description in descriptions.values()}
        then = as_it_was(self._source, columns, checks)
        lines = [
            {"id": each["id"], "check": each["check"], **each["key"]}
            for each in descriptions.values()
        ]
        join = join_ours(pd.DataFrame(lines, dtype="string"), then, self._record.path)
        pairs = zip(handles, join.rows, strict=True)
        found = {handle: row for handle, row in pairs if row is not None}
        if not join.changed:
            return found

        # The content of some rows is nowhere now, and their id or key is on other content.
        candidates = {handles[i]: row for i, row in join.changed.items()}
        by_key: dict[str, int] = {}
        if not then.has_folders:
            by_key = {handles[i]: row for i, row in join.changed.items() if i not in join.numbered}
        new_rows = self._new_rows(then, columns)

        # Trust the key, unless most rows have changed or the keys have been dealt out anew.
        if len(by_key) <= len(found) and not _have_other_keys(by_key, descriptions, then, new_rows):
            self.edited.extend(by_key)
            found |= by_key
        for handle, row in candidates.items():
            if handle in found or descriptions[handle]["gone"]:
                continue
            # Without a key, a row that was there before is another row, and this one has gone.
            if handle in by_key or row in new_rows:
                self.changed[handle] = row
        return found

    def _new_rows(self, then: Catalog, columns: list[str]) -> set[int]:
        """The rows whose content the last round did not have. All of them, if that is unknown."""
        rows = range(len(then.ids))
        if not self._last.ids or set(columns) != set(self._last.columns):
            return set(rows)
        before = set(self._last.checks)
        return {row for row, check in enumerate(then.checksums(rows)) if check not in before}


def _have_other_keys(
    handles: Iterable[str], descriptions: dict[str, dict], then: Catalog, new_rows: set[int]
) -> bool:
    """Whether the former content of any of these handles is now under another key."""
    without_key = _without_key(then)
    bodies = {descriptions[handle].get("body") for handle in handles}
    if without_key is None or not bodies:
        return False
    return not bodies.isdisjoint(without_key.checksums(sorted(new_rows)))


def _without_key(source: Catalog) -> Catalog | None:
    """The source without its key column. None if it has no key, or nothing else."""
    key = source.key_column(source.reading.id_column)
    others = [name for name in source.columns if name != key]
    if key is None or not others:
        return None
    return source.in_columns({name: name for name in others})


def columns_entry(columns: list[str]) -> Entry:
    """The record holds a list of columns once, under a short name that descriptions refer to."""
    return Entry(COLUMNS, f"{zlib.crc32(json.dumps(columns).encode()):08x}", columns)


def row_description(row_id: str, check: str, key: dict[str, str]) -> dict:
    """The value of a ROW entry. `key` maps the key column to the row's value, or is empty."""
    return {"id": row_id, "check": check, "key": key, "gone": False}


def known_as(description: dict) -> str:
    """What a message calls a row: its key, or else its id."""
    return next(iter(description["key"].values()), description["id"])
