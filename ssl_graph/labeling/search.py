"""Finding rows: by their name or words, and by likeness to a row or to a phrase."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from ssl_graph.embedding.cache import caching_in
from ssl_graph.errors import InputError
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.labeling.fit import Fit
from ssl_graph.reading.labels.classes import label_text

_COLUMNS = 50  # Words are sought in a table's first columns only.
_BLOCK = 20_000  # rows that are compared at a time


class Search:
    """Each method picks from `rows`, and gives the best first."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._source = corpus, corpus.source

    def by_words(self, rows: np.ndarray, query: str) -> np.ndarray:
        """The rows that the query names, as "row 7" does, then those that hold all its words."""
        query, holding = query.casefold().strip(), rows
        for word in query.split():
            has_word = self._texts.iloc[holding].str.contains(word, regex=False)
            holding = holding[has_word.to_numpy(bool)]
        number = re.fullmatch(r"(?:row|#)\s*#?(\d+)", query.replace(",", ""))
        names = [query, number[1]] if number else [query]
        is_named = self._names.isin(names).any(axis=1).to_numpy()
        return np.r_[rows[is_named[rows]], holding[~is_named[holding]]]

    def like_row(self, rows: np.ndarray, row: int, fit: Fit) -> np.ndarray:
        x = fit.predicted.features if fit.predicted else self._corpus.x
        own = np.asarray(x[np.array([row])], np.float32).ravel()
        distances = []
        for block in _blocks(rows):
            others = np.asarray(x[block], np.float32).reshape(len(block), len(own))
            distances.append(((others - own) ** 2).sum(axis=1))
        return rows[np.argsort(np.concatenate(distances), kind="stable")]

    def like_phrase(self, rows: np.ndarray, phrase: str) -> np.ndarray:
        if not self._corpus.encoder.takes_phrases:
            raise InputError("These rows cannot be compared with a phrase")
        with caching_in(None):
            vectors, columns = self._corpus.encoder.phrases([phrase])
        similarities = [self._corpus.x[block, columns] @ vectors[0] for block in _blocks(rows)]
        return rows[np.argsort(-np.concatenate(similarities), kind="stable")]

    @cached_property
    def _names(self) -> pd.DataFrame:
        """Each row's id, its file's name, and the user's own key."""
        source, ids = self._source, self._source.ids
        names = [ids]
        if source.has_folders:
            names.append([path.rpartition("/")[2] for path in ids])
        key = source.key_column(source.reading.id_column)
        if key is not None:
            names.append(label_text(source.cells(range(len(ids)))[key]))
        return pd.concat([pd.Series(each, dtype="string").str.casefold() for each in names], axis=1)

    @cached_property
    def _texts(self) -> pd.Series:
        """Each row's id, with its cells or its text."""
        source = self._source
        rows, texts = range(len(source.ids)), pd.Series(source.ids, dtype="string")
        if source.has_columns:
            cells = source.cells(rows).iloc[:, :_COLUMNS]
            texts = texts.str.cat([cells[n].astype("string") for n in cells], sep=" ", na_rep="")
        elif isinstance(source.preview(0), str):
            texts += pd.Series([f" {source.preview(row)}" for row in rows], dtype="string")
        return texts.str.casefold()


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, 1 + len(rows) // _BLOCK)
