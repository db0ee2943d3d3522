"""A class's share of some rows, by prediction-powered inference (Angelopoulos et al., 2023).

Counting predictions is biased. With a residual r = answer − held-out probability for each row,

    the class's rows = Σ probabilities + Σ r

and random answers estimate the second sum. By Des Raj's estimator, one drawn from N rows gives

    Σ r ≈ the residuals of the rows that were labeled before it + N × its own

These estimates are averaged, each by the inverse of its chance and of its variance.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import gammaincinv, stdtrit

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.tasks.evidence import Evidence
from ssl_graph.tasks.intervals import wilson
from ssl_graph.tasks.sample import Sample

_FEW_UNKNOWN = 0.1  # If no more of the rows lack a sure label, a share needs no random answer.
_UNFORESEEN = 0.12  # The share of the variance that the probabilities are taken not to foretell.
_SHARED = 0.12  # The variance is so much larger, since each answer also trains the other folds.
_FEW_CASES = 3  # Wilson's interval stays too far from 0 for fewer.
_PRIOR_ANSWERS = 20  # With so many, their residuals count as much as the variance that is foreseen.


@dataclass(frozen=True, eq=False)
class Ledger:
    """What is known of each row. `rows` are the labeled ones, in the order of their draws."""

    predicted: np.ndarray  # (all rows, classes), by models that did not see the row's label.
    skipped: np.ndarray  # For all rows, the weight of a random question that got no answer.
    added_at: np.ndarray  # For all rows, when they came into the data.
    rows: np.ndarray
    truth: np.ndarray  # (rows, classes): 1, 0 or UNLABELED.
    labeled_at: np.ndarray
    turns: np.ndarray  # When each was drawn, or else labeled.
    weights: np.ndarray  # 0 unless it was drawn at random.
    is_sure: np.ndarray  # False where the label may be a prediction that was confirmed unread.

    @classmethod
    def of(cls, evidence: Evidence, sample: Sample) -> Self:
        """A copy of a labeled row counts as if it had been labeled just after that."""
        labels, count = evidence.labels, len(evidence.ids)
        is_taught = labels.is_taught & evidence.is_readable
        originals = np.where(is_taught, np.arange(count), evidence.groups.copy_among(is_taught))
        predicted = held_out_outputs(evidence).clip(0, 1)
        fair, unanswered = sample.counted, sample.take(sample.labeled_at < 0)
        weights, skipped, turns = np.zeros(count), np.zeros(count), labels.labeled_at + 0.75
        weights[fair.rows], turns[fair.rows] = fair.weights, fair.drawn_at
        skipped[unanswered.rows] = unanswered.weights

        rows = np.flatnonzero(originals >= 0)
        rows = rows[np.lexsort((~is_taught[rows], turns[originals[rows]]))]
        originals = originals[rows]
        predicted[rows] = predicted[originals]
        truth = labels.has(evidence.decision.classes, originals)
        added_at, is_sure = labels.added_at.astype(float), ~labels.may_be_confirmed[originals]
        added_at[rows] = np.minimum(added_at[rows], turns[originals] - 0.75)
        times = labels.labeled_at[originals], turns[originals]
        return cls(predicted, skipped, added_at, rows, truth, *times, weights[rows], is_sure)

    def without_model(self) -> Self:
        return replace(self, predicted=np.broadcast_to(np.float32(0), self.predicted.shape))

    def unsure_before(self, time: float) -> Self:
        return replace(self, is_sure=self.is_sure & (self.labeled_at >= time))

    def unknown_before(self, times: np.ndarray) -> Self:
        """As if a label said nothing of a class until its time. Nor does their model, then."""
        truth = np.where(self.labeled_at[:, None] < times, UNLABELED, self.truth)
        return replace(self, truth=truth, predicted=self.predicted * (times == 0))

    def answers(self, members: np.ndarray) -> int:
        """How many of these rows are random answers."""
        return int(np.count_nonzero(self.weights[np.isin(self.rows, members)]))

    def shares(self, members: np.ndarray, least_answers: int) -> np.ndarray:
        """(3, classes): each share of these rows, and the ends of its interval. NaN is unknown."""
        size, places = len(members), np.flatnonzero(np.isin(self.rows, members))
        truth, is_sure = self.truth[places], self.is_sure[places, None]
        found = np.sum((truth == 1) & is_sure, axis=0)
        unknown = size - np.sum((truth != UNLABELED) & is_sure, axis=0)
        answers = np.sum((truth != UNLABELED) & (self.weights[places, None] > 0), axis=0)

        rates = self._rates(members, places, found, unknown.clip(1), answers)
        rates[1:, answers < least_answers] = [[0], [1]]
        # Where neither a label nor a prediction shows a class, no row may have it. Or all may.
        p = self.predicted[members]
        rates[1, (found == 0) & (p.max(axis=0) < 0.5)] = 0
        rates[2, (found == size - unknown) & (p.min(axis=0) > 0.5)] = 1
        is_known = (answers >= least_answers) | (unknown <= _FEW_UNKNOWN * size)
        counts = found + unknown * rates.clip(0, 1)
        counts[1:] = counts[1:].round()  # Rows come whole, which matters in a small group.
        counts[0] = counts[0].clip(counts[1], counts[2])
        return np.where(is_known, counts / size, np.nan)

    def _rates(
        self,
        members: np.ndarray,
        places: np.ndarray,
        found: np.ndarray,
        unknown: np.ndarray,
        answers: np.ndarray,
    ) -> np.ndarray:
        """As `shares`, among the `unknown` rows. So many others are `found` to have each class."""
        truth, p = self.truth[places], self.predicted[self.rows[places]].astype(np.float64)
        is_known, is_unsure = truth != UNLABELED, ~self.is_sure[places, None]
        residuals = np.where(is_known, truth - p, 0)
        # A draw says nothing of rows that came after it, or of predictions that were confirmed
        # before it, and counts less for that.
        absent, expected_absent = self._added_after(self.turns[places], members)
        unsure_yes, unsure_no = (_before(is_unsure & (truth == each)) for each in (1, 0))
        drawn_from = (len(members) - absent - _before(is_known)).clip(1)
        beyond_it = absent + unsure_yes + unsure_no
        variances = drawn_from * (drawn_from - 1) + answers * beyond_it**2
        weights = self.weights[places, None] * is_known / variances.clip(1)
        weights /= weights.sum(axis=0).clip(1e-300)

        total = self.predicted[members].sum(axis=0, dtype=np.float64)
        total += np.sum(weights * (_before(residuals) + drawn_from * residuals), axis=0)
        total += np.where(answers, 0, residuals.sum(axis=0))
        rate = ((total - found) / unknown).clip(0, 1)
        factors = weights * drawn_from / unknown
        size = _effective_size(rate, factors, residuals, p, answers)
        size /= 1 + _SHARED * answers / max(1, np.count_nonzero(self.weights))
        # The few answers with the largest factors decide the variance (Satterthwaite).
        freedom = np.sum(factors**2, axis=0) ** 2 / np.sum(factors**4, axis=0).clip(1e-300)
        _, low, high = wilson(rate, size, stdtrit(freedom + _PRIOR_ANSWERS, 0.95))
        low, high = _for_few_cases(low, rate, size), 1 - _for_few_cases(1 - high, 1 - rate, size)

        # The added rows may have any class, and those predictions may be no better than chance.
        too_many = np.sum(weights * (expected_absent + unsure_yes * (1 - low)), axis=0) / unknown
        too_few = np.sum(weights * (absent - expected_absent + unsure_no * high), axis=0) / unknown
        # A question without an answer may have been of any class.
        skipped = self.skipped[members].sum()
        answered = 1 - skipped / (skipped + self.weights[places].sum() or 1)
        return np.array([rate, answered * low - too_many, 1 - answered * (1 - high) + too_few])

    def _added_after(self, times: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each time, how many of these rows came later, and the sum of their probabilities."""
        added = members[self.added_at[members] > 0]
        added = added[np.argsort(-self.added_at[added], kind="stable")]
        counts = np.searchsorted(-self.added_at[added], -times)
        sums = np.cumsum(self.predicted[added], axis=0, dtype=np.float64)
        return counts[:, None], np.pad(sums, [(1, 0), (0, 0)])[counts]


