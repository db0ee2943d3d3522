"""The blend for tags, with scikit-learn's interface."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.base import Context, checked_rows
from ssl_graph.estimators.folds import seed_of
from ssl_graph.estimators.tags.blend import fit_tags
from ssl_graph.features.transforms import apply_transforms


@dataclass(eq=False, repr=False, kw_only=True)
class TagClassifier(ClassifierMixin, BaseEstimator):
    """Learns several tags for a row, from a few labeled rows and many unlabeled ones.

    X holds a table's columns or embeddings. Y has a column for each tag, with 1 for yes, 0 for no
    and −1 for unknown. An unlabeled row is −1 throughout.

    Attributes:
        classes_: the numbers of Y's columns.
        thresholds_: the probability from which each tag is given.
        transduction_: Y, with a prediction in place of each −1.
        weights_: each member's share of the blend, by its name.
    """

    random_state: Any = None

    def fit(self, X: Any, Y: Any) -> Self:
        x, tags = checked_rows(self, X, reset=True), _checked_tags(Y)
        check_consistent_length(x, tags)
        if not (tags == 1).any():
            raise ValueError("Y gives no row any tag: it needs at least one 1")
        context = Context(shape=x.shape[1:], seed=seed_of(self.random_state))
        found = fit_tags(x, tags, context, votes=None)
        self._blend, self.weights_ = found.transforms, found.weights
        self.classes_, self.thresholds_ = np.arange(tags.shape[1]), np.array(found.thresholds)
        self.transduction_ = np.where(tags == UNLABELED, self.predict(X), tags)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, tags). A row's probabilities need not add up to 1."""
        check_is_fitted(self, "classes_")
        return apply_transforms(self._blend, checked_rows(self, X, reset=False)).astype(np.float64)

    def predict(self, X: Any) -> np.ndarray:
        """(rows, tags), with 1 and 0."""
        return (self.predict_proba(X) >= self.thresholds_).astype(np.int64)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The micro F1 over the known cells."""
        predicted, tags = self.predict(X), _checked_tags(y)
        if predicted.shape != tags.shape:
            raise ValueError(f"Y has the shape {tags.shape}, where {predicted.shape} is expected")
        weights = np.ones(len(tags)) if sample_weight is None else np.asarray(sample_weight)
        sizes = weights @ np.where(tags == UNLABELED, 0, predicted + tags).sum(axis=1)
        return float(2 * weights @ (predicted * (tags == 1)).sum(axis=1) / (sizes or 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        tags.target_tags.single_output = tags.classifier_tags.multi_class = False
        tags.classifier_tags.multi_label = True
        return tags


def _checked_tags(y: Any) -> np.ndarray:
    y = y.toarray() if sparse.issparse(y) else np.asarray(y, getattr(y, "dtype", object))
    if y.ndim != 2 or y.dtype.kind in "US" or not all(v in (-1, 0, 1) for v in set(y.flat)):
        raise ValueError(
            "Y must be a matrix with a column for each tag, and only 1, 0 and -1 for unknown. "
            "scikit-learn's MultiLabelBinarizer makes one from lists of tags"
        )
    return y.astype(np.int8)
