"""labels.sqlite: the changes of a `label` folder, in order. They are only ever added to.

This module stores them. `labeling/record.py` says what they mean.
"""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ssl_graph.errors import InputError

LABEL, ROUND = "label", "round"  # The kinds of entry that `last_round` needs.
_CHECKSUM = "checksum"  # The last entry of a change. It never leaves this module.
_VERSION = 1
_SCHEMA = (
    "CREATE TABLE changes (number INTEGER PRIMARY KEY, time, who, origin, action)",
    "CREATE TABLE entries (change REFERENCES changes, kind, subject, value)",
    *(
        f"CREATE TRIGGER no_{verb}_of_{table} BEFORE {verb} ON {table} "
        "BEGIN SELECT RAISE(ABORT, 'the record is only ever added to'); END"
        for table in ("changes", "entries")
        for verb in ("update", "delete")
    ),
    f"PRAGMA user_version = {_VERSION}",
)


class Entry(NamedTuple):
    """It says that the subject, among those of its kind, now has this value."""

    kind: str
    subject: str
    value: Any  # JSON. None takes back what was said of the subject.


class Change(NamedTuple):
    """Entries that were made together, and are saved together or not at all."""

    number: int  # From 1.
    time: str
    who: str
    origin: str  # A file or a screen.
    action: str  # For people.
    entries: list[Entry]
    has_checksum: bool = True  # In the file. Only the migration asks.

    @property
    def head(self) -> tuple[int, str, str, str, str]:
        """Its row in the table `changes`."""
        return self.number, self.time, self.who, self.origin, self.action


def read_changes(path: Path) -> list[Change]:
    stored = defaultdict(list)
    for number, *line in _select(path, "* FROM entries ORDER BY rowid"):
        stored[number].append(line)
    changes: list[Change] = []
    for head in _select(path, "* FROM changes ORDER BY number"):
        number, lines = head[0], stored[head[0]]
        checksum = None
        if lines and lines[-1][0] == _CHECKSUM:
            _, _, checksum = lines.pop()
        if number != len(changes) + 1 or checksum not in (None, _checksum(head, lines)):
            raise _damaged(path, f"change {len(changes) + 1} is not as it was written")
        try:
            entries = [Entry(kind, subject, json.loads(value)) for kind, subject, value in lines]
        except (ValueError, TypeError) as error:
            raise _damaged(path, f"change {number} cannot be read") from error
        changes.append(Change._make([*head, entries, checksum is not None]))
    return changes


def write_changes(path: Path, changes: Sequence[Change]) -> int:
    """Add those that the file lacks: all of them, or none. Returns how many it had."""
    with _connected(path) as (database, is_empty):
        database.execute("BEGIN IMMEDIATE")
        if is_empty:
            for statement in _SCHEMA:
                database.execute(statement)
        last = database.execute("SELECT * FROM changes ORDER BY number DESC LIMIT 1").fetchone()
        count = last[0] if last else 0
        if last and (count > len(changes) or last != changes[count - 1].head):
            raise OSError(
                f"{path} has been replaced by another record. Put the right one back, or move "
                "this one away"
            )
        for change in changes[count:]:
            database.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", change.head)
            lines = [[kind, subject, json.dumps(value)] for kind, subject, value in change.entries]
            lines.append([_CHECKSUM, "", _checksum(change.head, lines)])
            numbered = ((change.number, *line) for line in lines)
            database.executemany("INSERT INTO entries VALUES (?, ?, ?, ?)", numbered)
        database.execute("COMMIT")
    return count


def _checksum(head: Sequence[Any], lines: list[list[str]]) -> str:
    """SQLite does not notice a damaged value."""
    return str(zlib.crc32(ascii([list(head), lines]).encode()))


class LastRound(NamedTuple):
    data: str  # Its path.
    arguments: list[str]  # Those of `label` that would repeat the round.
    is_behind: bool  # Whether a label has changed since it began.


def last_round(path: Path) -> LastRound | None:
    """What the record says of the last round, without reading all of it. None if it cannot."""

    def last(column: str, condition: str) -> Any:
        rows = _select(path, f"{column} FROM entries WHERE {condition} ORDER BY rowid DESC LIMIT 1")
        return rows[0][0]

    with suppress(InputError, OSError, IndexError, ValueError):  # A model does not need the record.
        data = json.loads(last("value", "kind = 'option' AND subject = 'path'"))
        began = json.loads(last("value", f"kind = '{ROUND}'"))
        is_behind = last("kind", f"kind IN ('{LABEL}', '{ROUND}')") == LABEL
        return LastRound(data, began["arguments"], is_behind)
    return None


def _select(path: Path, query: str) -> list[Any]:
    if not path.exists():
        return []
    with _connected(path) as (database, is_empty):
        return [] if is_empty else database.execute(f"SELECT {query}").fetchall()


@contextmanager
def _connected(path: Path) -> Iterator[tuple[sqlite3.Connection, bool]]:
    """Yield the database, and whether it is still without tables.

    It keeps SQLite's rollback journal, since the write-ahead log fails on a network folder.
    """
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > _VERSION:
                raise InputError(f"{path} is from a later release. Upgrade ssl-graph.")
            yield database, version == 0
    except sqlite3.DatabaseError as error:
        # A damaged text or table name is an OperationalError too, but not one of the system's.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
        if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
            raise OSError(f"{path}: {error}") from error
        raise _damaged(path, str(error)[:100]) from error


def _damaged(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path} is damaged: {reason}. Put back a copy of it. Or move it away, and the next "
        "round takes the labels from given_labels.csv, without their history"
    )
