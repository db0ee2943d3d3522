"""The blend, with scikit-learn's interface."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.auto.ensemble import ClassEnsemble
from ssl_graph.estimators.auto.members import ClassShares, panels_of
from ssl_graph.estimators.base import (
    Context,
    Findings,
    StorableClassifier,
    checked_rows,
    require_room,
)
from ssl_graph.estimators.blending import (
    fit_blend,
    heaviest_first,
    in_words,
    memory_of,
    reusable_work,
)
from ssl_graph.estimators.folds import pool_of, seed_of
from ssl_graph.estimators.labels import class_indices, require_two_classes, split_labels
from ssl_graph.estimators.poisson.shares import is_auto, labels_show_shares, stated_shares
from ssl_graph.features.transforms import apply_transforms


@dataclass(eq=False, repr=False, kw_only=True)
class AutoClassifier(StorableClassifier, BaseEstimator):
    """Blends trees, regressions and graph learners, as far as the labels bear each one out.

    X holds a table's columns, embeddings, or images (rows, channels, height, width).

    Args:
        estimators: further scikit-learn classifiers for the blend.
        n_neighbors: how many rows each row is joined to in a graph.
        class_shares: as for `PoissonClassifier`.

    Attributes:
        classes_: the sorted labels, without −1.
        transduction_: a label for each training row. Given labels are kept.
        weights_: each member's share of the blend, by its name.
        calibrated_: whether there were labels enough to calibrate `predict_proba`.
    """

    _scores_all_rows = True

    estimators: Sequence[Any] = ()
    n_neighbors: int = 10
    class_shares: Any = "auto"
    random_state: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """−1 in y means unlabeled."""
        self._fit_in(Context(), X, y)
        predicted = self.predict(X)
        is_labeled, given = split_labels(y)
        predicted[is_labeled] = given
        self.transduction_ = predicted
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "classes_")
        p = apply_transforms(self._blend, self._flat(X, reset=False)[0]).astype(np.float64)
        return p / p.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit_in(self, context: Context, x: Any, y: Any) -> Findings:
        self._check_settings()
        is_labeled, given = split_labels(y)
        x, shape = self._flat(x, reset=True)
        check_consistent_length(x, is_labeled)
        classes = np.unique(given)
        require_two_classes(classes)
        require_room(len(x), len(classes), "classes")
        context = context._replace(shape=context.shape or shape, seed=seed_of(self.random_state))
        ensemble = self._ensemble(context, x, class_indices(is_labeled, given, classes), classes)
        blend = fit_blend(ensemble)

        self.classes_, self.calibrated_, self.weights_ = classes, blend.is_calibrated, {}
        by_view = defaultdict[str, dict[str, float]](dict)
        for seat, weight in heaviest_first(blend.used).items():
            view = ensemble.panels[seat.panel].view.name
            self.weights_[f"{seat.name} on {view}"] = by_view[view][seat.name] = weight
        self._blend = ensemble.transforms(blend, storable=False)
        stored = ensemble.transforms(blend, storable=True) if self.estimators else self._blend
        return Findings(
            transforms=stored,
            held_out=blend.held_out,
            embedding=ensemble.embedding(blend),
            choice="; ".join(f"on {view}: {in_words(each)}" for view, each in by_view.items()),
            weights=self.weights_,
            importances=blend.importances,
            is_calibrated=blend.is_calibrated,
            memory=blend.memory,
        )

    def _ensemble(
        self, context: Context, x: np.ndarray, labels: np.ndarray, classes: np.ndarray
    ) -> ClassEnsemble:
        pool, memory = pool_of(labels, context.seed), memory_of(context, ClassEnsemble)
        label_count = np.sum(labels != UNLABELED)
        if memory is None:  # Only cross-validation can tell which views a quick fit may skip.
            context = context._replace(is_quick=False)
        elif context.is_quick and np.sum(labels[memory.prepared.pool] != UNLABELED) == label_count:
            pool = memory.prepared.pool  # It still holds every label, and a new one needs graphs.
        panels = reusable_work(context, ClassEnsemble, pool)
        if panels is None:
            panels = panels_of(x[pool], context, int(self.n_neighbors), self.estimators)
        shares = ClassShares(
            stated_shares(self.class_shares, classes),
            is_auto(self.class_shares) and labels_show_shares(panels[0].view.x, labels[pool]),
        )
        return ClassEnsemble(context, labels, pool, panels, shares)

    def _flat(self, X: Any, reset: bool) -> tuple[np.ndarray, tuple[int, ...]]:
        """Return the examples as flat rows, and the shape that one of them had."""
        shape = getattr(X, "shape", ())[1:]
        if len(shape) > 1:
            X = np.reshape(X, (len(X), -1))
            shape = (1, *shape)[-3:]  # A grey image may come without an axis for its channel.
            if shape[-1] == 3 and shape[0] > 3:
                raise ValueError("images need their channels first: pass X.transpose(0, 3, 1, 2)")
        x = checked_rows(self, X, reset)
        return x, shape or x.shape[1:]

    def _check_settings(self) -> None:
        if not isinstance(self.n_neighbors, Integral) or self.n_neighbors < 1:
            raise ValueError(f"n_neighbors={self.n_neighbors!r} is not a whole number above 0")
        if not isinstance(self.estimators, list | tuple) or not all(
            isinstance(each, BaseEstimator) and is_classifier(each) for each in self.estimators
        ):
            raise ValueError(f"estimators={self.estimators!r} is not a list of classifiers")
