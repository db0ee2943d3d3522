"""The base of the classifiers that a run can store without pickle."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from ssl_graph.estimators.labels import labeled_accuracy
from ssl_graph.features.transforms import Transform


class StorableClassifier(ClassifierMixin, ABC):
    @abstractmethod
    def predict(self, X: Any) -> np.ndarray: ...

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows of X that have a label."""
        return labeled_accuracy(y, self.predict(X), sample_weight)

    @abstractmethod
    def _transforms(self) -> list[Transform]: ...


def as_transforms(classifier: StorableClassifier) -> list[Transform]:
    """A fitted classifier's `predict_proba`, in the form that a run stores."""
    return classifier._transforms()
