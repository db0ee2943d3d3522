"""The rows of the data as a round saw them, and how to find them after the table has changed."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, combinations, islice, permutations
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.checked import shown_name
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.formats import FORMAT, read_json

_MOST_RENAMINGS = 60  # Each one that is tried costs a pass over the table.


class RowOrder(NamedTuple):
    """A round's rows.json: the data's columns, and each row's id, checksum and key."""

    columns: list[str]
    ids: list[str]
    checks: list[str]
    keys: dict[str, list[str]]  # The user's key column, by its name in our files, if there is one.
    added_at: Sequence[int] = ()  # The change with which each row came, or 0 for the first rows.

    @classmethod
    def of(cls, source: Catalog) -> Self:
        if source.has_folders:  # Its ids are paths, which no sorting changes.
            return cls([], source.ids, [""] * len(source.ids), {})
        rows, key = range(len(source.ids)), source.key_column(source.reading.id_column)
        keys = {}
        if key is not None:
            keys[shown_name(key)] = label_text(source.cells(rows)[key])
        return cls(source.columns, source.ids, source.checksums(rows), keys)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        if not path.exists():
            return None
        stored = read_json(path, ("columns", "ids", "checks", "keys"))
        return cls(**{name: stored[name] for name in cls._fields if name in stored})

    def following(self, last: "RowOrder", source: Catalog, now: int) -> Self:
        """With `added_at`, which is `now` for the rows that the `last` order lacks."""
        if not last.ids:
            return self._replace(added_at=[0] * len(self.ids))
        pairs = [(last.keys[name], own) for name, own in self.keys.items() if name in last.keys]
        if source.has_folders:
            pairs = [(last.ids, self.ids)]
        elif (then := as_it_was(source, last.columns, set(last.checks))) is source:
            pairs.insert(0, (last.checks, self.checks))
        else:
            pairs.insert(0, (last.checks, then.checksums(range(len(self.ids)))))
        times = [now] * len(self.ids)
        for earlier, names in pairs:
            known = dict(zip(earlier, last.added_at or [0] * len(last.ids), strict=False))
            times = [
                min(time, known.get(name, now)) for time, name in zip(times, names, strict=True)
            ]
        return self._replace(added_at=times)

    def write(self, path: Path) -> None:
        write_atomically(path, json.dumps({"format": FORMAT, **self._asdict()}).encode())

    def lines(self, ids: Sequence[str]) -> pd.DataFrame:
        """A table of these ids with their checksums and keys, which are "" for an unknown id."""
        table = pd.DataFrame({"check": self.checks, **self.keys}, self.ids, dtype="string")
        return table.reindex(ids).fillna("").reset_index(drop=True).assign(id=ids)


def as_it_was(source: Catalog, columns: list[str], checks: Collection[str]) -> Catalog:
    """The source with the `columns` that it once had, so that its rows have their old checksums.

    Columns may have been added or renamed since, or one named as the target. Of the ways to undo
    that, this takes the one that brings back most of the old `checks`, or else the source.
    """
    if not columns or set(columns) == set(source.columns):
        return source

    def count_matches(candidate: Catalog) -> int:
        return len(set(candidate.checksums(range(len(source.ids)))).intersection(checks))

    best, most = source, 0
    now = source.columns + [name for name in columns if name == source.target]
    for names in islice(_renamings(columns, now), _MOST_RENAMINGS):
        candidate = source.in_columns(names)
        matches = count_matches(candidate)
        if matches > most:
            best, most = candidate, matches
        if 2 * most > len(checks):
            return best
    return best if most > count_matches(source) else source


def _renamings(then: list[str], now: list[str]) -> Iterator[dict[str, str]]:
    """Each way to give every old name a present column. Those that keep the order come first."""
    missing = [name for name in then if name not in now]
    new = [name for name in now if name not in then]
    for chosen in chain(combinations(new, len(missing)), permutations(new, len(missing))):
        renamed = dict(zip(missing, chosen, strict=True))
        yield {name: renamed.get(name, name) for name in then}
    if len(now) >= len(then):  # A column may have taken another's name.
        yield dict(zip(then, now, strict=False))


def row_keys(source: Catalog) -> pd.Index:
    """A unique name for each row: its checksum, followed by a number if it is a later copy."""
    checks = pd.Series(source.checksums(range(len(source.ids))), dtype=object)
    copies = checks.groupby(checks).cumcount()
    return pd.Index(checks.where(copies == 0, checks + " " + copies.astype(str)))
