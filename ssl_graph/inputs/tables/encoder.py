"""The encoder of a table: its columns' features, followed by those of its text and files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ssl_graph.data.dataset import Part
from ssl_graph.embedding.hub import Weights
from ssl_graph.errors import InputError
from ssl_graph.inputs.embedded import Embedding
from ssl_graph.inputs.identifiers import REPLACEMENTS
from ssl_graph.inputs.source import Encoded, Encoder, Exportable, Source, Tabular
from ssl_graph.inputs.tables.columns import Column, features_of
from ssl_graph.inputs.tables.values import ValueReader
from ssl_graph.inputs.tables.withholding import examined, withheld_places, without_rare_number
from ssl_graph.inputs.text.encoder import Text
from ssl_graph.reading.tables.names import listing


@dataclass(frozen=True)
class Columns(Encoder):
    name = "table"

    columns: list[Column]
    unnamed: list[str] = field(default_factory=list)  # All but the target, if there was no header.
    text: Text | None = None  # Its features follow those of the columns.
    text_weight: float = 1.0  # Of the files' vectors too.
    files: Embedding | None = None  # For the images or clips that a column names. Theirs are last.
    description: dict[str, Any] = field(default_factory=dict)  # Of the table that it was fitted on.
    is_anonymous: bool = False

    def __call__(self, source: Source) -> Encoded:
        ((_, encoded),) = self.each([source])
        return encoded

    def each(self, chunks: Iterable[Source]) -> Iterator[tuple[Source, Encoded]]:
        """A first pass settles the file's formats. Arrays, which come only once, have none."""
        is_once = iter(chunks) is chunks
        tables = [] if is_once else chunks
        reader = ValueReader(self.columns, map(self._table, tables))
        pairs = ((chunk, self._table(chunk)) for chunk in chunks)
        yield from ((chunk, self._encoded(rows, reader)) for chunk, rows in pairs)
        reader.report()

    def _table(self, source: Source) -> Tabular:
        if (rows := source.as_table(names := self.column_names)) is None:
            raise InputError(f"this model takes a table with the columns {listing(names, 50)}")
        return self._in_place(rows) if self.unnamed and rows.reading.header == "none" else rows

    def _encoded(self, rows: Tabular, reader: ValueReader) -> Encoded:
        parts = [features_of(self.columns, reader(rows), len(rows.ids))] if self.columns else []
        weight, unreadable = np.float32(self.text_weight), dict[int, str]()
        if self.text:
            parts.append(weight * self.text(rows).x)
        if self.files:
            x, unreadable, _ = self.files(rows)
            parts = [*(np.delete(part, list(unreadable), axis=0) for part in parts), weight * x]
        return Encoded(np.hstack(parts) if len(parts) > 1 else parts[0], unreadable)

    @property
    def takes_phrases(self) -> bool:
        return self.text is not None

    def phrases(self, texts: list[str]) -> tuple[np.ndarray, slice]:
        if self.text is None:
            return super().phrases(texts)
        x, start = self.text.phrases(texts)[0], sum(column.width for column in self.columns)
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
    def weights(self) -> Weights | None:
        return encoder.weights if (encoder := self.files or self.text) else None

    def with_pretrained(self, folder: str) -> Self:
        if self.files:
            return replace(self, files=self.files.with_pretrained(folder))
        return replace(self, text=self.text and self.text.with_pretrained(folder))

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
            columns = list(map(examined, columns, np.split(x, ends, axis=1)))
        columns = list(map(without_rare_number, columns))
        text = self.text and self.text.anonymized(x)
        return replace(self, columns=columns, text=text, is_anonymous=True)

    def without_wording(self) -> Self:
        return replace(self, text=self.text and self.text.without_wording())

    @property
    def blank_features(self) -> list[int]:
        blank, start = [], 0
        for column in self.columns:
            blank += [start + place for place in withheld_places(column)]
            start += column.width
        in_text = self.text.blank_features if self.text else []
        return blank + [start + place for place in in_text]

    def _in_place(self, rows: Tabular) -> Tabular:
        """Without the target, the columns after it have other numbers."""
        count, wanted = len(rows.table.columns), len(self.unnamed)
        if count not in (wanted, wanted + 1):
            raise InputError(f"this model takes {wanted} columns beside the target, not {count}")
        moved = count == wanted and list(rows.table.columns) != self.unnamed
        return replace(rows, table=rows.table.set_axis(self.unnamed, axis=1)) if moved else rows

    def exportable(self) -> Exportable:
        from ssl_graph.inputs.tables.exported import ColumnsModule, WithText

        if self.files:
            raise InputError("a model of columns and files has no ONNX form: write a .zip file")
        about = [
            {"name": c.name, "categories": c.categories}
            | ({} if c.part is None else {"part": c.part})
            | ({"by_kind": True} if c.by_kind else {})
            for c in self.columns
        ]
        example = {"x": np.zeros((2, len(about)), np.float32)} if about else {}
        module = ColumnsModule(self.columns) if about else None
        notes: dict[str, Any] = {"columns": about}
        if any(column.by_kind for column in self.columns):
            notes["replacements"] = REPLACEMENTS
        if self.text is None:
            return Exportable(module, example, notes)
        text = self.text.exportable()
        return Exportable(
            WithText(module, text.module, self.text_weight),
            example | text.example,
            notes | text.about,
            text.free_axes,
            text.derived,
        )

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys([*(column.name for column in self.columns), *self.text_columns]))

    @property
    def number_columns(self) -> list[str]:
        return [column.name for column in self.columns if not column.categories]

    def warm_up(self) -> None:
        for encoder in filter(None, (self.text, self.files)):
            encoder.warm_up()

    @property
    def text_columns(self) -> list[str]:
        return self.text.columns if self.text else []

    def stored(self) -> dict[str, Any]:
        stored = super().stored()
        stored["values"]["files"] = self.files and self.files.stored()
        return stored

    @classmethod
    def restore(cls, values: dict[str, Any]) -> Self:
        own: dict[str, Any] = {"columns": [Column(**column) for column in values["columns"]]}
        if values.get("text"):
            own["text"] = Text.restore(values["text"])
        if files := values.get("files"):
            kinds = {kind.name: kind for kind in Embedding.__subclasses__()}
            own["files"] = kinds[files["kind"]].restore(files["values"])
        return cls(**values | own)
