"""The unsorted rows of a split class, from those like its first half to those like the other."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ssl_graph.embedding.cache import caching_in
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.labeling.fit import Fit
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.likeness import likeness


def rows_to_sort(fit: Fit) -> list[int]:
    splits = fit.labels.waiting()
    return [row for split in splits for row in by_half(split, fit.corpus, fit.labels).tolist()]


def by_half(split: str, corpus: Corpus, labels: Labels) -> np.ndarray:
    """The rows that have been sorted show what each half is like, and so does its name."""
    rows = np.flatnonzero(labels.is_unsorted & corpus.is_readable)
    rows = rows[
        np.array([labels.split_in(label) == split for label in labels.unsorted[rows]], bool)
    ]
    if len(rows) < 2:
        return rows
    halves = labels.halves[split]
    has = (labels.has(halves) == 1) & corpus.is_readable[:, None]
    examples = np.flatnonzero(has.any(axis=1))
    x, names = _features(corpus, np.r_[rows, examples], halves)
    x = x - x.mean(axis=0)

    # Each name counts as one more example of its half.
    sums = has[examples].T @ x[len(rows) :] + names - names.mean(axis=0)
    first, second = sums / (1 + has[examples].sum(axis=0))[:, None]
    direction = first - second
    if not direction.any():  # Then the rows are laid out along the way in which they differ most.
        direction = randomized_svd(x, 1, random_state=0)[2][0]
    return rows[np.argsort(-x[: len(rows)] @ direction, kind="stable")]


def _features(corpus: Corpus, rows: np.ndarray, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Those of the rows, and of the names. These are 0 where a name says nothing of a row."""
    if corpus.encoder.takes_phrases:
        with caching_in(None):
            vectors, columns = corpus.encoder.phrases(names)
        return np.asarray(corpus.x[rows, columns], np.float32), vectors
    x, _ = likeness(corpus.x, corpus.encoder.parts, rows, seed=0)
    return x, np.zeros((len(names), x.shape[1]))
