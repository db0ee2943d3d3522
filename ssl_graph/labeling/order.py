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
    """rows.json. A bare id in one of that round's files means the row that has it here."""

    columns: list[str]
    ids: list[str]
    checks: list[str]
    keys: dict[str, list[str]]  # The user's own key, by its name in our files, if there is one.

    @classmethod
    def of(cls, source: Catalog) -> Self:
        rows, key = range(len(source.ids)), source.key_column(source.reading.id_column)
        keys = {} if key is None else {shown_name(key): label_text(source.cells(rows)[key])}
        return cls(source.columns, source.ids, source.checksums(rows), keys)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        if not path.exists():
            return None
        stored = read_json(path, cls._fields)
        return cls(*(stored[name] for name in cls._fields))

    def write(self, path: Path) -> None:
        write_atomically(path, json.dumps({"format": FORMAT, **self._asdict()}).encode())

    def lines(self, ids: Sequence[str]) -> pd.DataFrame:
        """The rows with these ids, as our files name them. An id that it lacks gets no cells."""
        table = pd.DataFrame({"check": self.checks, **self.keys}, self.ids, dtype="string")
        return table.reindex(ids).fillna("").reset_index(drop=True).assign(id=ids)


def as_it_was(source: Catalog, columns: list[str], checks: Collection[str]) -> Catalog:
    """The source under the `columns` that it once had, as far as known `checks` bear that out."""
    if not columns or set(columns) == set(source.columns):
        return source
    best, most = source, 0
    for names in islice(_renamings(columns, source.columns), _MOST_RENAMINGS):
        earlier = source.in_columns(names)
        found = len(set(earlier.checksums(range(len(source.ids)))).intersection(checks))
        if found > most:
            best, most = earlier, found
        if 2 * most > len(checks):
            return best
    # Without a majority, the table as it stands may still fit better.
    found = len(set(source.checksums(range(len(source.ids)))).intersection(checks))
    return best if most > found else source


def _renamings(then: list[str], now: list[str]) -> Iterator[dict[str, str]]:
    """Each way to give every old name a present column. Those that keep the order come first."""
    missing, new = [n for n in then if n not in now], [n for n in now if n not in then]
    for chosen in chain(combinations(new, len(missing)), permutations(new, len(missing))):
        renamed = dict(zip(missing, chosen, strict=True))
        yield {name: renamed.get(name, name) for name in then}
    if len(now) >= len(then):  # A column may have taken another's name.
        yield dict(zip(then, now, strict=False))


def row_keys(source: Catalog) -> pd.Index:
    """Each row's checksum. Copies of a row are told apart by their order."""
    checks = pd.Series(source.checksums(range(len(source.ids))), dtype=object)
    copies = checks.groupby(checks).cumcount()
    return pd.Index(checks.where(copies == 0, checks + " " + copies.astype(str)))
