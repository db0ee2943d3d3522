"""What the package's classifiers share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length

from ssl_graph.estimators.labels import split_labels
from ssl_graph.features.transforms import Transform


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


class StorableClassifier(SemiSupervisedClassifier):
    """One that a run can store without pickle."""

    _transforms: Callable[..., list[Transform]]


def as_transforms(classifier: StorableClassifier) -> list[Transform]:
    """A fitted classifier's `predict_proba`, in the form that a run stores."""
    return classifier._transforms()