def _effective_size(
    rate: np.ndarray, factors: np.ndarray, residuals: np.ndarray, p: np.ndarray, answers: np.ndarray
) -> np.ndarray:
    """How many answers alone would measure a rate as well as `factors` × `residuals` do.

    A few residuals often all miss the model's rare errors, so its own doubt can widen them.
    """
    rate = (answers * rate + 0.5) / (answers + 1)
    of_an_answer = rate * (1 - rate)
    mean = np.sum(factors * residuals, axis=0) / factors.sum(axis=0).clip(1e-300)
    observed = np.sum((factors * (residuals - mean)) ** 2, axis=0) * answers / (answers - 1).clip(1)
    doubts = (1 - _UNFORESEEN) * p * (1 - p) + _UNFORESEEN * of_an_answer
    foreseen = np.sum(factors**2 * np.where(p.any(axis=0), doubts, of_an_answer), axis=0)
    variance = (answers * observed + _PRIOR_ANSWERS * foreseen) / (answers + _PRIOR_ANSWERS)
    return of_an_answer / np.maximum(variance, observed).clip(1e-12)


def _for_few_cases(low: Any, rate: np.ndarray, size: np.ndarray) -> Any:
    """Poisson's lower end in the place of Wilson's (Brown, Cai and DasGupta, 2001)."""
    cases = (rate * size).clip(1e-9)
    return np.where(cases < _FEW_CASES, np.minimum(low, gammaincinv(cases, 0.05) / size), low)


def _before(values: np.ndarray) -> np.ndarray:
    """For each row, the sum of the rows above it."""
    return np.cumsum(values, axis=0, dtype=np.float64) - values


def held_out_outputs(evidence: Evidence) -> np.ndarray:
    """The residuals are those of the folds' models, so the open rows need their output too."""
    p, held_out = evidence.probabilities.copy(), evidence.held_out
    if held_out is None:
        return p
    if len(held_out.compared):
        p += (held_out.unlabeled - p[held_out.compared]).mean(axis=0)
    p[held_out.compared], p[held_out.rows] = held_out.unlabeled, held_out.probabilities
    return p
