"""The rows of a user's data, as far as a label file can name them."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from ssl_graph.reading.options import Reading

FRAME = Path("<DataFrame>")  # In place of a path.


class ContentForm(IntEnum):
    """The ways in which a table's row may have been spelled for a checksum in a label file."""

    BY_VALUE = 0  # We write this one. Numbers, dates and vectors count by their value.
    AS_TYPED = 1  # Dates and vectors count by their spelling.
    OTHER_DATE_ORDER = 2  # As under the opposite `dataset.day_first`.
    UNQUOTED = 3  # A quote that opens a cell encloses it, and a tool's export is a plain table.


@dataclass(frozen=True, eq=False)
class Catalog(ABC):
    """Examples in input order, with what the data itself says about each."""

    noun: ClassVar[str]  # For messages, in the plural.
    suffixes: ClassVar[Collection[str]]
    has_columns: ClassVar[bool] = False  # Whether its labels are in a column that the user names.
    has_folders: ClassVar[bool] = False  # Whether its labels are the names of folders.

    path: Path
    ids: list[str]
    labels: list[str]  # As typed; "" for none.
    splits: list[str]  # "train", "val" or "test"
    reading: Reading = field(default_factory=Reading, kw_only=True)
    target: str | None = field(default=None, kw_only=True)  # The column that `labels` come from.
    # The classes that rows came with, from the data and from label files, if those are known.
    given: Sequence[str] = field(default=(), kw_only=True)
    # Each annotator's label, by row, where the data is a tool's export.
    opinions: Mapping[int, Mapping[str, str]] = field(default_factory=dict, kw_only=True)

    @abstractmethod
    def contents(self, rows: Sequence[int]) -> Iterable[bytes]:
        """Return each row's content, which stays the same wherever the row moves."""

    def read_as(self, reading: Reading) -> Self:
        """Return a copy with other options, which must not change how the files are parsed."""
        return self._copy_with(reading=reading)

    def with_given(self, labels: Sequence[str]) -> Self:
        return self._copy_with(given=labels)

    def _copy_with(self, **fields: Any) -> Self:
        """Unlike `dataclasses.replace`, this keeps what cached properties have worked out."""
        twin = copy(self)
        vars(twin).update(fields)
        return twin

    def other_contents(self, rows: Sequence[int], form: ContentForm) -> Iterable[bytes]:
        """Return the rows' content in another form than `BY_VALUE`. Only tables have several."""
        return self.contents(rows)

    def checksums(self, rows: Sequence[int], form: ContentForm = ContentForm.BY_VALUE) -> list[str]:
        is_usual = form == ContentForm.BY_VALUE
        contents = self.contents(rows) if is_usual else self.other_contents(rows, form)
        # The letter keeps a spreadsheet from reading it as a number.
        return [f"r{hashlib.sha256(content).hexdigest()[:12]}" for content in contents]

    def title(self, row: int) -> str:
        """Return what the page calls a row."""
        name = self.ids[row]
        return f"Row {name}" if name.isdigit() else name

    @property
    def keys(self) -> Sequence[Any]:
        """The ids as Python values."""
        return self.ids

    @property
    def columns(self) -> list[str]:
        """The columns of a table that make up a row's content."""
        return []

    @property
    def ignored_columns(self) -> set[str]:
        """Those that the user has left out of the model."""
        return set()

    def in_columns(self, names: Mapping[str, str]) -> Self:
        """Return a copy with only some columns. `names` maps their new names to the old ones."""
        return self

    @property
    def key_candidates(self) -> list[str]:
        """The columns of `cells` that a label file's ids could come from."""
        return []

    def key_column(self, stated: str | None) -> str | None:
        """Return the column of `cells` by which the user knows the rows."""
        return None

    def cells(self, rows: Sequence[int]) -> pd.DataFrame:
        """Return what a table of questions shows of these rows."""
        return pd.DataFrame(index=range(len(rows)))
