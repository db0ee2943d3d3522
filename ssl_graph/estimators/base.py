"""What the package's classifiers share."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import validate_data

from ssl_graph.data.dataset import Part
from ssl_graph.estimators.cross_validation import cross_validate
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.estimators.labels import split_labels
from ssl_graph.features.transforms import Transform

MAX_VALUES = 250_000_000  # In one dense array: rows × classes, or sparse input made dense.


class SemiSupervisedClassifier(ClassifierMixin):
    classes_: np.ndarray
    predict_proba: Callable[..., np.ndarray]

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy over the labeled rows, so that cross-validation counts no −1 as an error."""
        predicted, (is_labeled, labels) = self.predict(X), split_labels(y)
        check_consistent_length(is_labeled, predicted, sample_weight)
        if not len(labels):
            raise ValueError("y has no labeled row to score: every label is -1")
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_labeled]
        return float(accuracy_score(labels, predicted[is_labeled], sample_weight=weights))


class Context(NamedTuple):
    """What a caller inside the package knows beyond X and y."""

    parts: Sequence[Part] = ()
    shape: tuple[int, ...] = ()  # Of one example.
    seed: int = 0  # For folds.
    memory: Mapping[type, Any] | None = None  # From the findings of an earlier fit on the same X.
    is_quick: bool = False  # Whether to skip cross-validation, and keep that fit's weights.
    groups: np.ndarray | None = None  # Rows with one number stay in one fold.


class Findings(NamedTuple):
    """What a fit gives to a run."""

    transforms: list[Transform]  # Its `predict_proba`, as a run stores it.
    # Given each row's group, it returns out-of-fold predictions. That may take five further fits.
    held_out: Callable[[np.ndarray | None], HeldOut | None]
    embedding: Sequence[Transform] = ()  # To features in which it finds the classes best apart.
    choice: str = ""  # What it has chosen by itself, in a line.
    weights: Mapping[str, float] | None = None  # Of a blend's members.
    importances: Mapping[str, float] = {}  # Of a table's columns.
    is_calibrated: bool = False
    memory: Mapping[type, Any] = {}  # What each blend keeps for its next fit.
    exemplars: np.ndarray = np.zeros(0, int)  # Rows that stand for classes with few labels.
    thresholds: list[float] | None = None  # One for each output, if each is decided by itself.


class StorableClassifier(SemiSupervisedClassifier):
    """One that a run can store without pickle. Its private methods keep that from users' sight."""

    _scores_all_rows = False  # Whether it holds an array of rows × classes.
    _transforms: Callable[..., list[Transform]]
    fit: Callable[..., Any]

    def _fit_in(self, context: Context, x: Any, y: Any) -> Findings:
        self.fit(x, y)
        return Findings(self._transforms(), partial(cross_validate, self, x, y, context.seed))


def fit_storable(estimator: StorableClassifier, x: Any, y: Any, context: Context) -> Findings:
    return estimator._fit_in(context, x, y)  # noqa: SLF001


def checked_rows(estimator: Any, X: Any, reset: bool, **options: Any) -> np.ndarray:
    """Validate X as scikit-learn does, and return it dense and as float32."""
    X = validate_data(estimator, X, reset=reset, dtype=np.float32, accept_sparse="csr", **options)
    if sparse.issparse(X):
        require_room(X.shape[0], X.shape[1], "sparse columns (TruncatedSVD can reduce them)")
        return X.toarray()
    return X


def require_room(rows: int, columns: int, what: str) -> None:
    if rows * columns > MAX_VALUES:
        raise ValueError(f"{rows:,} rows × {columns:,} {what} pass the limit of {MAX_VALUES:,}")
