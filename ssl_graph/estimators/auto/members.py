"""The members of the blend for one class a row.

To add one, add its line to what `_on_embedding` or `_on_table` returns. One that learns from
the labels alone should say so, since the best of those is the baseline.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import get_tags

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.auto.forest import grow_forest
from ssl_graph.estimators.auto.means import logsumexp_means, smoothed
from ssl_graph.estimators.auto.self_training import SelfTraining
from ssl_graph.estimators.auto.views import View, count_numeric, probes_of, total_variance, views_of
from ssl_graph.estimators.base import Context, SemiSupervisedClassifier
from ssl_graph.estimators.blending import Member
from ssl_graph.estimators.logistic import fit_logistic
from ssl_graph.estimators.poisson.equations import random_walk
from ssl_graph.estimators.poisson.graph import RowGraph
from ssl_graph.estimators.ridge import fit_ridge
from ssl_graph.features.transforms import Linear, Picked, Rbf, Softmax, Transform, apply_transforms

TREES = 150, 80  # Extra trees, and those of the random forest.
_FEW_LABELS = 4  # For each class, on average.
_MOST_LANDMARKS = 1500
_MOST_WEIGHTED_COLUMNS = 100
_supervised = partial(Member, is_supervised=True)


class Seat(NamedTuple):
    """What a member goes by, since every panel may have one of the same name."""

    panel: int
    name: str


class ClassShares(NamedTuple):
    """What is known of the classes' sizes."""

    stated: np.ndarray | None  # By the user.
    labels_show_them: bool

    def among(self, classes: np.ndarray) -> "ClassShares":
        """Return what holds if these are the only classes."""
        if self.stated is None:
            return self
        return self._replace(stated=self.stated[classes] / self.stated[classes].sum())

    def poisson(self, graph: RowGraph, labels: np.ndarray) -> np.ndarray:
        """Return each node's probabilities from Poisson learning that keeps to these sizes."""
        return graph.poisson(labels, self.stated, labels_show_shares=self.labels_show_them)


@dataclass(frozen=True, eq=False)
class Panel:
    """Fits the members of one view. What no label changes is worked out once, for all fits."""

    view: View
    n_neighbors: int
    estimators: Sequence[Any]  # The user's.
    seed: int

    def fit(self, labels: np.ndarray, shares: ClassShares) -> dict[str, Member]:
        """`labels` count from 0, and every class must have one."""
        if self.view.is_probe:
            return self._on_probe(labels)
        if self.view.is_table:
            members = self._on_table(labels, shares)
        else:
            members = self._on_embedding(labels, shares)
        for number, estimator in enumerate(self.estimators):
            name = f"{type(estimator).__name__}{number or ''}"
            members[name] = _users_member(estimator, self.view, labels)
        return members

    @cached_property
    def graph(self) -> RowGraph:
        return RowGraph(self.view.x, self.n_neighbors)

    @cached_property
    def _walk(self) -> sparse.csr_array:
        return random_walk(self.graph.weights)

    @cached_property
    def _smoothed_nodes(self) -> np.ndarray:
        return smoothed(self._walk, self.graph.rows)

    @cached_property
    def _self_training(self) -> SelfTraining:
        return SelfTraining(self.view.x, self.view.variance)

    @cached_property
    def _share_tried(self) -> float:
        """The share of the columns that a tree tries at each split.

        Numbers cost more to try than flags, and need it less.
        """
        factor = 1 if count_numeric(self.view.x) > 100 else 6
        return min(0.4, factor / np.sqrt(self.view.x.shape[1]))

    def _logistic_regression(self, labels: np.ndarray, balanced: bool = False) -> Member:
        """Its penalty follows ridge regression's, which left-out labels choose at little cost."""
        x = self.view.x
        of_ridge = fit_ridge(x, labels, self.view.variance).penalty * x.shape[1]
        return _supervised(0.7, [fit_logistic(x, labels, balanced, of_ridge / 10), Softmax()])

    def _on_probe(self, labels: np.ndarray) -> dict[str, Member]:
        ridge = fit_ridge(self.view.x, labels, self.view.variance)
        self_trained = self._self_training.fit(ridge.logits, labels)
        return {
            "ridge regression": _supervised(1.0, [ridge.logits, Softmax()]),
            "self-trained ridge": Member(2.0, [self_trained, Softmax()]),
        }

    def _on_embedding(self, labels: np.ndarray, shares: ClassShares) -> dict[str, Member]:
        """A member without transforms gives a new row the vote of its neighbours."""
        graph, z = self.graph, self._smoothed_nodes
        counts = graph.counts(labels)
        class_count = counts.shape[1]
        # So few labels say nothing of the classes' sizes, and an odd one can starve its class.
        knows_shares = shares.stated is not None or shares.labels_show_them
        are_few = counts.sum() < _FEW_LABELS * class_count and not knows_shares

        poisson = shares.poisson(graph, labels)
        smooth = fit_logistic(z[graph.node], labels, balanced=are_few)
        linear = apply_transforms([smooth, Softmax()], z)
        if are_few:  # The means are free to leave this start.
            start = graph.poisson(labels, np.full(class_count, 1 / class_count, np.float32))
        else:
            start = (poisson + linear) / 2
        means = logsumexp_means(self._walk, z, counts, start)
        return {
            "logistic regression": self._logistic_regression(labels, balanced=are_few),
            "Poisson": Member(1.0, transduction=poisson[graph.node]),
            "smoothed regression": Member(1.0, transduction=linear[graph.node]),
            "LogSumExp means": Member(1.5 if are_few else 1.0, transduction=means[graph.node]),
        }

    def _on_table(self, labels: np.ndarray, shares: ClassShares) -> dict[str, Member]:
        x, known = self.view.x, labels != UNLABELED
        examples = x[known], labels[known]
        extra, gains = grow_forest(*examples, TREES[0], self._share_tried, True, self.seed)
        forest, _ = grow_forest(*examples, TREES[1], self._share_tried, False, self.seed)
        # Distances count each column as far as the trees found it useful.
        useful = np.argsort(-gains, kind="stable")[:_MOST_WEIGHTED_COLUMNS]
        weigh = Picked(useful, np.sqrt(gains[useful] + 1e-9, dtype=np.float32))
        weighted = weigh(x)
        graph = RowGraph(weighted, self.n_neighbors)
        return {
            "extra trees": _supervised(1.5, [extra], importances=self.view.by_column(gains)),
            "random forest": _supervised(1.0, [forest]),
            "logistic regression": self._logistic_regression(labels),
            "weighted regression": _supervised(
                0.5, [weigh, fit_logistic(weighted, labels), Softmax()]
            ),
            "kernel regression": _supervised(0.7, [weigh, *_kernel_ridge(weighted, labels)]),
            "Poisson": Member(0.6, [weigh, graph.vote(shares.poisson(graph, labels))]),
        }


