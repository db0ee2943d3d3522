"""What the voters teach, blended with any classifier of the answers alone.

Held-out answers set the weights, so voters count only as far as the answers bear them out.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.votes import Votes
from ssl_graph.estimators.auto.weights import calibrated, class_errors
from ssl_graph.estimators.base import Context, Findings, StorableClassifier, fit_storable
from ssl_graph.estimators.blending import (
    Ensemble,
    Member,
    Prepared,
    fit_blend,
    heaviest_first,
    in_words,
    reusable_work,
)
from ssl_graph.estimators.folds import MAX_UNLABELED, Folds, pool_of, renumbered
from ssl_graph.estimators.voted.folds import ALONE, voted_folds
from ssl_graph.estimators.voted.learners import VoterLearners
from ssl_graph.features.transforms import Linear, Transform, apply_transforms

_EXEMPLARS = 5  # For each class.
_EXEMPLAR_CANDIDATES = 2000


def fit_voted(
    estimator: StorableClassifier, x: Any, y: np.ndarray, context: Context, votes: Votes | None
) -> Findings:
    """`y` counts among the votes' classes, of which any number may lack a label."""
    if votes is None:
        return fit_storable(estimator, x, y, context)
    alone = None
    # Until the classifier can be cross-validated, nothing could show how much it should count.
    if (np.bincount(y[y != UNLABELED]) > 1).sum() > 1:
        alone = fit_storable(estimator, x, renumbered(y)[0], context)
    ensemble = VotedEnsemble(x, y, context, votes, alone)
    blend = fit_blend(ensemble)

    weights, weighted_sum = heaviest_first(blend.used), blend.weighted_sum()
    candidates = np.random.default_rng(context.seed).permutation(ensemble.pool)
    candidates = candidates[:_EXEMPLAR_CANDIDATES]
    return Findings(
        transforms=[weighted_sum, blend.calibration],
        held_out=blend.held_out,
        embedding=alone.embedding if alone else [ensemble.voters.students.to_x],
        choice=in_words(weights),
        weights=weights,
        importances=blend.importances,
        is_calibrated=blend.is_calibrated,
        memory={**alone.memory, **blend.memory} if alone else blend.memory,
        exemplars=_exemplars(apply_transforms([weighted_sum], x[candidates]), candidates, y),
    )


class VotedEnsemble(Ensemble[str]):
    """The voters' learners learn from a pool of the rows, but a fold may predict any row."""

    def __init__(
        self, x: Any, y: np.ndarray, context: Context, votes: Votes, alone: Findings | None
    ) -> None:
        voted = np.flatnonzero((votes.cast != UNLABELED).any(axis=1))
        voted = np.random.default_rng(context.seed).permutation(voted)[:MAX_UNLABELED]
        self.pool = pool = np.union1d(pool_of(y, context.seed), voted)
        earlier = reusable_work(context, VotedEnsemble, pool)
        self.voters = VoterLearners(x[pool], y[pool], context, votes.of_rows(pool), earlier)
        self._x, self._class_count, self._alone = x, votes.classes, alone
        super().__init__(context, y, np.arange(len(y)), Prepared(pool, self.voters))

    def fit(self, needed: Collection[str] | None) -> dict[str, Member]:
        members = self.voters.fit(self.labels[self.pool])
        if self._alone:
            members[ALONE] = self._member_of(self._alone)
        return members

    def predict_fold(
        self, labels: np.ndarray, rows: np.ndarray, needed: Collection[str] | None
    ) -> dict[str, np.ndarray]:
        members = self.voters.fit(labels[self.pool])
        return {name: member.predict(self._x, rows) for name, member in members.items()}

    def folds(self, groups: np.ndarray) -> Folds | None:
        return voted_folds(self.labels, self._class_count, self._alone, groups, self.context.seed)

    def errors(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return class_errors(predictions, labels)

    def calibrate(self, predictions: np.ndarray, labels: np.ndarray) -> Transform:
        return calibrated(predictions, labels)

    def baseline(
        self, predictions: Mapping[str, np.ndarray], labels: np.ndarray
    ) -> tuple[np.ndarray | None, str]:
        guesses = predictions[ALONE].argmax(axis=1) if self._alone else None
        return guesses, ALONE

    def _member_of(self, alone: Findings) -> Member:
        """Its prior grows with the answers, and with the share of the classes that have one."""
        answers = self.labels[self.labels != UNLABELED]
        classes, count = np.unique(answers), len(answers)
        in_all, for_each_class = min(1, count / 100), min(1, count / (10 * self._class_count))
        prior = 2 * in_all**1.5 * for_each_class * (len(classes) / self._class_count) ** 2
        transforms = [*alone.transforms, Linear.widening(classes, self._class_count)]
        return Member(prior, transforms, importances=alone.importances)


def _exemplars(p: np.ndarray, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each class with few labels, return some of the surer half of the rows predicted as it."""
    counts = np.bincount(y[y != UNLABELED], minlength=p.shape[1])
    predicted, exemplars = p.argmax(axis=1), []
    for number in np.unique(predicted):
        members = np.flatnonzero(predicted == number)
        surer = members[p[members, number] >= np.median(p[members, number])]
        exemplars.append(rows[surer[: max(0, _EXEMPLARS - counts[number])]])
    return np.concatenate(exemplars)
