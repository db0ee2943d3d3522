"""A folder of documents."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd

from ssl_graph.embedding.choice import Backbone, Pretrained
from ssl_graph.errors import Unreadable
from ssl_graph.inputs.folders import Files, files_in
from ssl_graph.inputs.source import RECIPES, Encoder
from ssl_graph.inputs.text.encoder import Text, tidy_text, without_html
from ssl_graph.inputs.text.tokens import Tokens
from ssl_graph.reading import documents
from ssl_graph.reading.options import Reading

_SHOWN_CHARACTERS = 1000
_ABOUT_THE_DATA = re.compile("(?i:readme)|LICEN[CS]E|COPYING|CITATION")


class Documents(Files):
    noun = "documents"
    suffixes = documents.SUFFIXES
    recipe = RECIPES["embedded"]

    @classmethod
    def reads(cls, path: Path) -> float:
        """A single .txt file is a table. In a folder, such files count for less than others do.

        Beside images or sounds, they are usually captions or boxes.
        """
        files = files_in(path, cls.takes) if path.is_dir() else [path] * bool(super().reads(path))
        plain = sum(file.suffix.lower() == ".txt" for file in files)
        return len(files) - plain + (plain / 4 if path.is_dir() else 0)

    @classmethod
    def takes(cls, file: Path) -> bool:
        return super().takes(file) and not _ABOUT_THE_DATA.fullmatch(file.stem)

    @classmethod
    def why_not(cls, file: Path, reading: Reading) -> str:
        if _ABOUT_THE_DATA.fullmatch(file.stem):
            return "a note about the data"
        if file.suffix.lower() != ".txt" and not reading.does("documents"):
            return "no text file"
        return super().why_not(file, reading)

    def contents(self, rows: Sequence[int]) -> Iterator[bytes]:
        """A file beyond the limit is known by its name, so that it is never read."""
        for row in rows:
            file = self.files[row]
            is_huge = file.is_file() and file.stat().st_size > documents.MAX_BYTES
            yield from [self.ids[row].encode()] if is_huge else super().contents([row])

    def fit_encoder(self, image_size: int, pretrained: Pretrained | None) -> Encoder:
        return Text.fit(self, [], pretrained)

    def encoder_for(self, backbone: Backbone) -> Encoder:
        return Tokens.fit(self, [], backbone)

    def as_texts(self, columns: list[str]) -> tuple[list[str], dict[int, str]]:
        return self._decoded

    def preview(self, row: int) -> str:
        return without_html(self._decoded[0][row])

    def cells(self, rows: Sequence[int]) -> pd.DataFrame:
        return pd.DataFrame({"text": [self.preview(row)[:_SHOWN_CHARACTERS] for row in rows]})

    @cached_property
    def _decoded(self) -> tuple[list[str], dict[int, str]]:
        texts, unreadable = [""] * len(self.files), {}
        documents.require_readers(self.files)
        for row, (name, file) in enumerate(zip(self.ids, self.files, strict=True)):
            try:
                texts[row] = tidy_text(documents.text_of(file, name, self.reading.encoding))
            except Unreadable as error:
                unreadable[row] = str(error)
            if not texts[row]:
                unreadable.setdefault(row, "it is empty")
        return texts, unreadable
