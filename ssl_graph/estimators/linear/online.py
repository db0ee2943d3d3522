"""What the classifiers and the clustering share: one weight vector a class, learned by the kernel.

The weights live among standardised rows, which are centred and divided by one number so that
their mean squared norm is 1. That is why one setting serves features of any scale.
"""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from ssl_graph.estimators.linear.kernel import Rule, train_pass
from ssl_graph.estimators.linear.packing import Moments, PackedRows, measure


class OnlineLearner(BaseEstimator):
    random_state: Any
    _rule: Callable[[], Rule]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _check_settings(self) -> None:
        for name, value in self.get_params().items():
            if name in ("n_passes", "n_clusters"):
                valid, wanted = isinstance(value, Integral) and int(value) > 0, "a positive integer"
            elif name == "unlabeled_step_size":
                valid, wanted = isinstance(value, Real) and 0 <= float(value) < np.inf, "0 or more"
            elif name in ("step_size", "temperature"):
                valid, wanted = isinstance(value, Real) and 0 < float(value) < np.inf, "positive"
            else:
                continue
            if not valid or isinstance(value, bool):
                raise ValueError(f"{name} must be {wanted}, not {value!r}")

    def _checked_rows(self, X: Any, *, reset: bool) -> Any:
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32]
        )

    def _forget(self) -> None:
        """So that a fit which fails does not leave the previous one's model to predict with."""
        if self.__sklearn_is_fitted__():
            del self.coef_

    def _begin(self, n_classes: int, moments: Moments) -> None:
        self._moments = moments
        self._weights = np.zeros((n_classes, len(moments.mean)))
        self._counts = np.ones(n_classes)
        self._random = check_random_state(self.random_state)

    def _absorb(self, X: Any, weights_are_points: bool) -> None:
        """Add a chunk to the mean and the scale. Centres stay where they are in X's units."""
        points = self._moments.mean + self._moments.scale * self._weights
        self._moments = self._moments.merge(measure(X))
        if weights_are_points:
            self._weights = self._standardised(points)

    def _standardised(self, points: np.ndarray) -> np.ndarray:
        return (points - self._moments.mean) / self._moments.scale

    def _train(
        self, rows: PackedRows, labels: np.ndarray, visited: np.ndarray, n_passes: int
    ) -> None:
        rule = self._rule()
        # Own copies, since the kernel writes in place and a loaded model may be read-only.
        weights, counts = self._weights.copy(), self._counts.copy()
        for _ in range(n_passes):
            train_pass(weights, counts, rows, labels, self._random.permutation(visited), rule)
        if not np.isfinite(weights).all():
            raise ValueError("The weights diverged: lower step_size")
        self._weights, self._counts = weights, counts

        # Either score is linear in x, but for a term that is the same for all classes.
        self.coef_ = weights / (self._moments.scale * rule.temperature)
        self.intercept_ = -self.coef_ @ self._moments.mean
        if rule.distance_score:
            self.intercept_ -= (weights**2).sum(axis=1) / (2 * rule.temperature)

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = self._checked_rows(X, reset=False)
        # In batches, since the product makes a float64 copy of its rows.
        with np.errstate(over="ignore", invalid="ignore"):
            scores = np.vstack([X[batch] @ self.coef_.T for batch in gen_batches(X.shape[0], 1024)])
        if not np.isfinite(scores).all():
            raise ValueError("X holds values so large that their scores overflow")
        return scores + self.intercept_
