"""The learners of the blend. A panel fits those of one view, for any number of labelings."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import get_tags

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.auto.forest import Forest
from ssl_graph.estimators.auto.means import logsumexp_means, smoothed
from ssl_graph.estimators.auto.views import View
from ssl_graph.estimators.base import SemiSupervisedClassifier
from ssl_graph.estimators.logistic import fit_logistic
from ssl_graph.estimators.poisson.equations import random_walk
from ssl_graph.estimators.poisson.graph import RowGraph
from ssl_graph.features.transforms import Linear, Picked, Rbf, Softmax, Transform, apply_transforms

TREES = 150, 80  # Extra trees, and those of the random forest.
_FEW_LABELS = 4  # A class, on average.
_MOST_LANDMARKS = 1500
_MOST_WEIGHTED = 100  # columns
_ROWS_A_TREE = 10_000


class Member(NamedTuple):
    prior: float  # Its weight before any evidence.
    probabilities: np.ndarray  # Of the view's rows.
    # From a row of the view to its probabilities. Without them, a new row's neighbours vote.
    transforms: Callable[[], list[Transform]] | None = None


@dataclass
class Panel:
    view: View
    n_neighbors: int
    estimators: Sequence[Any]
    seed: int
    shares: np.ndarray | None = None
    labels_show_shares: bool = False
    importances: np.ndarray | None = None  # Of a table's columns, in the last fit.

    def fit(self, labels: np.ndarray, classes: np.ndarray) -> dict[str, Member]:
        """`labels` count from 0 among `classes`, which are those that have a label."""
        shares = None if self.shares is None else self.shares[classes] / self.shares[classes].sum()
        poisson = partial(
            RowGraph.poisson,
            labels=labels,
            shares=shares,
            labels_show_shares=self.labels_show_shares,
        )
        fit = self._on_table if self.view.is_table else self._on_embedding
        return fit(labels, poisson) | {
            f"{type(estimator).__name__}{number or ''}": self._own(estimator, labels)
            for number, estimator in enumerate(self.estimators)
        }

    @cached_property
    def graph(self) -> RowGraph:
        return RowGraph(self.view.x, self.n_neighbors)

    @cached_property
    def smoothed(self) -> tuple[Any, np.ndarray]:
        """The graph's random walk, and its nodes' smoothed rows."""
        return (walk := random_walk(self.graph.weights)), smoothed(walk, self.graph.rows)

    @cached_property
    def _share_tried(self) -> float:
        """Of the columns, at each split. Numbers cost more to try than flags, and need it less."""
        sample = self.view.x[:: 1 + len(self.view.x) // 200]
        numbers = ((np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0) > 2).sum()
        return min(0.4, (1 if numbers > 100 else 6) / np.sqrt(sample.shape[1]))

    def _on_embedding(self, labels: np.ndarray, poisson: Callable) -> dict[str, Member]:
        graph, (walk, z) = self.graph, self.smoothed
        spread, counts = poisson(graph), graph.counts(labels)
        classes, says_shares = counts.shape[1], self.shares is not None or self.labels_show_shares
        # So few labels say nothing of the classes' sizes, and an odd one can starve its class.
        are_few = counts.sum() < _FEW_LABELS * classes and not says_shares
        linear = apply_transforms([fit_logistic(z[graph.node], labels, are_few), Softmax()], z)
        even = np.full(classes, 1 / classes, np.float32)  # The means are free to leave this start.
        start = graph.poisson(labels, even) if are_few else (spread + linear) / 2
        means = logsumexp_means(walk, z, counts, start)
        plain = fit_logistic(self.view.x, labels, are_few)
        return {
            "logistic regression": self._chain(0.7, plain, Softmax()),
            "Poisson": Member(1.0, spread[graph.node]),
            "smoothed regression": Member(1.0, linear[graph.node]),
            "LogSumExp means": Member(1.5 if are_few else 1.0, means[graph.node]),
        }

    def _on_table(self, labels: np.ndarray, poisson: Callable) -> dict[str, Member]:
        x, known = self.view.x, labels != UNLABELED
        options: dict[str, Any] = {
            "max_features": self._share_tried,
            "random_state": self.seed,
            "n_jobs": -1 if known.sum() > 1000 else None,
        }
        if known.sum() > _ROWS_A_TREE:
            options |= {"bootstrap": True, "max_samples": _ROWS_A_TREE}
        with warnings.catch_warnings(action="ignore"):  # Of many classes among few labels.
            extra = ExtraTreesClassifier(TREES[0], **options).fit(x[known], labels[known])
            forest = RandomForestClassifier(TREES[1], **options).fit(x[known], labels[known])
        # Distances count each column as far as the trees found it useful.
        importances = self.importances = extra.feature_importances_
        useful = np.argsort(-importances, kind="stable")[:_MOST_WEIGHTED]
        scale = np.sqrt(importances[useful] + 1e-9, dtype=np.float32)
        weigh = Picked(useful, scale)
        graph = RowGraph(weighted := weigh(x), self.n_neighbors)
        spread = poisson(graph)
        return {
            "extra trees": Member(1.5, extra.predict_proba(x), lambda: [Forest.of(extra)]),
            "random forest": Member(1.0, forest.predict_proba(x), lambda: [Forest.of(forest)]),
            "logistic regression": self._chain(0.7, fit_logistic(x, labels), Softmax()),
            "weighted regression": self._chain(
                0.5, weigh, fit_logistic(weighted, labels), Softmax()
            ),
            "kernel regression": self._chain(0.7, weigh, *_kernel_ridge(weighted, labels)),
            "Poisson": Member(0.6, spread[graph.node], lambda: [weigh, graph.vote(spread)]),
        }

    def _chain(self, prior: float, *transforms: Transform) -> Member:
        return Member(prior, apply_transforms(transforms, self.view.x), lambda: list(transforms))

    def _own(self, estimator: Any, labels: np.ndarray) -> Member:
        """A user's classifier. Ours and scikit-learn's semi-supervised ones get every row."""
        takes_all = isinstance(estimator, SemiSupervisedClassifier) or (
            type(estimator).__module__.startswith("sklearn.semi_supervised")
        )
        rows = takes_all | (labels != UNLABELED)
        own = clone(estimator)
        if get_tags(own).input_tags.positive_only:  # Views are centred.
            own = make_pipeline(MinMaxScaler(clip=True), own)
        try:
            fitted = Fitted(own.fit(self.view.x[rows], labels[rows]), labels.max() + 1)
            return Member(1.0, fitted(self.view.x), lambda: [fitted])
        except ValueError as error:
            count = np.sum(labels != UNLABELED)
            raise ValueError(
                f"{estimator} failed on {self.view.name} with {count} labels, of which "
                f"cross-validation hides some: {error}"
            ) from error


@dataclass(frozen=True)
class Fitted:
    """A user's classifier as a transform. It is the one transform that cannot be stored."""

    estimator: Any
    classes: int

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if hasattr(self.estimator, "predict_proba"):
            return np.nan_to_num(self.estimator.predict_proba(x), nan=1 / self.classes)
        return np.eye(self.classes)[self.estimator.predict(x)]


def _kernel_ridge(x: np.ndarray, labels: np.ndarray) -> list[Transform]:
    known = np.flatnonzero(labels != UNLABELED)
    known = known[:: 1 + (len(known) - 1) // _MOST_LANDMARKS]
    kernel = Rbf(x[known], 1 / (float(x.var(axis=0).sum()) or 1.0))
    targets = np.eye(labels.max() + 1)[labels[known]]
    mean = targets.mean(axis=0)
    weights = np.linalg.solve(kernel(x[known]) + 0.2 * np.eye(len(known)), targets - mean)
    return [kernel, Linear(5 * weights.T, 5 * mean), Softmax()]
