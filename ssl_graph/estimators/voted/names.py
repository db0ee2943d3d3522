"""Classes from their names A, which are vectors among the rows X. Both have length 1."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.auto.means import diffused
from ssl_graph.estimators.blending import Member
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
    """The names are compared with `width` columns of the rows, from `start` on."""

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
        """Return each row's class, from the names alone."""
        return self._means(names, np.full(len(self.x), UNLABELED)).argmax(axis=1)[self._graph.node]

    def _nearest(self, names: np.ndarray, labels: np.ndarray) -> list[Transform]:
        """Return the transforms to softmax(X Aᵀ), with logits that the answers correct."""
        known = labels != UNLABELED
        x, mean = self.x[known], self.x.mean(axis=0)
        scaled = names / (0.5 * _spread(self.x @ names.T))
        targets = np.eye(len(names), dtype=np.float32)[labels[known]]
        correction = fit_softmax(x - mean, targets, freedom=3, offsets=x @ scaled.T)
        bias = correction.bias - correction.weights @ mean
        return [Linear(scaled + correction.weights, bias), Softmax()]

    def _means(self, names: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return each node's probabilities from the LogSumExp update μ ← Σ q z.

        Each mean μ is held near its class's name and its labeled rows.
        """
        walk, x, z = self._nodes
        known = np.flatnonzero(labels != UNLABELED)
        given, nodes = np.eye(len(names), dtype=np.float32)[labels[known]], self._graph.node[known]
        hold = _HOLD * _AS_MANY_LABELS / (_AS_MANY_LABELS + len(known) / len(names))
        scores = diffused(walk, x @ names.T, share=0.7, steps=10)
        shares = np.ones(len(names), np.float32)
        for _ in range(4):
            q = softmax(_logits(scores, shares), axis=1).clip(1e-9)
            shares = q.mean(axis=0) + np.float32(1e-4)
            q[nodes] = given
            means = _unit(_AS_MANY_LABELS * _unit(q.T @ z) + given.T @ z[nodes])
            scores = diffused(walk, z @ _unit(hold * names + means).T, share=0.5, steps=4)
        # Softer, with the same winner, so that the blend sees where it is unsure.
        return softmax(_logits(scores, shares) / 2, axis=1)

    @cached_property
    def _graph(self) -> RowGraph:
        return RowGraph(apply_transforms(self._centring, self.x), 10)

    @cached_property
    def _nodes(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """The graph's random walk, and each node's row, plain and smoothed."""
        x = np.empty((len(self._graph.copies), self.x.shape[1]), np.float32)
        x[self._graph.node] = self.x
        walk = random_walk(self._graph.weights)
        return walk, x, _unit(diffused(walk, x, share=0.5, steps=4))


def _logits(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return scores / (_TEMPERATURE * _spread(scores)) + _SHARES * np.log(shares)


def _spread(scores: np.ndarray) -> float:
    return float((scores - scores.mean(axis=1, keepdims=True)).std()) or 1.0
