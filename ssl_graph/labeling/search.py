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

_COLUMNS, _BLOCK = 50, 20_000


class Search:
    """Each method picks from `rows`, and gives the best first."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._source = corpus, corpus.source

    def by_words(self, rows: np.ndarray, query: str) -> np.ndarray:
        """Those that have this name, then those that hold every word, in any order."""
        query, holding = query.casefold().strip(), rows
        for word in query.split():
            has_word = self._texts.iloc[holding].str.contains(word, regex=False)
            holding = holding[has_word.to_numpy(bool)]
        number = re.fullmatch(r"(?:row|#)\s*#?(\d+)", query.replace(",", ""))
        is_named = self._names.isin([query, number[1] if number else query]).any(axis=1).to_numpy()
        return np.r_[rows[is_named[rows]], holding[~is_named[holding]]]

    def like_row(self, rows: np.ndarray, row: int, fit: Fit) -> np.ndarray:
        x = fit.predicted.features if fit.predicted else self._corpus.x
        own = np.asarray(x[np.array([row])], np.float32).ravel()
        blocks = (np.asarray(x[b], np.float32).reshape(len(b), len(own)) for b in _blocks(rows))
        distances = np.concatenate([((block - own) ** 2).sum(axis=1) for block in blocks])
        return rows[np.argsort(distances, kind="stable")]

    def like_phrase(self, rows: np.ndarray, phrase: str) -> np.ndarray:
        if not self._corpus.encoder.takes_phrases:
            raise InputError("These rows cannot be compared with a phrase")
        with caching_in(None):
            vectors, columns = self._corpus.encoder.phrases([phrase])
        blocks = (self._corpus.x[block, columns] for block in _blocks(rows))
        return rows[np.argsort(-np.concatenate([x @ vectors[0] for x in blocks]), kind="stable")]

    @cached_property
    def _names(self) -> pd.DataFrame:
        """Each row's id, its file's name, and the user's own key."""
        source, ids = self._source, self._source.ids
        names = [ids, [name.rpartition("/")[2] for name in ids]] if source.has_folders else [ids]
        if (key := source.key_column(source.reading.id_column)) is not None:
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
