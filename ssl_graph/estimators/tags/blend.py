"""The blend for tags: its members' scores, weighed and calibrated on rows with hidden tags."""

from collections.abc import Collection

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.votes import Votes
from ssl_graph.estimators.base import Context, Findings
from ssl_graph.estimators.blending import (
    Ensemble,
    Member,
    Memory,
    Prepared,
    fit_blend,
    in_words,
    mixed,
    reusable_work,
)
from ssl_graph.estimators.folds import FOLDS, Folds, deal
from ssl_graph.estimators.tags.calibration import Calibration
from ssl_graph.estimators.tags.hints import Hints
from ssl_graph.estimators.tags.members import TagLearners

_UNLABELED_ROWS = 4000
_ROWS_OF_EACH_VOTER = 20
_COMPARED = 1000
_EXEMPLARS = 5
# With fewer labels than this, twice as many folds hide fewer, since each label still teaches much.
_MANY_LABELS = 400


def fit_tags(x: np.ndarray, tags: np.ndarray, context: Context, votes: Votes | None) -> Findings:
    ensemble = TagEnsemble(x, tags, context, votes)
    blend = fit_blend(ensemble)
    scores = {name: blend.members[name].predict(ensemble.x) for name in blend.used}
    surest = np.argsort(-mixed(scores, blend.weights), axis=0)[:_EXEMPLARS]
    has_no_row = ~(tags == 1).any(axis=0)
    return Findings(
        transforms=[blend.weighted_sum(), *blend.calibration.transforms],
        held_out=blend.held_out,
        embedding=[ensemble.learners.to_features],
        choice=in_words(blend.used),
        weights=blend.used,
        importances=blend.importances,
        is_calibrated=blend.is_calibrated,
        memory=blend.memory,
        exemplars=ensemble.rows[np.unique(surest[:, has_no_row])],
        thresholds=[blend.calibration.threshold] * tags.shape[1],
    )


class TagEnsemble(Ensemble[str]):
    def __init__(
        self, x: np.ndarray, tags: np.ndarray, context: Context, votes: Votes | None
    ) -> None:
        pool = _pool_of(tags, votes, context.seed)
        self.x = x[pool]
        self.learners = reusable_work(context, TagEnsemble, pool) or TagLearners(self.x, context)
        self._hints = Hints(self.x, context.parts, votes.of_rows(pool) if votes else None)
        super().__init__(context, tags, pool, Prepared(pool, self.learners))

    def fit(self, needed: Collection[str] | None) -> dict[str, Member]:
        return self.learners.fit(self.labels, self._hints)

    def predict_fold(
        self, labels: np.ndarray, rows: np.ndarray, needed: Collection[str] | None
    ) -> dict[str, np.ndarray]:
        members = self.learners.fit(labels, self._hints)
        return {name: member.predict(self.x, rows) for name, member in members.items()}

    def folds(self, groups: np.ndarray) -> Folds | None:
        is_labeled = (self.labels != UNLABELED).any(axis=1)
        generator = np.random.default_rng(self.context.seed)
        labeled = generator.permutation(np.flatnonzero(is_labeled))
        compared = generator.permutation(np.flatnonzero(~is_labeled))[:_COMPARED]
        if len(labeled) < FOLDS or len(set(groups[labeled])) < 3:
            return None
        return deal(labeled, groups, compared, 2 * FOLDS if len(labeled) < _MANY_LABELS else FOLDS)

    def errors(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return (predictions - labels)[labels != UNLABELED]

    def calibrate(self, predictions: np.ndarray, labels: np.ndarray) -> Calibration:
        return Calibration.fit(predictions, labels)

    def for_quick_fit(self, memory: Memory) -> Memory:
        """Give all tags one centre, since tags may have been added or moved."""
        centres = np.full(self.labels.shape[1], memory.calibration.centres.mean())
        return memory._replace(calibration=memory.calibration._replace(centres=centres))


def _pool_of(tags: np.ndarray, votes: Votes | None, seed: int) -> np.ndarray:
    """Return the rows to learn from, in order: the labeled ones, and a sample of the others."""
    in_pool = (tags != UNLABELED).any(axis=1)
    in_pool[np.random.default_rng(seed).permutation(len(tags))[:_UNLABELED_ROWS]] = True
    if votes:
        for cast in votes.cast.T:  # A rare rule's rows must not be left out.
            in_pool[np.flatnonzero(cast != UNLABELED)[:_ROWS_OF_EACH_VOTER]] = True
    return np.flatnonzero(in_pool)
