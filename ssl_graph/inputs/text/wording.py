"""A text's wording as a vector: TF-IDF of its word and character n-grams, reduced by SVD."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import mmh3
import numpy as np
from scipy import sparse

from ssl_graph.embedding.batches import in_batches
from ssl_graph.features.transforms import UnitLength
from ssl_graph.inputs.identifiers import LEAST_ROWS, gist

WIDTH = 256
BUCKETS = 2**20  # N-grams are hashed, so that a model holds no list of words.
_KEPT = 16_000  # The commonest, of words and of characters each.
_SAMPLE = 5000
WORD = re.compile(r"\w+|[^\w\s]")


@dataclass(frozen=True, eq=False)
class Wording:
    buckets: np.ndarray  # Sorted. Those of characters follow those of words.
    rarity: np.ndarray  # The inverse document frequency of each,
    directions: np.ndarray  # and its row of the projection.

    @classmethod
    def fit(cls, texts: Sequence[str], is_anonymous: bool = True) -> Self:
        from sklearn.utils.extmath import randomized_svd

        distinct = sorted(set(texts))  # The order of the rows does not matter.
        sample = distinct[:: 1 + (len(distinct) - 1) // _SAMPLE]
        if is_anonymous:
            sample = list({gist(text) or text: text for text in sample}.values())
        counts, used = _counts(sample)
        frequency = np.bincount(used[counts.indices], minlength=2 * BUCKETS)
        commonest = np.argsort(-frequency.reshape(2, -1), kind="stable")[:, :_KEPT]
        buckets = np.sort(np.r_[commonest[0], BUCKETS + commonest[1]])
        least = LEAST_ROWS if is_anonymous else min(2, frequency.max())
        buckets = buckets[frequency[buckets] >= least]
        if not len(buckets):
            return cls.empty(width=1)
        rarity = 1 + np.log((1 + counts.shape[0]) / (1 + frequency[buckets]), dtype=np.float32)
        rows, columns = _weighted(counts, used, buckets, rarity)
        cells = rows.data, columns[rows.indices], rows.indptr
        rows = sparse.csr_matrix(cells, (counts.shape[0], len(buckets)))
        directions = randomized_svd(rows, min(WIDTH, *rows.shape), n_iter=2, random_state=0)[2]
        return cls(buckets.astype(np.int32), rarity, directions.T.astype(np.float16))

    @classmethod
    def empty(cls, width: int) -> Self:
        """It knows no n-gram."""
        return cls(np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros((0, width), np.float16))

    @property
    def width(self) -> int:
        return self.directions.shape[1]

    @property
    def is_empty(self) -> bool:
        return not len(self.buckets)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Rows of length 1, or 0 for a text without a known n-gram."""
        if self.is_empty:
            return np.zeros((len(texts), self.width), np.float32)
        found = []
        for chunk in in_batches(texts, characters=300_000):
            rows, columns = _weighted(*_counts(chunk), self.buckets, self.rarity)
            found.append(rows @ self.directions[columns].astype(np.float32, order="C"))
        return UnitLength()(np.vstack(found))


def _counts(texts: Sequence[str]) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Of words and their pairs, then of the runs of 2 to 4 characters in each word.

    A product's cost follows its width, so there are columns only for the buckets that are returned.
    """
    split = [WORD.findall(text.casefold().encode(errors="replace").decode()) for text in texts]
    # A text uses one row of terms for its own words and pairs, and one for each word's runs.
    numbers: dict[str, int] = {}
    uses = array("q")
    for own, words in enumerate(split):
        uses.extend([own, *(numbers.setdefault(w, len(texts) + len(numbers)) for w in words)])
    # The first word makes a pair with the start: it tells much about a question.
    pairs = ([*w, *map(" ".join, zip(["", *w], [*w, ""], strict=True))] for w in split)
    runs = (
        [f" {word} "[i : i + n] for n in (2, 3, 4) for i in range(len(word) + 3 - n)]
        for word in numbers
    )
    buckets, starts = _hashed(chain(pairs, runs))
    buckets[starts[len(texts)] :] += BUCKETS
    used, terms = np.unique(buckets, return_inverse=True)
    ends = np.cumsum([0, *(1 + len(words) for words in split)])
    counts = _ones(uses, ends, len(starts) - 1) @ _ones(terms, starts, len(used))
    counts.sort_indices()  # So that a row's sums do not depend on the other texts.
    return counts, used


def _ones(columns: Any, starts: Any, width: int) -> sparse.csr_matrix:
    cells = np.ones(len(columns), np.float32), columns, starts
    return sparse.csr_matrix(cells, (len(starts) - 1, width))


def _hashed(rows: Iterable[list[str]]) -> tuple[np.ndarray, list[int]]:
    """Each term's bucket, as in scikit-learn's FeatureHasher, and where each row starts."""
    hashes, starts = array("q"), [0]
    for row in rows:
        hashes.extend(map(mmh3.hash, row))
        starts.append(len(hashes))
    return np.abs(hashes).astype(np.int64) % BUCKETS, starts


def _weighted(
    counts: sparse.csr_matrix, used: np.ndarray, buckets: np.ndarray, rarity: np.ndarray
) -> tuple[sparse.csr_matrix, np.ndarray]:
    """The known columns, with their places among the `buckets`.

    The words and the characters of a row each have the length 1.
    """
    places = np.searchsorted(buckets, used).clip(max=len(buckets) - 1)
    is_known = buckets[places] == used
    rows, places = counts[:, np.flatnonzero(is_known)], places[is_known]
    rows.data = (1 + np.log(rows.data)) * rarity[places][rows.indices]
    halves = 2 * np.arange(rows.shape[0]).repeat(np.diff(rows.indptr))
    halves += (buckets[places] >= BUCKETS)[rows.indices]
    rows.data /= np.sqrt(np.bincount(halves, rows.data.astype(np.float64) ** 2))[halves]
    return rows, places
