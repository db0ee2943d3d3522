"""The encoder of a table: its columns' features, followed by those of its text and files."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ssl_graph.data.dataset import Part
from ssl_graph.embedding.hub import Weights
from ssl_graph.errors import InputError
from ssl_graph.inputs.embedded import Embedding, restore_embedding
from ssl_graph.inputs.identifiers import REPLACEMENTS
from ssl_graph.inputs.source import Encoded, Encoder, Exportable, Opinions, Source, Tabular
from ssl_graph.inputs.tables.columns import Column, features_of
from ssl_graph.inputs.tables.values import ValueReader
from ssl_graph.inputs.tables.withholding import (
    withheld_places,
    without_rare_number,
    without_rare_values,
)
from ssl_graph.inputs.text.encoder import Text
from ssl_graph.reading.tables.names import listing


@dataclass(frozen=True)
class Columns(Encoder):
    name = "table"

    columns: list[Column]
    # If the file had no header: the numbers that named its columns, without the target's.
    unnamed: list[str] = field(default_factory=list)
    text: Text | None = None  # Its features follow those of the columns.
    text_weight: float = 1.0  # It multiplies the files' vectors too.
    files: Embedding | None = None  # For the images or clips that a column names. Theirs are last.
    description: dict[str, Any] = field(default_factory=dict)  # Of the table that it was fitted on.
    is_anonymous: bool = True  # The columns hold no identifier and no rare category.

    def __call__(self, source: Source) -> Encoded:
        ((_, encoded),) = self.each([source])
        return encoded

    def each(self, chunks: Iterable[Source]) -> Iterator[tuple[Source, Encoded]]:
        """Pass over the chunks twice: to settle the file's formats, and then to encode them."""
        # The chunks of an array can be read only once. They need no first pass, as they are typed.
        can_be_read_twice = iter(chunks) is not chunks
        reader = ValueReader(self.columns, map(self._table, chunks if can_be_read_twice else []))
        for chunk in chunks:
            yield chunk, self._encoded(self._table(chunk), reader)
        reader.report()

    def _table(self, source: Source) -> Tabular:
        names = self.column_names
        rows = source.as_table(names)
        if rows is None:
            raise InputError(f"this model takes a table with the columns {listing(names, 50)}")
        if self.unnamed and rows.reading.header == "none":
            return self._numbered_as_in_training(rows)
        return rows

    def _numbered_as_in_training(self, rows: Tabular) -> Tabular:
        """In a file without a header that lacks the target, later columns have other numbers."""
        count, wanted = len(rows.table.columns), len(self.unnamed)
        if count not in (wanted, wanted + 1):
            raise InputError(f"this model takes {wanted} columns beside the target, not {count}")
        if count == wanted and list(rows.table.columns) != self.unnamed:
            return replace(rows, table=rows.table.set_axis(self.unnamed, axis=1))
        return rows

    def _encoded(self, rows: Tabular, reader: ValueReader) -> Encoded:
        parts, unreadable = [], dict[int, str]()
        weight = np.float32(self.text_weight)
        if self.columns:
            parts.append(features_of(self.columns, reader(rows), len(rows.ids)))
        if self.text:
            parts.append(weight * self.text(rows).x)
        if self.files:
            vectors, unreadable, _ = self.files(rows)
            parts = [np.delete(part, list(unreadable), axis=0) for part in parts]
            parts.append(weight * vectors)
        return Encoded(np.hstack(parts) if len(parts) > 1 else parts[0], unreadable)

    @property
    def _width_of_columns(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def takes_phrases(self) -> bool:
        return self.text is not None

    def phrases(self, texts: list[str], with_layers: bool = False) -> tuple[np.ndarray, slice]:
        if self.text is None:
            return super().phrases(texts)
        x, start = self.text.phrases(texts, with_layers)[0], self._width_of_columns
        return np.float32(self.text_weight) * x, slice(start, start + x.shape[1])

    @property
    def parts(self) -> list[Part]:
        names = [column.name for column in self.columns for _ in range(column.width)]
        parts = [Part("columns", "columns", [(0, len(names))], names)] if names else []
        for encoder in filter(None, (self.text, self.files)):
            start = max((end for part in parts for _, end in part.spans), default=0)
            for part in encoder.parts:
                parts.append(part._replace(spans=[(a + start, b + start) for a, b in part.spans]))
        return parts

    @property
    def all_weights(self) -> dict[str, Weights]:
        encoder = self.files or self.text
        return encoder.all_weights if encoder else {}

    @property
    def is_postponed(self) -> bool:
        return self.text is not None and self.text.is_postponed

    def opinions(self, source: Source, options: list[str], most: int) -> Opinions | None:
        return self.text.opinions(source, options, most) if self.text else None

    def for_new_rows(self, are_read: Callable[[list[int]], bool]) -> Self:
        if self.text is None:
            return self
        start = self._width_of_columns
        text = self.text.for_new_rows(lambda features: are_read([start + f for f in features]))
        return replace(self, text=text)

    def with_pretrained(self, folder: str) -> Self:
        if self.files:
            return replace(self, files=self.files.with_pretrained(folder))
        return replace(self, text=self.text.with_pretrained(folder)) if self.text else self

    @property
    def reveals_values(self) -> bool:
        in_columns = any(column.is_rare or not self.is_anonymous for column in self.columns)
        return in_columns or (self.text is not None and self.text.reveals_values)

    @property
    def has_wording(self) -> bool:
        return self.text is not None and self.text.has_wording

    def anonymized(self, x: np.ndarray) -> Self:
        columns = self.columns
        if not self.is_anonymous:
            ends = np.cumsum([column.width for column in columns], dtype=int)
            columns = list(map(without_rare_values, columns, np.split(x, ends, axis=1)))
        columns = list(map(without_rare_number, columns))
        text = self.text.anonymized(x) if self.text else None
        return replace(self, columns=columns, text=text, is_anonymous=True)

    def without_wording(self) -> Self:
        return replace(self, text=self.text.without_wording()) if self.text else self

    @property
    def blank_features(self) -> list[int]:
        blank, start = [], 0
        for column in self.columns:
            blank += [start + place for place in withheld_places(column)]
            start += column.width
        in_text = self.text.blank_features if self.text else []
        return blank + [start + place for place in in_text]

    def exportable(self) -> Exportable:
        from ssl_graph.inputs.tables.exported import ColumnsModule, WithText

        if self.files:
            raise InputError("a model of columns and files has no ONNX form: write a .zip file")
        about: dict[str, Any] = {"columns": list(map(_for_metadata, self.columns))}
        if any(column.by_kind for column in self.columns):
            about["replacements"] = REPLACEMENTS
        module, example = None, {}
        if self.columns:
            module = ColumnsModule(self.columns)
            example = {"x": np.zeros((2, len(self.columns)), np.float32)}
        if self.text is None:
            return Exportable(module, example, about)
        text = self.text.exportable()
        return Exportable(
            WithText(module, text.module, self.text_weight),
            example | text.example,
            about | text.about,
            text.free_axes,
            text.derived,
        )

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys([*(column.name for column in self.columns), *self.text_columns]))

    @property
    def number_columns(self) -> list[str]:
        return [column.name for column in self.columns if not (column.categories or column.choice)]

    def warm_up(self) -> None:
        for encoder in filter(None, (self.text, self.files)):
            encoder.warm_up()

    @property
    def text_columns(self) -> list[str]:
        return self.text.columns if self.text else []

    def stored(self) -> dict[str, Any]:
        stored = super().stored()
        stored["values"]["files"] = self.files.stored() if self.files else None
        return stored

    @classmethod
    def restore(cls, values: dict[str, Any]) -> Self:
        values = values | {"columns": [Column(**column) for column in values["columns"]]}
        if values.get("text"):
            values["text"] = Text.restore(values["text"])
        if values.get("files"):
            values["files"] = restore_embedding(**values["files"])
        return cls(**values)


def _for_metadata(column: Column) -> dict[str, Any]:
    """Return what the user of an ONNX file must know to prepare this column."""
    about: dict[str, Any] = {"name": column.name, "categories": column.categories}
    if column.part is not None:
        about["part"] = column.part
    if column.choice:
        about |= {"choice": column.choice, "separator": column.separator}
    if column.by_kind:
        about["by_kind"] = True
    return about
