"""A student of the votes: softmax regression on each row's shares of votes, Q.

The answers then correct it: logits = ½ student + W x + b, and only answers train W and b.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.votes import Votes
from ssl_graph.estimators.auto.forest import grow_forest
from ssl_graph.estimators.auto.views import View
from ssl_graph.estimators.blending import Member
from ssl_graph.estimators.voted.regression import fit_softmax
from ssl_graph.features.transforms import Branches, Linear, Softmax, Transform

_FREEDOM, _TREES = 3, 60


class Taught(NamedTuple):
    """What the students have learned from the votes alone."""

    linear: Linear
    trees: list[Transform]  # For a table, whose classes a plane may not part.


class Students:
    def __init__(self, views: Sequence[View], seed: int) -> None:
        sizes = [view.variance**-0.5 for view in views]
        self.to_x: Transform = Branches([view.transforms for view in views], sizes)
        self._x = np.hstack([np.float32(s) * view.x for s, view in zip(sizes, views, strict=True)])
        self._is_table, self._seed = views[0].is_table, seed

    def teach(self, votes: Votes) -> Taught:
        """Without a vote, every class gets even odds."""
        counts = votes.counts
        has_vote = counts.any(axis=1)
        x, q = self._x[has_vote], counts[has_vote]
        q /= q.sum(axis=1, keepdims=True)
        weights = q @ (q.sum(axis=0) + 1e-9) ** -0.5  # A rare class counts more.
        weights = weights * len(q) / (weights.sum() or 1)
        linear = fit_softmax(x, q * weights[:, None], _FREEDOM)
        if not self._is_table:
            return Taught(linear, trees=[])
        if not has_vote.any():  # No tree can be grown, but every fold needs the same members.
            return Taught(linear, trees=[linear, Softmax()])
        tie_breaks = np.random.default_rng(self._seed).random(q.shape) / 1e3
        majority = (q + tie_breaks).argmax(axis=1)
        forest, _ = grow_forest(x, majority, _TREES, 0.4, False, self._seed)
        return Taught(linear, [forest, Linear.widening(np.arange(majority.max() + 1), q.shape[1])])

    def fit(self, taught: Taught, labels: np.ndarray) -> dict[str, Member]:
        chains: dict[str, list[Transform]] = {"a student of the votes": [taught.linear, Softmax()]}
        if taught.trees:
            chains["trees of the votes"] = taught.trees
        if (labels != UNLABELED).any():
            chains["the student, corrected"] = [self._corrected(taught.linear, labels), Softmax()]
        return {name: Member(1.0, [self.to_x, *chain]) for name, chain in chains.items()}

    def _corrected(self, student: Linear, labels: np.ndarray) -> Linear:
        known = labels != UNLABELED
        half = Linear(student.weights / 2, student.bias / 2)
        targets = np.eye(len(half.bias), dtype=np.float32)[labels[known]]
        correction = fit_softmax(self._x[known], targets, _FREEDOM, offsets=half(self._x[known]))
        return Linear(half.weights + correction.weights, half.bias + correction.bias)
