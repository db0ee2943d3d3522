"""A table, from a file or a DataFrame, and the encoder of its columns."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.labels.classes import label_text
from ssl_graph.inputs.reading import Reading
from ssl_graph.inputs.source import FRAME, RECIPES, Encoded, Encoder, Exportable, Source
from ssl_graph.inputs.tabular.columns import Column, encode_columns
from ssl_graph.inputs.tabular.contents import as_typed, by_value
from ssl_graph.inputs.tabular.files import SUFFIXES, format_of, read_table, tidy
from ssl_graph.inputs.tabular.names import IDENTIFIER, INDEX_NAMES, find_column, listing
from ssl_graph.inputs.tabular.numbers import Readings, spellings
from ssl_graph.inputs.tabular.uses import counts_rows, describe_columns
from ssl_graph.inputs.vision.embeddings import Pretrained


@dataclass(frozen=True, eq=False)
class TableRows(Source):
    """A row's id is its number in a file, counted from 1, or its index in a DataFrame."""

    noun = "a table's rows"
    suffixes = SUFFIXES
    has_columns = True
    recipe = RECIPES["columns"]

    table: pd.DataFrame  # Without the target.
    index: pd.Index

    @classmethod
    def reads(cls, path: Path) -> int:
        return int(not path.is_dir() and format_of(path) in cls.suffixes)

    @classmethod
    def read(cls, path: Path, reading: Reading, columns: Collection[str]) -> Self:
        target = reading.target_column
        table = read_table(path, [target] if target else columns, reading)
        return cls._with_target(table, pd.RangeIndex(1, len(table) + 1), reading, path)

    @classmethod
    def of(cls, frame: pd.DataFrame, reading: Reading | None = None) -> Self:
        table = frame.reset_index(drop=True).rename(columns=str)
        if table.empty or not table.columns.is_unique:
            raise InputError("the table needs rows, and a different name for each column")
        if len(set(map(str, frame.index))) < len(frame):
            raise InputError("the index names the rows, and has repeats: call reset_index() first")
        return cls._with_target(tidy(table), frame.index, reading or Reading(), FRAME)

    @classmethod
    def _with_target(
        cls, table: pd.DataFrame, index: pd.Index, reading: Reading, path: Path
    ) -> Self:
        """A target that the table lacks may be a label file's."""
        ids, labels = list(map(str, index)), [""] * len(table)
        target = find_column(table, filter(None, [reading.target_column]))
        if target is not None:
            labels = label_text(table.pop(target))
        splits = ["train"] * len(ids)
        return cls(path, ids, labels, splits, table, index, reading=reading, target=target)

    @cached_property
    def readings(self) -> Readings:
        return Readings(self.table)

    @cached_property
    def keys(self) -> list[Any]:
        return self.index.tolist()

    @cached_property
    def identifiers(self) -> list[str]:
        """The columns that tell all rows apart, and are named so or count them. Named ones lead."""
        named = [name for name in self.table.columns if IDENTIFIER.search(name)]
        counting = [
            name
            for name, values in self.readings.numbers.items()
            if not (values[:10] % 1).any() and counts_rows(pd.unique(values), len(values))
        ]
        found = sorted(dict.fromkeys(named + counting), key=lambda name: name in INDEX_NAMES)
        return [name for name in found if self.table[name].astype("string").is_unique]

    @cached_property
    def key_candidates(self) -> list[str]:
        """Also columns of text or whole numbers in which nearly all rows differ."""
        numbers = self.readings.numbers
        whole = (name for name, values in numbers.items() if not np.nan_to_num(values % 1).any())
        distinct = (
            n for n in whole if self.table[n].astype("string").nunique() >= 0.9 * len(self.ids)
        )
        return list(dict.fromkeys([*self.identifiers, *distinct]))

    def key_column(self, stated: str | None) -> str | None:
        if stated is not None and (column := find_column(self.table, [stated])) is not None:
            return column
        return next(iter(self.identifiers), self._name_column)

    @cached_property
    def _name_column(self) -> str | None:
        """The first of short text that tells all rows apart."""
        for name, values in self.readings.numbers.items():
            if np.isnan(values).all() and (cells := self.table[name]).dtype == "string":
                lengths = cells.str.len()
                if lengths.min() > 0 and lengths.max() <= 80 and cells.is_unique:
                    return name
        return None

    def fit_encoder(self, image_size: int, pretrained: Pretrained | None) -> Encoder:
        refuse_pretrained(pretrained)
        reading = self.reading
        key = find_column(self.table, filter(None, [reading.id_column]))
        columns = describe_columns(self.table, self.readings.numbers, reading, key)
        return Columns(columns, list(self.table.columns) if reading.header == "none" else [])

    def contents(self, rows: Sequence[int]) -> Iterator[bytes]:
        return by_value(self.table, self.readings.numbers, rows, self.reading.day_first)

    def other_contents(self, rows: Sequence[int], variant: int) -> Iterator[bytes]:
        if variant == 1:
            return as_typed(self.table, self.readings.numbers, rows)
        return by_value(self.table, self.readings.numbers, rows, not self.reading.day_first)

    def cells(self, rows: Sequence[int]) -> pd.DataFrame:
        if not len(rows):  # Only the names are wanted, and thousands of columns take time.
            return pd.DataFrame(np.empty((0, self.table.shape[1])), columns=self.table.columns)
        if isinstance(rows, range) and rows == range(len(self.ids)):
            return self.table
        return self.table.take(np.asarray(rows)).reset_index(drop=True)

    def as_array(self) -> np.ndarray:
        numbers = self.readings.numbers
        for name, values in numbers.items():
            gaps = np.isnan(values)
            words = spellings(self.table[name][gaps], values[gaps]) != "" if gaps.any() else gaps
            if words.sum() > len(gaps) / 2:
                raise InputError(f"this model takes numbers, and column {name!r} holds text")
        return np.array(list(numbers.values())).T

    def as_table(self, names: list[str]) -> Self:
        return self


