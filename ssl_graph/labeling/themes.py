"""Themes: groups of similar rows, which show what is in the data before there is a class."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from ssl_graph.estimators.auto.means import diffused
from ssl_graph.estimators.folds import MAX_UNLABELED, seed_of
from ssl_graph.estimators.poisson.equations import random_walk
from ssl_graph.estimators.poisson.graph import RowGraph
from ssl_graph.features.transforms import UnitLength
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.likeness import likeness
from ssl_graph.reading.naming import NO_CLASS

TYPICAL_ROWS = 3  # So many show a theme.
_MOST_BY_DEFAULT = 50
_COMPONENTS = 128  # k-means finds the same groups in so many, and far sooner.
_WORDS, _READ = 6, 2000  # So many words tell of a theme, from so many characters of each text.
# A telling word is so much commoner in its theme than in all rows. One such as "why" needs more.
_LEAST_RATIO, _OF_STOP_WORDS = 1.8, 4
_WORD = r"[^\W\d_]{2,}"


class Theme(NamedTuple):
    rows: np.ndarray  # The most typical first.
    words: list[str]

    def typical(self, copies: np.ndarray, count: int) -> list[int]:
        """`copies` has one number for the rows that are copies of each other."""
        return self.rows[~pd.Index(copies[self.rows]).duplicated()][:count].tolist()

    def is_covered(self, labels: Labels) -> bool:
        """Whether its more typical half has been given classes. Its edge may hold strays."""
        core = self.rows[: (len(self.rows) + 1) // 2]
        has_class = labels.has_class | labels.is_unsorted
        without = labels.names[core] == NO_CLASS
        return bool((has_class[core] & ~without).sum() > without.sum())


def theme_count(corpus: Corpus, stated: int | None) -> int:
    """Unless it is stated, as many as a person can look through."""
    rows = np.sum(corpus.splits == "train")
    return min(_MOST_BY_DEFAULT, max(2, round(rows**0.5 / 2))) if stated is None else stated


def themes_of(corpus: Corpus, count: int, seed: int) -> list[Theme]:
    """Up to `count` themes, the largest first. They do not depend on the labels."""
    key = "themes", count, seed
    if key not in corpus.notes:
        corpus.notes[key] = _found(corpus, count, seed_of(seed))
    return corpus.notes[key]


def _found(corpus: Corpus, count: int, seed: int) -> list[Theme]:
    training = np.flatnonzero(corpus.splits == "train")
    rows = np.sort(np.random.default_rng(seed).permutation(training)[:MAX_UNLABELED])
    if not count or len(rows) < 2:
        return []
    kmeans = KMeans(min(count, len(rows)), n_init=3, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # Duplicate rows may leave groups empty.
        distances = kmeans.fit_transform(_features(corpus, rows, count, seed)).min(axis=1)
    order = np.argsort(distances, kind="stable")
    groups = [order[kmeans.labels_[order] == group] for group in np.unique(kmeans.labels_)]
    groups.sort(key=len, reverse=True)
    has_text = isinstance(corpus.source.preview(rows[0]), str)
    texts = [str(corpus.source.preview(row))[:_READ] for row in rows] if has_text else []
    words = _telling_words(texts, groups)
    return [Theme(rows[group], own) for group, own in zip(groups, words, strict=True)]


def _features(corpus: Corpus, rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Smoothing over the graph draws a group together, whatever its shape."""
    features, is_table = likeness(corpus.x, corpus.encoder.parts, rows, seed, wording=0.5)
    if not is_table:
        # Among few rows, ten neighbours would blur the groups that are sought.
        graph = RowGraph(features, int(np.clip(len(rows) // count - 1, 1, 10)))
        smooth = diffused(random_walk(graph.weights), graph.rows, share=0.9, steps=8)
        features = UnitLength()(smooth)[graph.node]
    if min(features.shape) > _COMPONENTS:
        features = PCA(_COMPONENTS, random_state=seed).fit_transform(features)
    return features


def _telling_words(texts: list[str], groups: list[np.ndarray]) -> list[list[str]]:
    """A word tells of a group if many of its texts hold it, and few of the others do."""
    counter = CountVectorizer(token_pattern=_WORD, binary=True)
    try:
        holds = counter.fit_transform(texts)
    except ValueError:  # No text has a word.
        return [[] for _ in groups]
    words, overall, found = counter.get_feature_names_out(), np.ravel(holds.mean(axis=0)), []
    least = overall * np.where(np.isin(words, [*ENGLISH_STOP_WORDS]), _OF_STOP_WORDS, _LEAST_RATIO)
    for group in groups:
        counts = np.ravel(holds[group].sum(axis=0))
        is_telling = counts / len(group) > least
        candidates = np.flatnonzero(is_telling & (counts > 1))
        shares = counts[candidates] / len(group)
        scores = shares * np.log(shares / overall[candidates])
        best = np.argsort(-scores, kind="stable")[:_WORDS]
        found.append(words[candidates[best]].tolist())
    return found
