"""Classes from their names A, which are vectors among the rows X. Both have length 1."""

from functools import cached_property

import numpy as np
from scipy.special import softmax

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.auto.members import Member
from ssl_graph.estimators.poisson.equations import random_walk
from ssl_graph.estimators.poisson.graph import RowGraph
from ssl_graph.estimators.voted.regression import fit_softmax
from ssl_graph.features.transforms import (
    Linear,
    Softmax,
    Span,
    Transform,
    UnitLength,
    apply_transforms,
)

_unit = UnitLength()
_HOLD, _SHARES = 0.6, 0.6  # How much a class's name counts, and its share of the rows.
_TEMPERATURE = 0.125
_AS_MANY_LABELS = 3  # So much the unlabeled rows count in a class's mean.


class NameLearners:
    def __init__(self, x: np.ndarray, start: int, width: int) -> None:
        zeros, ones = np.zeros(width, np.float32), np.ones(width, np.float32)
        self._to_x: list[Transform] = [Span(start, zeros, ones), _unit]
        self.x = apply_transforms(self._to_x, x)
        self._centring: list[Transform] = [Span(0, self.x.mean(axis=0), ones), _unit]

    def fit(self, names: np.ndarray, labels: np.ndarray) -> dict[str, Member]:
        means = [*self._centring, self._graph.vote(self._means(names, labels))]
        # Where classes are not topics, the graph does harm. Only answers can show that.
        prior = 1.0 if (labels != UNLABELED).any() else 0.05
        return {
            "the nearest name": Member(prior, [*self._to_x, *self._nearest(names, labels)]),
            "means near the names": Member(1.0, [*self._to_x, *means]),
        }

    def classes(self, names: np.ndarray) -> np.ndarray:
        """Each row's, from the names alone."""
        return self._means(names, np.full(len(self.x), UNLABELED)).argmax(axis=1)[self._graph.node]

    def _nearest(self, names: np.ndarray, labels: np.ndarray) -> list[Transform]:
        """Logits X Aᵀ, which the answers correct."""
        x, mean = self.x[known := labels != UNLABELED], self.x.mean(axis=0)
        scaled = names / (0.5 * _spread(self.x @ names.T))
        targets = np.eye(len(names), dtype=np.float32)[labels[known]]
        own = fit_softmax(x - mean, targets, 3, x @ scaled.T)
        return [Linear(scaled + own.weights, own.bias - own.weights @ mean), Softmax()]

    def _means(self, names: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The LogSumExp update μ ← Σ q z, held near each class's name and its labeled rows."""
        (walk, x, z), known = self._nodes, np.flatnonzero(labels != UNLABELED)
        given, nodes = np.eye(len(names), dtype=np.float32)[labels[known]], self._graph.node[known]
        hold = _HOLD * _AS_MANY_LABELS / (_AS_MANY_LABELS + len(known) / len(names))
        scores, shares = _smoothed(walk, x @ names.T, 0.7, 10), np.ones(len(names), np.float32)
        for _ in range(4):
            q = softmax(_logits(scores, shares), axis=1).clip(1e-9)
            q[nodes], shares = given, q.mean(axis=0) + np.float32(1e-4)
            means = _unit(_AS_MANY_LABELS * _unit(q.T @ z) + given.T @ z[nodes])
            scores = _smoothed(walk, z @ _unit(hold * names + means).T, 0.5, 4)
        # Softer, with the same winner, so that the blend sees where it is unsure.
        return softmax(_logits(scores, shares) / 2, axis=1)

    @cached_property
    def _graph(self) -> RowGraph:
        return RowGraph(apply_transforms(self._centring, self.x), 10)

    @cached_property
    def _nodes(self) -> tuple:
        """The graph's random walk, and each node's row, plain and smoothed."""
        x = np.empty((len(self._graph.copies), self.x.shape[1]), np.float32)
        x[self._graph.node] = self.x
        return (walk := random_walk(self._graph.weights)), x, _unit(_smoothed(walk, x, 0.5, 4))


def _logits(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return scores / (_TEMPERATURE * _spread(scores)) + _SHARES * np.log(shares)


def _smoothed(walk: np.ndarray, start: np.ndarray, share: float, steps: int) -> np.ndarray:
    values = start
    for _ in range(steps):
        values = share * (walk @ values) + (1 - share) * start
    return values


def _spread(scores: np.ndarray) -> float:
    return float((scores - scores.mean(axis=1, keepdims=True)).std()) or 1.0
