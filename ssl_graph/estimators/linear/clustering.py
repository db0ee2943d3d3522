"""The LogSumExp update without any label."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.cluster import kmeans_plusplus

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.linear.kernel import Rule
from ssl_graph.estimators.linear.online import OnlineLearner
from ssl_graph.estimators.linear.outliers import without_far_values
from ssl_graph.estimators.linear.packing import measure, pack


@dataclass(eq=False, repr=False, kw_only=True)
class LogSumExpClustering(ClusterMixin, OnlineLearner):
    """Each row joins each cluster's running mean, as far as the softmax assigns it there.

    With the distance score and a low temperature, this is online k-means.

    Args:
        n_clusters: how many clusters. They start at rows chosen by k-means++.
        similarity: the score, "distance" (−½‖x − w_k‖²) or "inner_product" (w_k·x).
        step_size: how much a row counts, against 1 for a cluster's starting row.
        temperature: divides the scores, which are taken on rows of mean squared norm 1.
            A high one merges clusters.
        n_passes: how often `fit` visits each row.
        random_state: seeds the starting rows and the order of the rows.

    Attributes:
        cluster_centers_: (clusters, columns), in the units of X.
        labels_: the cluster of each row of the last `fit` or `partial_fit`.
    """

    n_clusters: int = field(default=8, kw_only=False)
    similarity: Literal["distance", "inner_product"] = "distance"
    step_size: float = 1.0
    temperature: float = 0.001
    n_passes: int = 20
    random_state: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Make `n_passes` shuffled passes over X, dense or sparse."""
        self._forget()
        return self._learn(X, self.n_passes)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Make one shuffled pass over a chunk. The first needs at least `n_clusters` rows."""
        return self._learn(X, n_passes=1)

    def predict(self, X: Any) -> np.ndarray:
        return self._scores(X).argmax(axis=1)

    def _learn(self, X: Any, n_passes: int) -> Self:
        self._check_settings()
        if self.similarity not in ("distance", "inner_product"):
            raise ValueError(
                f"similarity must be 'distance' or 'inner_product', not {self.similarity!r}"
            )
        first = not self.__sklearn_is_fitted__()
        checked = without_far_values(self._checked_rows(X, reset=first))
        if first:
            self._begin(self.n_clusters, measure(checked))
            self._weights = self._starting_rows(checked)
        else:
            self._absorb(checked, weights_are_points=True)
        n_rows = checked.shape[0]
        labels = np.full(n_rows, UNLABELED, dtype=np.int64)
        self._train(pack(checked, self._moments), labels, np.arange(n_rows), n_passes)
        self.cluster_centers_: np.ndarray = self._moments.mean + self._moments.scale * self._weights
        self.labels_ = self.predict(X)
        return self

    def _starting_rows(self, X: Any) -> np.ndarray:
        """From zero weights, all clusters would stay alike."""
        # A sample, so that float64 is cheap: float32 distances overflow or vanish at odd scales.
        sample = X[self._random.permutation(X.shape[0])[: max(4096, 16 * self.n_clusters)]]
        centres, _ = kmeans_plusplus(
            sample.astype(np.float64), self.n_clusters, random_state=self._random
        )
        return self._standardised(centres)

    def _rule(self) -> Rule:
        distance_score = self.similarity == "distance"
        return Rule(0.0, float(self.step_size), float(self.temperature), distance_score)
