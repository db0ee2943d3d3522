"""The transform that gives a new row the vote of its nearest training rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ssl_graph.estimators.poisson.cells import nearest, nearest_by_cells, nearest_distinct

_CLOSE, _CELLS_WHEN_CLOSE = 0.25, 5


@dataclass(frozen=True)
class NeighborVote:
    """Class probabilities from the neighbours' `votes`, blended with a linear model's.

    `rows` is distinct float32 rows in the order of `row_keys`, and `votes` their probabilities.
    """

    rows: np.ndarray
    votes: np.ndarray
    n_neighbors: int
    weights: np.ndarray
    bias: np.ndarray
    linear_weight: float
    centers: np.ndarray | None = None  # The cells' centres, if the rows are many.
    cells: np.ndarray | None = None  # Each row's nearest cells.

    def __call__(self, x: np.ndarray) -> np.ndarray:
        from scipy.special import softmax

        # A training row keeps its own result, which also spares it the search.
        keys = row_keys(x)
        known = self.rows.view(keys.dtype).ravel()
        place = np.searchsorted(known, keys).clip(max=len(known) - 1)
        votes = self.votes[place].astype(np.float64)
        is_new = known[place] != keys
        if is_new.any():
            votes[is_new] = self._vote(x[is_new])
        votes /= votes.sum(axis=1, keepdims=True)
        if not self.linear_weight:
            return votes
        linear = softmax(x @ self.weights.T + self.bias, axis=1)
        return (1 - self.linear_weight) * votes + self.linear_weight * linear

    def _vote(self, queries: np.ndarray) -> np.ndarray:
        """One missed neighbour can turn a close vote, so such rows look in further cells."""
        if self.centers is None or self.cells is None:
            return vote(self.rows, self.votes, queries, self.n_neighbors)
        own = nearest(self.centers, queries, _CELLS_WHEN_CLOSE)[1]
        search = partial(nearest_by_cells, self.rows, self.cells, k=self.n_neighbors)
        distances, neighbors = search(queries, own[:, 0])
        second, best = np.sort(_weighted(self.votes, distances, neighbors), axis=1)[:, -2:].T
        close = np.flatnonzero(best - second < _CLOSE)
        if len(close):
            further = search(queries[close].repeat(own.shape[1] - 1, 0), own[close, 1:].ravel())
            found = (
                np.hstack([first[close], more.reshape(len(close), -1)])
                for first, more in zip((distances, neighbors), further, strict=True)
            )
            distances[close], neighbors[close] = nearest_distinct(self.n_neighbors, *found)
        return _weighted(self.votes, distances, neighbors)


def row_keys(x: np.ndarray) -> np.ndarray:
    """Each row as one sortable value: its float32 bytes. Adding zero turns −0 into 0."""
    rows = np.ascontiguousarray(x, dtype=np.float32) + np.float32(0)
    return rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()


def vote(rows: np.ndarray, votes: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """For each query, the weighted mean of its `k` nearest rows' votes."""
    return _weighted(votes, *nearest(rows, queries, k))


def _weighted(votes: np.ndarray, distances: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    weights = gaussian_weights(distances)
    return np.einsum("qk,qkc->qc", weights / weights.sum(axis=1, keepdims=True), votes[neighbors])


def gaussian_weights(distances: np.ndarray) -> np.ndarray:
    """exp(−4 d² / d_k²), where d_k is the last and largest distance of each row."""
    reach = distances[:, -1:]
    return np.exp(-4 * (distances / np.where(reach > 0, reach, 1)) ** 2).astype(np.float32)