@dataclass(frozen=True)
class Columns(Encoder):
    name = "table"

    columns: list[Column]
    unnamed: list[str] = field(default_factory=list)  # All but the target, if there was no header.

    def __call__(self, source: Source) -> Encoded:
        names = self.column_names
        if (rows := source.as_table(names)) is None:
            raise InputError(f"this model takes a table with the columns {listing(names, 50)}")
        if self.unnamed and rows.reading.header == "none":
            rows = self._in_place(rows)
        x = encode_columns(rows.table, rows.readings, self.columns, rows.reading.day_first)
        return Encoded(x, {})

    def _in_place(self, rows: TableRows) -> TableRows:
        """Without the target, the columns after it have other numbers."""
        count, wanted = len(rows.table.columns), len(self.unnamed)
        if count not in (wanted, wanted + 1):
            raise InputError(f"this model takes {wanted} columns beside the target, not {count}")
        moved = count == wanted and list(rows.table.columns) != self.unnamed
        return replace(rows, table=rows.table.set_axis(self.unnamed, axis=1)) if moved else rows

    def exportable(self) -> Exportable:
        from ssl_graph.inputs.tabular.exported import ColumnsModule

        about = [
            {"name": c.name, "categories": c.categories}
            | ({} if c.part is None else {"part": c.part})
            for c in self.columns
        ]
        example = np.zeros((2, len(about)), np.float32)
        return Exportable(ColumnsModule(self.columns), example, {"columns": about})

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys(column.name for column in self.columns))

    @classmethod
    def restore(cls, values: dict[str, Any]) -> Self:
        return cls([Column(**column) for column in values["columns"]], values.get("unnamed", []))


def refuse_pretrained(pretrained: Pretrained | None) -> None:
    if pretrained:
        raise InputError("features=pretrained embeds images, and these are rows of a table")
