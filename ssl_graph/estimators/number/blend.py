"""The blend for numbers: its members' moments, weighed and calibrated on hidden labels."""

from collections.abc import Collection

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.auto.views import side_by_side
from ssl_graph.estimators.base import Context, Findings
from ssl_graph.estimators.blending import (
    Ensemble,
    Member,
    Prepared,
    fit_blend,
    heaviest_first,
    in_words,
    memory_of,
    reusable_work,
)
from ssl_graph.estimators.folds import FOLDS, Folds, deal, pool_of
from ssl_graph.estimators.number.calibration import Calibration, Scaling, tamed
from ssl_graph.estimators.number.members import NumberLearners

_COMPARED = 2000
# With fewer labels than this, twice as many folds hide fewer, since each label still teaches much.
_MANY_LABELS = 200


def fit_numbers(x: np.ndarray, y: np.ndarray, context: Context) -> tuple[Findings, Calibration]:
    """NaN means unlabeled. The transforms give each row a number, and its interval's two ends."""
    ensemble = NumberEnsemble(x, y, context)
    blend = fit_blend(ensemble)
    weights = heaviest_first(blend.used)
    views = [view for view in ensemble.learners.views if not view.is_joint]
    found = Findings(
        transforms=[blend.weighted_sum(), *blend.calibration.transforms],
        held_out=blend.held_out,
        embedding=[side_by_side(views)],
        choice=in_words(weights),
        weights=weights,
        importances=blend.importances,
        is_calibrated=blend.is_calibrated,
        memory=blend.memory,
    )
    return found, blend.calibration


class NumberEnsemble(Ensemble[str]):
    unlabeled = np.nan

    def __init__(self, x: np.ndarray, y: np.ndarray, context: Context) -> None:
        pool = pool_of(np.where(np.isnan(y), UNLABELED, 0), context.seed)
        self.x, memory = x[pool], memory_of(context, NumberEnsemble)
        self.learners = reusable_work(context, NumberEnsemble, pool)
        if self.learners is None:
            self.learners = NumberLearners(self.x, context)
        self._scaling = Scaling.of(y[~np.isnan(y)])
        if memory is None or not memory.is_calibrated:  # Folds of so few labels are quick too.
            context = context._replace(is_quick=False)
        elif context.is_quick:  # The calibration that it keeps is in those units.
            self._scaling = memory.calibration.scaling
        super().__init__(context, y, pool, Prepared(pool, self.learners))

    def fit(self, needed: Collection[str] | None) -> dict[str, Member]:
        return self.learners.fit(self._taught(self.labels))

    def predict_fold(
        self, labels: np.ndarray, rows: np.ndarray, needed: Collection[str] | None
    ) -> dict[str, np.ndarray]:
        members = self.learners.fit(self._taught(labels))
        return {name: member.predict(self.x, rows) for name, member in members.items()}

    def folds(self, groups: np.ndarray) -> Folds | None:
        generator, is_open = np.random.default_rng(self.context.seed), np.isnan(self.labels)
        labeled = generator.permutation(np.flatnonzero(~is_open))
        compared = generator.permutation(np.flatnonzero(is_open))[:_COMPARED]
        if len(labeled) < FOLDS or len(set(groups[labeled])) < 3:
            return None
        return deal(labeled, groups, compared, 2 * FOLDS if len(labeled) < _MANY_LABELS else FOLDS)

    def errors(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return predictions[:, 0] - self._taught(labels)

    def calibrate(self, predictions: np.ndarray, labels: np.ndarray) -> Calibration:
        count = int(np.sum(~np.isnan(self.labels)))
        return Calibration.fit(
            predictions, self._scaling.standardised(labels), self._scaling, count
        )

    def _taught(self, labels: np.ndarray) -> np.ndarray:
        return tamed(self._scaling.standardised(labels))
