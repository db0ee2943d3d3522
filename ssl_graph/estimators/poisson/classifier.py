"""Poisson learning with scikit-learn's interface. The equations are in equations.py."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.base import StorableClassifier
from ssl_graph.estimators.labels import class_indices, require_two_classes, split_labels
from ssl_graph.estimators.logistic import fit_logistic
from ssl_graph.estimators.poisson.equations import (
    as_probabilities,
    sharpen,
    solve_poisson,
    with_shares,
)
from ssl_graph.estimators.poisson.neighbors import neighbor_graph
from ssl_graph.estimators.poisson.vote import NeighborVote, row_keys, vote
from ssl_graph.features.transforms import Linear, Transform

MAX_VALUES = 250_000_000  # In one dense array: rows × classes, or sparse input made dense.


@dataclass(eq=False, repr=False, kw_only=True)
class PoissonClassifier(StorableClassifier, BaseEstimator):
    """Spreads a few labels over the graph of nearest neighbours, by Euclidean distance.

    Args:
        n_neighbors: how many rows each row is joined to, and how many vote on a new row.
        class_shares: None if unknown, "equal", or a positive number for each of `classes_`.
        linear_weight: the share of each prediction that comes from logistic regression on the
            labeled rows. It helps where near rows often differ in class, as in many tables.
        sharpening: whether to move the borders between classes to where the graph is thinnest.
            It does harm where the classes overlap.

    Attributes:
        classes_: the sorted labels, without −1.
        transduction_: a label for each training row. Given labels are kept.
    """

    n_neighbors: int = 10
    class_shares: Any = None
    linear_weight: float = 0.0
    sharpening: bool = True

    def fit(self, X: Any, y: Any) -> Self:
        """−1 in y means unlabeled."""
        self._check_settings()
        is_labeled, given = split_labels(y)
        X = self._checked_rows(X, reset=True)
        check_consistent_length(X, is_labeled)
        classes = np.unique(given)
        require_two_classes(classes)
        _require_room(len(X), len(classes), "classes")
        labels = class_indices(is_labeled, given, classes)

        rows, votes = self._propagate(X, labels, self._shares(classes))
        linear = Linear(np.zeros((len(classes), X.shape[1])), np.zeros(len(classes)))
        if self.linear_weight:
            linear = fit_logistic(X, labels)
        self._vote = NeighborVote(
            rows, votes, int(self.n_neighbors), linear.weights, linear.bias, self.linear_weight
        )
        self.classes_ = classes
        self.transduction_ = classes[np.where(is_labeled, labels, self._vote(X).argmax(axis=1))]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes). It ranks rows by how sure they are, and is not calibrated."""
        check_is_fitted(self, "classes_")
        return self._vote(self._checked_rows(X, reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _transforms(self) -> list[Transform]:
        return [self._vote]

    def _propagate(
        self, X: np.ndarray, labels: np.ndarray, shares: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distinct rows, and their class probabilities."""
        # Copies of a row are one node, or they would be each other's only neighbours.
        keys, node, copies = np.unique(row_keys(X), return_inverse=True, return_counts=True)
        rows = keys.view(np.float32).reshape(len(keys), -1)
        counts = np.zeros((len(rows), labels.max() + 1), np.float32)
        np.add.at(counts, (node[labels != UNLABELED], labels[labels != UNLABELED]), 1)

        graph, order = neighbor_graph(rows, self.n_neighbors)
        counts = counts[order]
        u = solve_poisson(graph, counts)
        reached = u.any(axis=1) | counts.any(axis=1)
        p = np.full_like(u, 1 / u.shape[1])
        p[reached] = as_probabilities(u[reached])
        copies = copies[order].astype(np.float32)
        if self.sharpening:
            p = sharpen(graph, p, counts, shares, copies)
        else:
            p = with_shares(p, shares, copies)
        if not reached.all():
            # A piece of the graph with no label gets an unsure guess from the nearest rows.
            guess = vote(rows[order[reached]], p[reached], rows[order[~reached]], self.n_neighbors)
            p[~reached] = 0.9 / u.shape[1] + 0.1 * guess
        return rows, p[np.argsort(order)]

    def _checked_rows(self, X: Any, reset: bool) -> np.ndarray:
        X = validate_data(self, X, reset=reset, dtype=np.float32, accept_sparse="csr")
        if sparse.issparse(X):
            _require_room(X.shape[0], X.shape[1], "sparse columns (TruncatedSVD can reduce them)")
            return X.toarray()
        return X

    def _check_settings(self) -> None:
        if not isinstance(self.n_neighbors, Integral) or self.n_neighbors < 1:
            raise ValueError(f"n_neighbors={self.n_neighbors!r} is not a whole number above 0")
        if not isinstance(self.linear_weight, Real) or not 0 <= float(self.linear_weight) <= 1:
            raise ValueError(f"linear_weight={self.linear_weight!r} is not between 0 and 1")

    def _shares(self, classes: np.ndarray) -> np.ndarray | None:
        if self.class_shares is None:
            return None
        equal = isinstance(self.class_shares, str) and self.class_shares == "equal"
        shares = np.ones(len(classes)) if equal else np.asarray(self.class_shares)
        fits = shares.shape == classes.shape and shares.dtype.kind in "iuf"
        if not (fits and np.isfinite(shares).all() and (shares > 0).all()):
            raise ValueError(
                f'class_shares={self.class_shares!r} is neither "equal" nor a list of '
                f"{len(classes)} positive numbers, one for each class"
            )
        return (shares / shares.sum()).astype(np.float32)


def _require_room(rows: int, columns: int, what: str) -> None:
    if rows * columns > MAX_VALUES:
        raise ValueError(f"{rows:,} rows × {columns:,} {what} pass the limit of {MAX_VALUES:,}")
