"""A text's wording as a vector: TF-IDF of its word and character n-grams, reduced by SVD."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import mmh3
import numpy as np
from scipy import sparse

from ssl_graph.embedding.batches import in_batches
from ssl_graph.features.transforms import UnitLength
from ssl_graph.inputs.identifiers import LEAST_ROWS, gist

WIDTH = 256
# N-grams are hashed, so that a model holds no list of words. Those of words fall into so many
# buckets, and those of characters into as many further ones.
BUCKETS = 2**20
_KEPT = 16_000  # The commonest buckets that are kept, of words and of characters each.
_SAMPLE = 5000  # At most so many texts are fitted on.
WORD = re.compile(r"\w+|[^\w\s]")


@dataclass(frozen=True, eq=False)
class Wording:
    buckets: np.ndarray  # The known ones, sorted.
    rarity: np.ndarray  # Each one's inverse document frequency.
    directions: np.ndarray  # The projection, in the shape (buckets, width).

    @classmethod
    def fit(cls, texts: Sequence[str], is_anonymous: bool = True) -> Self:
        """If `is_anonymous`, an n-gram is kept only if `LEAST_ROWS` distinct texts have it."""
        from sklearn.utils.extmath import randomized_svd

        distinct = sorted(set(texts))  # So that the order of the rows does not matter.
        sample = distinct[:: 1 + (len(distinct) - 1) // _SAMPLE]
        if is_anonymous:
            sample = list({gist(text) or text: text for text in sample}.values())
        counted = _count_n_grams(sample)
        frequency = np.bincount(counted.buckets[counted.counts.indices], minlength=2 * BUCKETS)
        of_words, of_characters = np.argsort(-frequency.reshape(2, -1), kind="stable")[:, :_KEPT]
        buckets = np.sort(np.concatenate([of_words, BUCKETS + of_characters]))
        least = LEAST_ROWS if is_anonymous else min(2, frequency.max())
        buckets = buckets[frequency[buckets] >= least]
        if not len(buckets):
            return cls.empty(width=1)

        rarity = 1 + np.log((1 + len(sample)) / (1 + frequency[buckets]), dtype=np.float32)
        # Every kept bucket occurs in the sample, so this has a column for each.
        tf_idf, _ = _tf_idf(counted, buckets, rarity)
        width = min(WIDTH, *tf_idf.shape)
        _, _, directions = randomized_svd(tf_idf, width, n_iter=2, random_state=0)
        return cls(buckets.astype(np.int32), rarity, directions.T.astype(np.float16))

    @classmethod
    def empty(cls, width: int) -> Self:
        """Return a wording that knows no n-gram, and so gives only zeros."""
        return cls(np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros((0, width), np.float16))

    @property
    def width(self) -> int:
        return self.directions.shape[1]

    @property
    def is_empty(self) -> bool:
        return not len(self.buckets)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return vectors of length 1, or of zeros for a text without a known n-gram."""
        if self.is_empty:
            return np.zeros((len(texts), self.width), np.float32)
        found = []
        for chunk in in_batches(texts, characters=300_000):
            tf_idf, places = _tf_idf(_count_n_grams(chunk), self.buckets, self.rarity)
            found.append(tf_idf @ self.directions[places].astype(np.float32, order="C"))
        return UnitLength()(np.vstack(found))


class _Counted(NamedTuple):
    """Only buckets that occur have a column, since a product's cost follows its width."""

    counts: sparse.csr_matrix  # In the shape (texts, buckets).
    buckets: np.ndarray  # Sorted.


def _count_n_grams(texts: Sequence[str]) -> _Counted:
    """Count each text's words, pairs of words, and runs of 2 to 4 characters within a word.

    The runs of a word are hashed only once, however often it occurs. So n-grams are hashed in
    groups: one for each text's words and pairs, and then one for each distinct word's runs. A
    text's counts are the sum of its own group and the groups of its words.
    """
    words_of = [WORD.findall(text.casefold().encode(errors="replace").decode()) for text in texts]
    group_of_word: dict[str, int] = {}
    groups, text_starts = array("q"), [0]
    for own_group, words in enumerate(words_of):
        groups.append(own_group)
        for word in words:
            groups.append(group_of_word.setdefault(word, len(texts) + len(group_of_word)))
        text_starts.append(len(groups))

    n_grams = chain(map(_words_and_pairs, words_of), map(_runs_of_characters, group_of_word))
    hashed, group_starts = _hashed(n_grams)
    hashed[group_starts[len(texts)] :] += BUCKETS
    buckets, columns = np.unique(hashed, return_inverse=True)
    texts_by_groups = _ones(groups, text_starts, width=len(texts) + len(group_of_word))
    counts = texts_by_groups @ _ones(columns, group_starts, width=len(buckets))
    counts.sort_indices()  # So that a row's sums do not depend on the other texts.
    return _Counted(counts, buckets)


def _words_and_pairs(words: list[str]) -> list[str]:
    # The first word makes a pair with the text's start, which tells much about a question.
    return [*words, *map(" ".join, pairwise(["", *words, ""]))]


def _runs_of_characters(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[i : i + n] for n in (2, 3, 4) for i in range(len(padded) - n + 1)]


def _ones(columns: Any, row_starts: list[int], width: int) -> sparse.csr_matrix:
    """Return a matrix that counts each row's `columns`, which are listed row after row."""
    cells = np.ones(len(columns), np.float32), columns, row_starts
    return sparse.csr_matrix(cells, (len(row_starts) - 1, width))


def _hashed(groups: Iterable[list[str]]) -> tuple[np.ndarray, list[int]]:
    """Return each n-gram's bucket, as FeatureHasher gives it, and where each group starts."""
    hashes, starts = array("q"), [0]
    for group in groups:
        hashes.extend(map(mmh3.hash, group))
        starts.append(len(hashes))
    return np.abs(hashes).astype(np.int64) % BUCKETS, starts


def _tf_idf(
    counted: _Counted, known: np.ndarray, rarity: np.ndarray
) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Return the weights of the `known` buckets that occur, and their places among `known`.

    In each row, the words together have the length 1, and so have the characters.
    """
    places = np.searchsorted(known, counted.buckets).clip(max=len(known) - 1)
    is_known = known[places] == counted.buckets
    weights, places = counted.counts[:, np.flatnonzero(is_known)], places[is_known]
    weights.data = (1 + np.log(weights.data)) * rarity[places][weights.indices]
    # Row r's words are the half 2r, and its characters the half 2r + 1.
    rows = np.arange(weights.shape[0]).repeat(np.diff(weights.indptr))
    halves = 2 * rows + (known[places] >= BUCKETS)[weights.indices]
    weights.data /= np.sqrt(np.bincount(halves, weights.data.astype(np.float64) ** 2))[halves]
    return weights, places
