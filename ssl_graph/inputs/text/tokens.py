"""Texts as a pretrained model's tokens, for training that model."""

import logging
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ssl_graph.embedding.choice import Backbone
from ssl_graph.embedding.hub import Weights, find_weights
from ssl_graph.errors import refusing
from ssl_graph.inputs.embedded import stored_weights
from ssl_graph.inputs.identifiers import REPLACEMENTS
from ssl_graph.inputs.source import Encoded, Encoder, Exportable, Source
from ssl_graph.inputs.text.encoder import texts_of
from ssl_graph.inputs.text.sentences import DEFAULT_MODEL, own_prefix

_TEXTS_AT_ONCE = 4096

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tokens(Encoder):
    """A row holds each token's id plus 1, and 0 where there is none."""

    name = "tokens"
    takes_text = True
    suffix = ".txt"

    columns: list[str]
    model: str
    revision: str | None
    prefix: str
    length: int
    strips_html: bool = True
    is_anonymous: bool = True

    @classmethod
    def fit(cls, source: Source, columns: list[str], backbone: Backbone) -> Self:
        weights = find_weights(backbone.model or DEFAULT_MODEL, "add model.backbone=FOLDER")
        return cls(
            columns,
            weights.name,
            weights.revision,
            own_prefix(weights),
            backbone.length,
            strips_html=source.reading.does("html"),
            is_anonymous=source.reading.anonymize,
        )

    def __call__(self, source: Source) -> Encoded:
        prepared = texts_of(source, self.columns, self.strips_html, self.is_anonymous)
        texts = [self.prefix + text for text in prepared.x]
        x, tokenizer = np.zeros((len(texts), self.length), np.int64), self._tokenizer()
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = texts[start : start + _TEXTS_AT_ONCE]
            chunk = tokenizer(batch, truncation=True, max_length=self.length)
            for row, ids in enumerate(chunk["input_ids"], start):
                x[row, : len(ids)] = np.add(ids, 1)
        if cut := np.count_nonzero(x[:, -1]):
            log.warning(f"Warning: {cut:,} text(s) are cut to model.length={self.length} tokens")
        return prepared._replace(x=x)

    @property
    def column_names(self) -> list[str]:
        return self.columns

    @property
    def weights(self) -> Weights:
        return stored_weights(self.model, self.revision)

    def with_pretrained(self, folder: str) -> Self:
        return replace(self, model=folder)

    def exportable(self) -> Exportable:
        from ssl_graph.embedding.text_network import ShiftedTokens, exported_tokenizer

        ones = np.ones((2, min(8, self.length)), np.int64)
        example = {"input_ids": ones, "attention_mask": np.tril(ones, 3)}
        tokenizer = self._tokenizer()
        pad = tokenizer.pad_token_id or 0
        about: dict[str, Any] = {"prefix": self.prefix}
        about |= exported_tokenizer(tokenizer.backend_tokenizer, self.length, pad)
        if self.is_anonymous:
            about["replacements"] = REPLACEMENTS
        return Exportable(ShiftedTokens(), example, about, dict.fromkeys(example, 1))

    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with refusing(f"cannot load the tokenizer of {self.model}", Exception):
            return AutoTokenizer.from_pretrained(self.weights.folder, trust_remote_code=False)
