"""A folder of text files, and the encoder of all text: its meaning beside its wording."""

import logging
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import Part
from ssl_graph.errors import InputError
from ssl_graph.inputs.decoding import decode
from ssl_graph.inputs.folders import Files
from ssl_graph.inputs.pretrained.choice import Backbone, Pretrained
from ssl_graph.inputs.pretrained.hub import Weights
from ssl_graph.inputs.reading import Reading
from ssl_graph.inputs.sentences import Sentences
from ssl_graph.inputs.source import RECIPES, Encoded, Encoder, Exportable, Source
from ssl_graph.inputs.wording import Wording

SHOWN = 1000  # characters
_WORDING_WEIGHT = 0.5  # Beside the meaning, for the learners that take a row as a whole.
_ABOUT_THE_DATA = re.compile("(?i:readme)|LICEN[CS]E|COPYING|CITATION")

log = logging.getLogger(__name__)


class Documents(Files):
    noun = "text files"
    suffixes = (".txt",)
    recipe = RECIPES["embedded"]

    @classmethod
    def reads(cls, path: Path) -> float:
        """One file is a table. Beside images or sounds, such files are their captions or boxes."""
        return super().reads(path) / 4 if path.is_dir() else 0

    @classmethod
    def takes(cls, file: Path) -> bool:
        return super().takes(file) and not _ABOUT_THE_DATA.fullmatch(file.stem)

    def fit_encoder(self, image_size: int, pretrained: Pretrained | None) -> Encoder:
        return Text.fit(self, [], pretrained)

    def encoder_for(self, backbone: Backbone) -> Encoder:
        from ssl_graph.inputs.tokens import Tokens

        return Tokens.fit([], backbone)

    def as_texts(self, columns: list[str]) -> tuple[list[str], dict[int, str]]:
        return self._decoded

    def preview(self, row: int) -> str:
        return self._decoded[0][row]

    def cells(self, rows: Sequence[int]) -> pd.DataFrame:
        return pd.DataFrame({"text": [self.preview(row)[:SHOWN] for row in rows]})

    @cached_property
    def _decoded(self) -> tuple[list[str], dict[int, str]]:
        texts, unreadable = [""] * len(self.files), {}
        for row, (name, file) in enumerate(zip(self.ids, self.files, strict=True)):
            try:
                texts[row] = tidy_text(decode(file.read_bytes(), name, self.reading.encoding))
            except (OSError, InputError) as error:
                unreadable[row] = getattr(error, "strerror", None) or str(error)
            if not texts[row]:
                unreadable.setdefault(row, "it is empty")
        return texts, unreadable


def texts_in(value: Any, reading: Reading, columns: list[str]) -> Source | None:
    """Strings are texts, unless all name .txt files. A model of documents takes such a file."""
    from ssl_graph.inputs.tables import TableRows

    if isinstance(value, Path):
        if " " in value.name and not os.path.lexists(value) and not value.suffix[1:].isalnum():
            raise InputError(f"there is no file {str(value)[:60]!r}. Pass a text in a list")
        is_document = not columns and value.is_file() and Documents.takes(value)
        return Documents.read(value, reading, ()) if is_document else None
    if isinstance(value, pd.DataFrame) or np.ndim(value) != 1 or not len(value):
        return None
    names_files = all(str(v).lower().endswith(".txt") and os.path.lexists(v) for v in value)
    if names_files or isinstance(next(iter(value)), Path):
        return Documents.of(list(map(Path, value)))
    return TableRows.of(pd.DataFrame({"text": list(value)}))


def tidy_text(text: str) -> str:
    """The same, however its lines end and its accents are composed."""
    return unicodedata.normalize("NFC", " ".join(text.replace("\ufeff", "").split()))


@dataclass(frozen=True, eq=False)
class Text(Encoder):
    name = "text"

    columns: list[str]  # Joined into one text. Files have none.
    sentences: Sentences | None
    wording: Wording

    @classmethod
    def fit(cls, source: Source, columns: list[str], pretrained: Pretrained | None) -> Self:
        texts, unreadable = source.as_texts(columns)
        training = zip(texts, source.splits, strict=True)
        if not (texts := [text for text, split in training if text and split == "train"]):
            raise InputError(f"{source.path} has no text. {next(iter(unreadable.values()), '')}")
        sentences = Sentences.fit(texts, pretrained) if pretrained else None
        log.info(f"Text     as n-grams{f', and by {sentences.model}' if sentences else ''}")
        return cls(columns, sentences, Wording.fit(texts))

    def __call__(self, source: Source) -> Encoded:
        texts, unreadable = source.as_texts(self.columns)
        if not (texts := [text for row, text in enumerate(texts) if row not in unreadable]):
            raise InputError(f"no file could be read. The first: {unreadable[0]}")
        if empty := texts.count(""):
            log.warning(f"Warning: {empty:,} row(s) have no text")
        x = self.wording(texts)
        if self.sentences:
            x = np.hstack([self.sentences.embed(texts).x, np.float32(_WORDING_WEIGHT) * x])
        return Encoded(x, unreadable)

    @property
    def parts(self) -> list[Part]:
        start = sum(self.sentences.widths) if self.sentences else 0
        wording = Part("wording", "wording", [(start, start + self.wording.directions.shape[1])])
        return [Part("meaning", "embedding", [(0, start)]), wording] if start else [wording]

    @property
    def column_names(self) -> list[str]:
        return self.columns

    @property
    def weights(self) -> Weights | None:
        return self.sentences.weights if self.sentences else None

    def with_pretrained(self, folder: str) -> Self:
        return replace(self, sentences=self.sentences and self.sentences.with_pretrained(folder))

    def own_source(self, value: Any, reading: Reading) -> Source | None:
        return texts_in(value, reading, self.columns)

    def exportable(self) -> Exportable:
        if self.sentences is None:
            raise InputError("n-grams cannot be exported to ONNX: write a .zip file instead")
        return self.sentences.exportable()._replace(width=sum(self.sentences.widths))

    @classmethod
    def restore(cls, values: dict[str, Any]) -> Self:
        sentences = values["sentences"] and Sentences(**values["sentences"])
        return cls(values["columns"], sentences, Wording(**values["wording"]))
