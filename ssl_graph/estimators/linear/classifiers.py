"""The four linear classifiers of Hu and Yu, "LogSumExp for Unlabeled Data Processing".

The paper gives an algorithm for `LogSumExpClassifier` alone, which learns once two misprints are
mended. The other three are reconstructed from its text. The update itself is in kernel.py.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_consistent_length

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.base import StorableClassifier
from ssl_graph.estimators.labels import class_indices, require_two_classes, split_labels
from ssl_graph.estimators.linear.kernel import Rule
from ssl_graph.estimators.linear.online import OnlineLearner
from ssl_graph.estimators.linear.outliers import without_far_values
from ssl_graph.estimators.linear.packing import PackedRows, measure, pack
from ssl_graph.features.transforms import Linear, Softmax, Transform


@dataclass(eq=False, repr=False, kw_only=True)
class OnlineClassifier(StorableClassifier, OnlineLearner):
    """Fitting, streaming and prediction. A subclass says which rule it follows."""

    step_size: float = 0.1
    unlabeled_step_size: float = 0.003
    temperature: float = 0.05
    n_passes: int = 20
    random_state: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Make `n_passes` shuffled passes over X, dense or sparse. −1 in y means unlabeled."""
        self._forget()
        return self._learn(X, y, None, self.n_passes)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Make one shuffled pass over a chunk, which need not have any label.

        The first call needs all the `classes`, unless its chunk has a label of each.
        """
        return self._learn(X, y, classes, n_passes=1)

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores (rows, classes). With two classes, the second's less the first's, (rows,)."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The softmax of the scores, (rows, classes). It is not calibrated."""
        return softmax(self._scores(X), axis=1)

    def _transforms(self) -> list[Transform]:
        return [Linear(self.coef_, self.intercept_), Softmax()]

    def _scores(self, X: Any) -> np.ndarray:
        scores = super()._scores(X)
        require_two_classes(self.classes_[self._seen])
        return scores

    def _learn(self, X: Any, y: Any, classes: Any, n_passes: int) -> Self:
        self._check_settings()
        first = not self.__sklearn_is_fitted__()
        is_labeled, given = split_labels(y)
        X = without_far_values(self._checked_rows(X, reset=first))
        check_consistent_length(X, is_labeled)
        if first:
            self.classes_ = np.unique(given if classes is None else split_labels(classes)[1])
            require_two_classes(self.classes_)
        elif classes is not None and set(split_labels(classes)[1]) != set(self.classes_):
            raise ValueError(f"classes differs from the first call's: {self.classes_.tolist()}")
        labels = class_indices(is_labeled, given, self.classes_)

        if first:
            self._begin(len(self.classes_), measure(X))
            self._seen = np.zeros(len(self.classes_), dtype=bool)
        else:
            self._absorb(X, weights_are_points=self._rule().distance_score)
        new_classes = np.setdiff1d(labels[is_labeled], np.flatnonzero(self._seen))
        self._seen = self._seen | np.isin(np.arange(len(self._seen)), new_classes)
        # Until two classes have a label, nothing could tell unlabeled rows apart.
        if self._rule().unlabeled_step_size == 0 or self._seen.sum() < 2:
            X, labels = X[is_labeled], labels[is_labeled]
        rows = pack(X, self._moments)
        if len(new_classes):
            self._start(new_classes, X, rows, labels)
        self._train(rows, labels, np.arange(len(labels)), n_passes)
        return self

    def _start(self, classes: np.ndarray, X: Any, rows: PackedRows, labels: np.ndarray) -> None:
        """Set out the weights of `classes`, which have their first labels. By default, zeros."""

    def _rule(self) -> Rule:
        return Rule(float(self.step_size), float(self.unlabeled_step_size), float(self.temperature))


class LogSumExpClassifier(OnlineClassifier):
    """Labeled rows ascend log softmax(Wx)_y, and unlabeled rows LogSumExp(Wx).

    An unlabeled row joins each class's running mean, as far as the softmax assigns it there.

    Args:
        step_size: η, for a labeled row.
        unlabeled_step_size: η', for an unlabeled row. 0 skips those rows.
        temperature: divides the scores, which are taken on rows of mean squared norm 1.
        n_passes: how often `fit` visits each row.
        random_state: seeds the order of the rows.

    Attributes:
        classes_: the sorted labels, without −1.
        coef_, intercept_: the scores are `X @ coef_.T + intercept_`, one column a class.
    """


@dataclass(eq=False, repr=False, kw_only=True)
class BayesClassifier(OnlineClassifier):
    """The labeled step of `LogSumExpClassifier` alone: online logistic regression.

    Unlabeled rows count towards the mean and scale of the features, and are otherwise skipped.
    """

    unlabeled_step_size: float = field(default=0.0, init=False)


class IncrementalClassifier(OnlineClassifier):
    """Self-training: an unlabeled row takes the labeled step, towards its predicted class.

    The settings are those of `LogSumExpClassifier`.
    """

    def _start(self, classes: np.ndarray, X: Any, rows: PackedRows, labels: np.ndarray) -> None:
        # From zero weights the first predictions are arbitrary, and would confirm themselves.
        self._train(rows, labels, np.flatnonzero(labels != UNLABELED), n_passes=5)

    def _rule(self) -> Rule:
        return super()._rule()._replace(self_training=True)


class KMeansClassifier(OnlineClassifier):
    """`LogSumExpClassifier` with the score −½‖x − w_k‖², so that w_k is a class's centre.

    The settings are the same, but `step_size` is at most 1.
    """

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.step_size > 1:
            raise ValueError(f"step_size={self.step_size} is above 1, so centres would overshoot")

    def _start(self, classes: np.ndarray, X: Any, rows: PackedRows, labels: np.ndarray) -> None:
        self._weights = self._weights.copy()
        for k in classes:
            self._weights[k] = self._standardised(measure(X[labels == k]).mean)

    def _rule(self) -> Rule:
        return super()._rule()._replace(distance_score=True)
