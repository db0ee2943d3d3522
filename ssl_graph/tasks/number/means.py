"""The mean of all rows and of each group, by prediction-powered inference, as in `ledger.py`.

A random answer was drawn from N rows, and some of those have been labeled since. So

    the residuals of the rows that are still open ≈ N × its own − the residuals of those
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from ssl_graph.data.groups import Breakdown
from ssl_graph.tasks.assessment import LEAST_LABELS, Group, Share, SharesBy
from ssl_graph.tasks.evidence import Evidence
from ssl_graph.tasks.intervals import Estimate
from ssl_graph.tasks.ledger import held_out_outputs
from ssl_graph.tasks.number.scores import amount, lack_of_answers
from ssl_graph.tasks.sample import Sample
from ssl_graph.tasks.share_words import LEAST_IN_A_GROUP
from ssl_graph.tasks.shares import differences

_PRIOR_ANSWERS = 10  # With so many, a group's residuals count as much as its intervals' widths.
_SHARED = 0.15  # The variance is so much larger, since each answer also trains the other folds.
_LONG_TAILS = 1.2  # And so many times, since residuals are far from normal.


@dataclass(frozen=True, eq=False)
class Means:
    """Each array but the sample's has a value for each row."""

    sample: Sample
    predicted: np.ndarray  # By models that did not see the row's label.
    deviations: np.ndarray  # That the residuals are foreseen to have.
    residuals: np.ndarray  # NaN where there is no label.
    labeled_at: np.ndarray
    is_unsure: np.ndarray  # Where the label may be a prediction that was confirmed unread.

    @classmethod
    def of(cls, evidence: Evidence, numbers: np.ndarray, sample: Sample) -> Self:
        """A copy of a labeled row has that row's label."""
        labels, p = evidence.labels, held_out_outputs(evidence).astype(np.float64)
        is_taught, rows = labels.is_taught & evidence.is_readable, np.arange(len(numbers))
        originals = np.where(is_taught, rows, evidence.groups.copy_among(is_taught))
        originals = np.where(originals < 0, rows, originals)
        p, is_unsure = p[originals], labels.may_be_confirmed[originals]
        residuals, widths = numbers[originals] - p[:, 0], p[:, 2] - p[:, 1]
        widths = widths.clip(0) + (np.abs(widths).mean() / 4 or 1)
        telling = sample.counted.rows if sample.size else np.flatnonzero(is_taught)
        deviations = widths * np.sqrt(np.mean((residuals / widths)[telling] ** 2))
        return cls(sample, p[:, 0], deviations, residuals, labels.labeled_at[originals], is_unsure)

    def of_rows(self, members: np.ndarray, least_answers: int = LEAST_LABELS) -> Estimate | None:
        residuals = self.residuals[members]
        is_open, is_unsure = np.isnan(residuals), self.is_unsure[members]
        own = self.sample.take(np.isin(self.sample.rows, members))
        total, reach = self.predicted[members].sum() + np.nansum(residuals), 0.0
        if (is_open | is_unsure).any() and own.size < least_answers:
            return None
        if is_open.any():
            correction, reach = self._open_residuals(members, own.counted)
            total += correction
            # A question without an answer may have been of another kind than the answered ones.
            skipped = own.unanswered_weight / own.weights.sum()
            reach += skipped * self.deviations[members[is_open]].sum()
        # No answer shows how far the confirmed predictions are off.
        reach += self.deviations[members[is_unsure]].sum()
        return Estimate(*(total + np.array([0, -reach, reach])) / len(members))

    def by(self, breakdown: Breakdown, rows: np.ndarray) -> SharesBy:
        overall, codes, groups = _column(self.of_rows(rows)), breakdown.codes[rows], []
        variance = np.array([self.predicted[rows].var() + np.mean(self.deviations[rows] ** 2)])
        tests = len(set(codes)) if len(set(codes)) != 2 else 1  # Two groups mirror each other.
        for code in np.unique(codes):
            members = rows[codes == code]
            mean = self.of_rows(members, LEAST_IN_A_GROUP)
            sign = differences(_column(mean), overall, variance, len(members), len(rows), tests)
            figures = {"label": Share(**amount(mean).as_keys("mean"), differs=sign.item())}
            answers = int(np.isin(self.sample.counted.rows, members).sum())
            name = breakdown.names[code]
            groups.append(Group(name=name, rows=len(members), answers=answers, classes=figures))
        return SharesBy(by=breakdown.by, is_time=breakdown.is_time, groups=groups, measure="mean")

    def _open_residuals(self, members: np.ndarray, fair: Sample) -> tuple[float, float]:
        """Their sum, and the reach of its interval."""
        known = members[~np.isnan(self.residuals[members])]
        known = known[np.argsort(-self.labeled_at[known], kind="stable")]
        since = np.searchsorted(-self.labeled_at[known], -np.floor(fair.drawn_at), "right")
        drawn_from = len(members) - len(known) + since
        sums = np.r_[0, np.cumsum(self.residuals[known])][since]
        estimates = drawn_from * self.residuals[fair.rows] - sums
        weights = fair.weights / drawn_from**2
        weights /= weights.sum()
        estimate, count = weights @ estimates, fair.size

        observed = np.sum((weights * (estimates - estimate)) ** 2) * count / (count - 1)
        foreseen = np.sum((weights * drawn_from * self.deviations[fair.rows]) ** 2)
        variance = (count * observed + _PRIOR_ANSWERS * foreseen) / (count + _PRIOR_ANSWERS)
        variance = max(variance, observed) * _LONG_TAILS * (1 + _SHARED * count / self.sample.size)
        variance *= 1 + lack_of_answers(self.sample.size)
        variance *= 1 - weights @ (np.minimum(since, count) / drawn_from) / 2
        return estimate, stdtrit(count - 1 + _PRIOR_ANSWERS, 0.95) * np.sqrt(variance)


def _column(estimate: Estimate | None) -> np.ndarray:
    return np.array(estimate or [np.nan] * 3)[:, None]