def panels_of(
    x: np.ndarray, context: Context, n_neighbors: int = 10, estimators: Sequence[Any] = ()
) -> list[Panel]:
    views = [*views_of(x, context.parts, context.shape, context.seed), *probes_of(x, context.parts)]
    return [Panel(view, n_neighbors, estimators, context.seed) for view in views]


def _kernel_ridge(x: np.ndarray, labels: np.ndarray) -> list[Transform]:
    known = np.flatnonzero(labels != UNLABELED)
    known = known[:: 1 + (len(known) - 1) // _MOST_LANDMARKS]
    kernel = Rbf(x[known], 1 / total_variance(x))
    targets = np.eye(labels.max() + 1)[labels[known]]
    mean = targets.mean(axis=0)
    weights = np.linalg.solve(kernel(x[known]) + 0.2 * np.eye(len(known)), targets - mean)
    return [kernel, Linear(5 * weights.T, 5 * mean), Softmax()]


@dataclass(frozen=True)
class Fitted:
    """A user's classifier as a transform. It is the one transform that cannot be stored."""

    estimator: Any
    classes: int

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if hasattr(self.estimator, "predict_proba"):
            return np.nan_to_num(self.estimator.predict_proba(x), nan=1 / self.classes)
        return np.eye(self.classes)[self.estimator.predict(x)]


def _users_member(estimator: Any, view: View, labels: np.ndarray) -> Member:
    """Fit a user's classifier. Ours and scikit-learn's semi-supervised ones get every row."""
    is_labeled = labels != UNLABELED
    is_semi_supervised = isinstance(estimator, SemiSupervisedClassifier) or (
        type(estimator).__module__.startswith("sklearn.semi_supervised")
    )
    rows = is_labeled | is_semi_supervised
    classifier = clone(estimator)
    if get_tags(classifier).input_tags.positive_only:  # Views are centred.
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import MinMaxScaler

        classifier = make_pipeline(MinMaxScaler(clip=True), classifier)
    try:
        fitted = Fitted(classifier.fit(view.x[rows], labels[rows]), labels.max() + 1)
        return Member(1.0, [fitted], fitted(view.x))
    except ValueError as error:
        raise ValueError(
            f"{estimator} failed on {view.name} with {is_labeled.sum()} labels, of which "
            f"cross-validation hides some: {error}"
        ) from error
