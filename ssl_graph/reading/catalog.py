"""The rows of a user's data, as far as a label file can name them."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from ssl_graph.reading.options import Reading

FRAME = Path("<DataFrame>")  # In place of a path.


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
        """Each row's content, the same wherever the row has moved."""

    def read_as(self, reading: Reading) -> Self:
        """With keys changed that do not decide how its files are read. What is parsed is kept."""
        twin = copy(self)
        vars(twin)["reading"] = reading
        return twin

    def with_given(self, labels: Sequence[str]) -> Self:
        twin = copy(self)
        vars(twin)["given"] = labels
        return twin

    def other_contents(self, rows: Sequence[int], variant: int) -> Iterable[bytes]:
        """As an earlier release or other options may have had them for a checksum."""
        return self.contents(rows)

    def checksums(self, rows: Sequence[int], variant: int = 0) -> list[str]:
        contents = self.other_contents(rows, variant) if variant else self.contents(rows)
        # The letter keeps a spreadsheet from reading it as a number.
        return [f"r{hashlib.sha256(content).hexdigest()[:12]}" for content in contents]

    def title(self, row: int) -> str:
        """What the page calls a row."""
        return f"Row {name}" if (name := self.ids[row]).isdigit() else name

    @property
    def keys(self) -> Sequence[Any]:
        """The ids as Python values."""
        return self.ids

    @property
    def columns(self) -> list[str]:
        """Those of a table that make a row's content."""
        return []

    def in_columns(self, names: Mapping[str, str]) -> Self:
        """With only these columns. Each key of `names` is the new name of its value."""
        return self

    @property
    def key_candidates(self) -> list[str]:
        """The columns of `cells` that a label file's ids could come from."""
        return []

    def key_column(self, stated: str | None) -> str | None:
        """The column of `cells` by which the user knows the rows."""
        return None

    def cells(self, rows: Sequence[int]) -> pd.DataFrame:
        """The rows' preview in a table of questions."""
        return pd.DataFrame(index=range(len(rows)))
