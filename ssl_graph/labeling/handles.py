"""Which row of the data each handle of the record stands for, however the table has changed.

A row is its key, or else its content in the columns that it had when it was last seen.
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
    def __init__(self, record: Record, source: Catalog, last: RowOrder) -> None:
        """`last` has the rows of the last round, as far as they are known."""
        self._record, self._source, self._last = record, source, last
        self._of_row: dict[int, str] = {}
        self._described: dict[int, dict] = {}
        self.rows: dict[str, int] = {}  # By handle.
        self.mended: list[str] = []  # Handles that have kept their key through an edit.
        # Handles whose id or key is on a row with other content. They need the user's word.
        self.changed: dict[str, int] = {}
        known, self._count = record[ROW], len(record[ROW])

        def claim(pair: tuple[str, int]) -> tuple[bool, ...]:
            """Where copies of a row have become fewer, the strongest claim keeps one."""
            seen = known[pair[0]]
            return pair[0] not in record[LABEL], seen["gone"], seen["id"] != source.ids[pair[1]]

        by_columns = defaultdict[str, dict[str, dict]](dict)
        for handle, seen in known.items():
            by_columns[seen.get("columns", "")][handle] = seen
        found: dict[str, int] = {}
        for name, rows in by_columns.items():
            found |= self._find(rows, record[COLUMNS].get(name, last.columns))
        for handle, row in sorted(found.items(), key=claim):
            if self._of_row.setdefault(row, handle) == handle:
                self.rows[handle] = row

    def get(self, row: int) -> str:
        """Its handle, or "" if the record has never spoken of it."""
        return self._of_row.get(row, "")

    def name(self, rows: Iterable[int]) -> list[Entry]:
        """Give each row a handle. Returns the entries that say which rows these are."""
        self.describe(rows := list(rows))
        for row in rows:
            if row not in self._of_row:
                handle = self.new_handle()
                self._of_row[row], self.rows[handle] = handle, row
        entries = [Entry(ROW, self._of_row[row], self._described[row]) for row in rows]
        return [columns_entry(self._source.columns), *entries] if rows else []

    def new_handle(self) -> str:
        self._count = max(self._count, len(self._record[ROW])) + 1
        while str(self._count) in self._record[ROW]:
            self._count += 1
        return str(self._count)

    def accept_changes(self, rows: Iterable[int]) -> None:
        """The user has labeled these rows anew, so one with other content keeps its handle."""
        rows = set(rows)
        for handle, row in list(self.changed.items()):
            if row in rows and self._of_row.setdefault(row, handle) == handle:
                self.rows[handle] = self.changed.pop(handle)

    def whereabouts(self) -> list[Entry]:
        """Where the record's rows are now."""
        known = self._record[ROW]
        lost = [Entry(ROW, h, known[h] | {"gone": True}) for h in known if h not in self.rows]
        return self.name(self.rows[h] for h in known if h in self.rows) + lost

    def checks(self, rows: Sequence[int]) -> list[str]:
        self.describe(rows)
        return [self._described[row]["check"] for row in rows]

    def describe(self, rows: Sequence[int]) -> None:
        """Checksums cost less for many rows at once, so the page calls this ahead of an answer."""
        new = [row for row in dict.fromkeys(rows) if row not in self._described]
        if not new:
            return
        source, columns = self._source, columns_entry(self._source.columns).subject
        table = with_key(pd.DataFrame(index=range(len(new))), source, new)
        keys = {name: label_text(table[name]) for name in table}
        bodies = self._without_key.checksums(new) if self._without_key else [None] * len(new)
        for i, (row, check) in enumerate(zip(new, source.checksums(new), strict=True)):
            key = {name: values[i] for name, values in keys.items()}
            about = {"columns": columns, "body": bodies[i]}
            self._described[row] = described(source.ids[row], check, key) | about

    @cached_property
    def _without_key(self) -> Catalog | None:
        return _without_key(self._source)

    def _find(self, known: dict[str, dict], columns: list[str]) -> dict[str, int]:
        """The rows of handles that were last seen in these columns."""
        checks = {seen["check"] for seen in known.values()}
        then, handles = as_it_was(self._source, columns, checks), list(known)
        table = pd.DataFrame(map(cells, known.values()), dtype="string")
        join = join_ours(table, then, self._record.path)
        found = {h: row for h, row in zip(handles, join.rows, strict=True) if row is not None}
        if not join.changed:
            return found

        new_rows = self._new_rows(then, columns)
        is_keyed = {i: i not in join.numbered and not then.has_folders for i in join.changed}
        edited = {handles[i]: row for i, row in join.changed.items() if is_keyed[i]}
        if len(edited) <= len(found) and not _have_other_keys(edited, known, then, new_rows):
            self.mended += edited
            found |= edited
        for i, row in join.changed.items():
            # Without a key, a row that was there before is another row, and this one has gone.
            is_in_doubt = is_keyed[i] or row in new_rows
            if is_in_doubt and handles[i] not in found and not known[handles[i]]["gone"]:
                self.changed[handles[i]] = row
        return found

    def _new_rows(self, then: Catalog, columns: list[str]) -> set[int]:
        """Those whose content the last round did not have. All, if that is unknown."""
        rows = range(len(then.ids))
        if not self._last.ids or set(columns) != set(self._last.columns):
            return set(rows)
        before = set(self._last.checks)
        return {row for row, check in enumerate(then.checksums(rows)) if check not in before}


def _have_other_keys(
    edited: dict[str, int], known: dict[str, dict], then: Catalog, new_rows: set[int]
) -> bool:
    """Whether a row's content is now under another key, as when keys are numbered anew."""
    without_key = _without_key(then)
    if without_key is None or not edited:
        return False
    rows = sorted(new_rows)
    bodies = set(without_key.checksums(rows))
    return any(known[handle].get("body") in bodies for handle in edited)


def _without_key(source: Catalog) -> Catalog | None:
    key = source.key_column(source.reading.id_column)
    others = [name for name in source.columns if name != key]
    return (
        source.in_columns({name: name for name in others}) if key is not None and others else None
    )


def columns_entry(columns: list[str]) -> Entry:
    return Entry(COLUMNS, f"{zlib.crc32(json.dumps(columns).encode()):08x}", columns)


def described(name: str, check: str, key: dict[str, str]) -> dict:
    """`key` has the user's own name for the row, by its column, if there is one."""
    return {"id": name, "check": check, "key": key, "gone": False}


def cells(row: dict) -> dict[str, str]:
    """A row of the record as a line of one of our files."""
    return {"id": row["id"], "check": row["check"], **row["key"]}


def known_as(row: dict) -> str:
    return next(iter(row["key"].values()), row["id"])
