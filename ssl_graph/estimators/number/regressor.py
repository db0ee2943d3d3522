"""The blend for numbers, with scikit-learn's interface."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from ssl_graph.estimators.base import Context, checked_rows
from ssl_graph.estimators.folds import seed_of
from ssl_graph.estimators.number.blend import fit_numbers
from ssl_graph.features.transforms import apply_transforms


@dataclass(eq=False, repr=False, kw_only=True)
class AutoRegressor(RegressorMixin, BaseEstimator):
    """Blends trees, kernel and ridge regression, as far as the labels bear each one out.

    X holds a table's columns or embeddings. In y, NaN means unlabeled.

    Attributes:
        transduction_: y, with a prediction in place of each NaN.
        weights_: each member's share of the blend, by its name.
    """

    random_state: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        x, numbers = checked_rows(self, X, reset=True), _checked_numbers(y)
        check_consistent_length(x, numbers)
        context = Context(shape=x.shape[1:], seed=seed_of(self.random_state))
        found, _ = fit_numbers(x, numbers, context)
        self._blend, self.weights_ = found.transforms, found.weights
        self.transduction_ = np.where(np.isnan(numbers), self.predict(X), numbers)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]

    def predict_interval(self, X: Any) -> np.ndarray:
        """(rows, 2): the ends of each row's 90% interval."""
        return self._outputs(X)[:, 1:]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the labeled rows, so that cross-validation can pass over the others."""
        predicted, numbers = self.predict(X), _checked_numbers(y)
        check_consistent_length(predicted, numbers, sample_weight)
        is_labeled = ~np.isnan(numbers)
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_labeled]
        return float(r2_score(numbers[is_labeled], predicted[is_labeled], sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "weights_")
        # In float32, a row's last digits would depend on the rows beside it.
        x = checked_rows(self, X, reset=False).astype(np.float64)
        return apply_transforms(self._blend, x).astype(np.float64)


def _checked_numbers(y: Any) -> np.ndarray:
    y = column_or_1d(y, warn=True)
    y = check_array(
        y, ensure_2d=False, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y"
    )
    if np.isnan(y).all():
        raise ValueError("Input y contains NaN only, which means that no row is labeled")
    return y
