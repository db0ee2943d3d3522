"""A folder of text files."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd

from ssl_graph.embedding.choice import Backbone, Pretrained
from ssl_graph.errors import InputError
from ssl_graph.inputs.folders import Files
from ssl_graph.inputs.source import RECIPES, Encoder
from ssl_graph.inputs.text.encoder import Text, tidy_text, without_html
from ssl_graph.inputs.text.tokens import Tokens
from ssl_graph.reading.decoding import decode

_SHOWN_CHARACTERS = 1000
_ABOUT_THE_DATA = re.compile("(?i:readme)|LICEN[CS]E|COPYING|CITATION")


class Documents(Files):
    noun = "text files"
    suffixes = (".txt",)
    recipe = RECIPES["embedded"]

    @classmethod
    def reads(cls, path: Path) -> float:
        """A single .txt file is a table. In a folder, such files count for less than others do.

        Beside images or sounds, they are usually captions or boxes.
        """
        return super().reads(path) / 4 if path.is_dir() else 0

    @classmethod
    def takes(cls, file: Path) -> bool:
        return super().takes(file) and not _ABOUT_THE_DATA.fullmatch(file.stem)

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
        for row, (name, file) in enumerate(zip(self.ids, self.files, strict=True)):
            try:
                texts[row] = tidy_text(decode(file.read_bytes(), name, self.reading.encoding))
            except OSError as error:
                unreadable[row] = error.strerror or str(error)
            except InputError as error:
                unreadable[row] = str(error)
            if not texts[row]:
                unreadable.setdefault(row, "it is empty")
        return texts, unreadable
