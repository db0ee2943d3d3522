"""A table, from a file or a DataFrame, and the encoder of its columns."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.labels.classes import label_text
from ssl_graph.inputs.source import RECIPES, Encoded, Encoder, Exportable, Source
from ssl_graph.inputs.tabular.columns import Column, describe_columns, encode_columns
from ssl_graph.inputs.tabular.files import SUFFIXES, find_column, fold, listing, read_table, tidy
from ssl_graph.inputs.tabular.numbers import Readings, spellings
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
    def read(cls, path: Path, target: str | None, columns: Collection[str]) -> Self:
        table = read_table(path, [target] if target else columns)
        return cls._with_target(table, pd.RangeIndex(1, len(table) + 1), target, path)

    @classmethod
    def of(cls, frame: pd.DataFrame, target: str | None = None) -> Self:
        table = frame.reset_index(drop=True).rename(columns=str)
        if table.empty or not table.columns.is_unique:
            raise InputError("the table needs rows, and a different name for each column")
        return cls._with_target(tidy(table), frame.index, target, Path("<DataFrame>"))

    @classmethod
    def _with_target(
        cls, table: pd.DataFrame, index: pd.Index, target: str | None, path: Path
    ) -> Self:
        ids, labels = list(map(str, index)), [""] * len(table)
        if len(set(ids)) < len(ids):
            raise InputError("the index names the rows, and has repeats: call reset_index() first")
        if target is not None:
            if (column := find_column(table, [target])) is None:
                raise InputError(f"{path} has no column {target!r}, only {listing(table, 50)}")
            labels = label_text(table.pop(column))
        return cls(path, ids, labels, ["train"] * len(ids), table, index)

    @cached_property
    def readings(self) -> Readings:
        return Readings(self.table)

    @cached_property
    def keys(self) -> list[Any]:
        return self.index.tolist()

    def fit_encoder(self, image_size: int, pretrained: Pretrained | None) -> Encoder:
        refuse_pretrained(pretrained)
        return Columns(describe_columns(self.table, self.readings.numbers))

    def contents(self, rows: Sequence[int]) -> Iterator[bytes]:
        # By value, so that saving the table in another way changes nothing.
        cells, numbers = self.table.iloc[list(rows)], self.readings.numbers.iloc[list(rows)]
        columns = [spellings(cells[name], numbers[name]) for name in sorted(cells, key=fold)]
        return ("|".join(row).encode() for row in zip(*columns, strict=True))

    def cells(self, rows: Sequence[int]) -> pd.DataFrame:
        return self.table.iloc[list(rows)].reset_index(drop=True)

    def as_array(self) -> np.ndarray:
        numbers = self.readings.numbers
        for name, cells in self.table.items():
            words = spellings(cells, numbers[name])[numbers[name].isna()] != ""
            if words.sum() > len(cells) / 2:
                raise InputError(f"this model takes numbers, and column {name!r} holds text")
        return numbers.to_numpy()

    def as_table(self, names: list[str]) -> Self:
        return self


@dataclass(frozen=True)
class Columns(Encoder):
    name = "table"

    columns: list[Column]

    def __call__(self, source: Source) -> Encoded:
        names = self.column_names
        if (rows := source.as_table(names)) is None:
            raise InputError(f"this model takes a table with the columns {listing(names, 50)}")
        return Encoded(encode_columns(rows.table, rows.readings, self.columns), {})

    def exportable(self) -> Exportable:
        from ssl_graph.inputs.tabular.exported import ColumnsModule

        about = [{"name": column.name, "categories": column.categories} for column in self.columns]
        example = np.zeros((2, len(about)), np.float32)
        return Exportable(ColumnsModule(self.columns), example, {"columns": about})

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @classmethod
    def restore(cls, values: dict[str, Any]) -> Self:
        return cls([Column(**column) for column in values["columns"]])


def refuse_pretrained(pretrained: Pretrained | None) -> None:
    if pretrained:
        raise InputError("features=pretrained embeds images, and these are rows of a table")
