"""The neighbour graph of some rows, built once for any number of labelings."""

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.poisson.equations import (
    as_probabilities,
    sharpen,
    solve_poisson,
    with_shares,
)
from ssl_graph.estimators.poisson.neighbors import neighbor_graph
from ssl_graph.estimators.poisson.shares import plausible_shares
from ssl_graph.estimators.poisson.vote import NeighborVote, row_keys, vote
from ssl_graph.features.transforms import Linear


class RowGraph:
    """Copies of a row are one node, or they would be each other's only neighbours."""

    def __init__(self, x: np.ndarray, n_neighbors: int) -> None:
        keys, node, copies = np.unique(row_keys(x), return_inverse=True, return_counts=True)
        self.n_neighbors, self._sorted = n_neighbors, keys.view(np.float32).reshape(len(keys), -1)
        self.weights, order, *self._cells = neighbor_graph(self._sorted, n_neighbors)
        self._order, self._place = order, np.argsort(order)
        self.node = self._place[node]  # Of each row of x.
        self.copies = copies[order].astype(np.float32)

    @property
    def rows(self) -> np.ndarray:
        """One for each node."""
        return self._sorted[self._order]

    def counts(self, labels: np.ndarray) -> np.ndarray:
        """Each node's number of labels of each class."""
        counts = np.zeros((len(self.copies), labels.max() + 1), np.float32)
        np.add.at(counts, (self.node[labels != UNLABELED], labels[labels != UNLABELED]), 1)
        return counts

    def poisson(
        self,
        labels: np.ndarray,
        shares: np.ndarray | None = None,
        sharpening: bool = True,
        labels_show_shares: bool = False,
    ) -> np.ndarray:
        """Each node's class probabilities."""
        counts = self.counts(labels)
        u = solve_poisson(self.weights, counts)
        reached = u.any(axis=1) | counts.any(axis=1)
        start = np.full_like(u, 1 / u.shape[1])
        start[reached] = as_probabilities(u[reached])

        def finished(shares: np.ndarray | None) -> np.ndarray:
            if sharpening:
                return sharpen(self.weights, start, counts, shares, self.copies)
            return with_shares(start, shares, self.copies)

        p = finished(shares)
        if labels_show_shares:
            found = self.copies @ p / self.copies.sum()
            shares = plausible_shares(found, counts.sum(axis=0))
            if shares is not None:
                p = finished(shares)
        if not reached.all():
            # A piece of the graph with no label gets an unsure guess from the nearest rows.
            rows = self.rows
            guess = vote(rows[reached], p[reached], rows[~reached], self.n_neighbors)
            p[~reached] = 0.9 / u.shape[1] + 0.1 * guess
        return p

    def vote(self, p: np.ndarray, linear: Linear | None = None, share: float = 0.0) -> NeighborVote:
        """From the nodes' probabilities to those of any row."""
        if linear is None:
            linear = Linear(np.zeros((p.shape[1], self._sorted.shape[1])), np.zeros(p.shape[1]))
        votes = p[self._place]
        return NeighborVote(
            self._sorted, votes, self.n_neighbors, linear.weights, linear.bias, share, *self._cells
        )
