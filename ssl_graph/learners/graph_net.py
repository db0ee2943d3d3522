"""The Lightning trainer with scikit-learn's interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted

from ssl_graph.config.compose import with_dataset
from ssl_graph.config.recipe import custom_settings
from ssl_graph.data.split import Split
from ssl_graph.estimators.base import SemiSupervisedClassifier
from ssl_graph.estimators.labels import class_indices, require_two_classes, split_labels
from ssl_graph.inputs.arrays.source import Arrays
from ssl_graph.inputs.custom import CustomDataset
from ssl_graph.inputs.loading import load_split
from ssl_graph.inputs.source import RECIPES
from ssl_graph.learners.run import train_on
from ssl_graph.models.pipeline import pipeline_of
from ssl_graph.reading.array_files import SIGNALS, as_numbers
from ssl_graph.tasks.decision import OneOf
from ssl_graph.tasks.one_class.task import OneClass


@dataclass(eq=False, repr=False, kw_only=True)
class GraphNetClassifier(SemiSupervisedClassifier, BaseEstimator):
    """Trains a network, with its graph, on an array of images or of features.

    Args:
        method, graph, model: as in `train.py`. None takes the method's own graph, and `mlp` for
            features or `small_cnn` for images.
        max_epochs, steps_per_epoch: the length of the run.
        overrides: any further ones of `train.py`, such as `["lambda=0.2", "augment.shift=2"]`.
        random_state: the run's `seed`, or a `RandomState` to draw it from.

    Attributes:
        classes_: the sorted labels, without −1.
    """

    method: str = "pi"
    graph: str | None = None
    model: str | None = None
    max_epochs: int = 6
    steps_per_epoch: int = 100
    overrides: Sequence[str] = ()
    random_state: Any = 0

    def fit(self, X: Any, y: Any) -> Self:
        """X is rows, signals or images, with channels first or last. −1 in y means unlabeled."""
        x, (is_labeled, given) = as_numbers(X), split_labels(y)
        check_consistent_length(x, is_labeled)
        classes = np.unique(given)
        require_two_classes(classes)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        keys = {
            "method": self.method,
            "graph": self.graph,
            "model": self.model,
            "trainer.max_epochs": self.max_epochs,
            "steps_per_epoch": self.steps_per_epoch,
            "seed": seed,
        }
        own = [f"{key}={value}" for key, value in keys.items() if value is not None]
        source = Arrays.of(x, class_indices(is_labeled, given, classes))
        recipe = RECIPES["columns" if x.ndim == 2 or source.layout in SIGNALS else "small images"]
        settings = custom_settings(recipe, [*own, *self.overrides])
        settings = with_dataset(
            settings, path=str(source.path), minus_one_is_class=False, numbers_are_classes=True
        )
        split: Split[CustomDataset] = load_split(settings, source=source)
        model, encoder = train_on(split, settings).model, split.dataset.corpus.encoder
        self._model = pipeline_of(OneClass(), OneOf(model.classes), encoder, model, None)
        self.classes_ = classes
        self._columns = list(X.columns) if isinstance(X, pd.DataFrame) else None
        self.n_features_in_ = int(np.prod(x.shape[1:]))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "classes_")
        if isinstance(X, pd.DataFrame) and self._columns not in (None, list(X.columns)):
            raise ValueError(f"X needs the columns that fit saw, in their order: {self._columns}")
        return self._model.predict_proba(as_numbers(X))
