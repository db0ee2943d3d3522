"""A kind of input in one file: each `.dna` file holds a sequence of the letters ACGT."""

from dataclasses import dataclass

import numpy as np

from ssl_graph.inputs.folders import Files
from ssl_graph.inputs.source import RECIPES, Encoded, Encoder


class Sequences(Files):
    noun = "sequences"
    suffixes = (".dna",)
    recipe = RECIPES["columns"]

    def fit_encoder(self, image_size, pretrained):
        return LetterShares("ACGT")


@dataclass(frozen=True)
class LetterShares(Encoder):
    name = "letter_shares"

    letters: str

    def __call__(self, source):
        texts = [content.decode() for content in source.contents(range(len(source.ids)))]
        shares = [[text.count(letter) / len(text) for letter in self.letters] for text in texts]
        return Encoded(np.array(shares, np.float32), unreadable={})
