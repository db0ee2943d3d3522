"""From a round's evidence to the errors of its predicted numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from ssl_graph.estimators.folds import HeldOut
from ssl_graph.tasks.assessment import LEAST_LABELS
from ssl_graph.tasks.decision import OneOf
from ssl_graph.tasks.evidence import Evidence
from ssl_graph.tasks.intervals import Estimate, Z
from ssl_graph.tasks.number.assessment import NumberAssessment
from ssl_graph.tasks.number.means import Means
from ssl_graph.tasks.number.scale import steps_of
from ssl_graph.tasks.number.scores import Scored, amount, figures_of
from ssl_graph.tasks.sample import FEW_OPEN, Sample, fair_sample

_SPREAD = 0.05  # Relative: how the errors of the folds' models differ from the final one's.
_BANDS = 0.15, 0.5, 0.85  # Quantiles of the predictions.
_MOST_PAIRS = 500


def assess(evidence: Evidence, numbers: np.ndarray) -> NumberAssessment:
    """`numbers` has each row's label, or NaN. A test set measures the model, if there is one."""
    given, held_out = numbers[evidence.labels.is_taught], evidence.held_out
    open_rows, median = int(evidence.is_predicted.sum()), float(np.median(given))
    found = NumberAssessment.without_a_model().as_json()
    found |= {"obstacle": None, "predicted": {}, "classes": {}, "median": median}
    found |= {"rows": open_rows if open_rows >= FEW_OPEN else None}
    found["calibrated"] = evidence.is_calibrated

    fair = Sample.plain(np.zeros(0, int), np.zeros((0, 2)))
    if held_out:
        fair = _fair_rows(held_out, evidence).without_outdated()
        found["pairs"] = _pairs(held_out.labels, held_out.probabilities)
    if test := evidence.test:
        count = len(test.truth)
        scored = Scored(test.truth[:, 0], test.probabilities[:, 0], np.ones(count))
        found |= {"labels": count, "labels_needed": 0, "rows": None}
        found |= {"basis": f"{count:,} test rows", "is_of_test_set": True}
        found |= figures_of(scored, scored.mean_error(), median, steps_of(given))
        found["pairs"] = _pairs(scored.answers, test.probabilities)
    elif held_out:
        found |= fair.account()
        if fair.size >= LEAST_LABELS:
            scored, sizes = _scored(fair, held_out, evidence), _sizes(fair, held_out)
            error = _error_of_open_rows(scored, fair, sizes[0] if sizes else 1)
            if sizes:
                scored = replace(scored, hardness=_hardness(scored, held_out, *sizes))
            found |= figures_of(scored, error, median, steps_of(given))
            found["new_groups"] = _on_new_groups(fair, evidence)

    means, rows = Means.of(evidence, numbers, fair), np.flatnonzero(evidence.is_readable)
    found |= amount(means.of_rows(rows)).as_keys("mean")
    found["random_rows"] = means.sample.counted.rows.tolist()
    found["shares"] = [means.by(breakdown, rows) for breakdown in evidence.breakdowns]
    return NumberAssessment(**found, unproven=int(evidence.labels.may_be_confirmed.sum()))


def _fair_rows(held_out: HeldOut, evidence: Evidence) -> Sample:
    """The sample is chosen as for classes, with four bands of the numbers in their place."""
    edges = np.unique(np.quantile(evidence.probabilities[:, 0], _BANDS))

    def banded(p: np.ndarray) -> np.ndarray:
        deviations = (p[:, 2:] - p[:, 1:2]).clip(1e-30) / (2 * Z)
        return np.diff(ndtr((edges - p[:, :1]) / deviations), prepend=0, append=1)

    held_out = held_out._replace(
        labels=np.searchsorted(edges, held_out.labels),
        probabilities=banded(held_out.probabilities),
        unlabeled=banded(held_out.unlabeled),
    )
    bands = OneOf([f"band {number}" for number in range(len(edges) + 1)])
    evidence = replace(evidence, decision=bands, probabilities=banded(evidence.probabilities))
    return replace(fair_sample(held_out, evidence), open_rows=int(evidence.is_predicted.sum()))


def _scored(fair: Sample, held_out: HeldOut, evidence: Evidence) -> Scored:
    """Only far labels are offered for correction, so one that took the suggestion stays far."""
    counted, labels = fair.counted, evidence.labels
    places = np.searchsorted(held_out.rows, counted.rows)
    answers, (predicted, low, high) = held_out.labels[places], held_out.probabilities[places].T
    is_suggested = (labels.doubts == labels.names)[counted.rows]
    predicted = np.where(is_suggested, answers + high - low, predicted)
    by_chance = 1 / fair.open_rows if fair.open_rows >= FEW_OPEN else 0  # Their own errors vary.
    return Scored(answers, predicted, counted.weights, np.sqrt(_SPREAD**2 + by_chance))


def _sizes(fair: Sample, held_out: HeldOut) -> tuple[np.ndarray, np.ndarray] | None:
    """How large the errors of the answers and of the open rows are foreseen to be, relatively."""
    places = np.searchsorted(held_out.rows, fair.counted.rows)
    of_answers, of_open = (np.ptp(p, axis=1) for p in (held_out.probabilities, held_out.unlabeled))
    if len(of_open) < FEW_OPEN or not of_open.any():
        return None
    usual = of_open.mean(dtype=np.float64)
    return 0.25 + 0.75 * of_answers[places] / usual, 0.25 + 0.75 * of_open / usual


def _hardness(
    scored: Scored, held_out: HeldOut, of_answers: np.ndarray, of_open: np.ndarray
) -> float:
    """The open rows may vary more or less than the answers, as their predictions show."""
    squared_error = np.average(scored.errors**2, weights=scored.weights)
    if not squared_error:
        return 1
    open_error = squared_error * np.mean(of_open**2)
    open_error /= np.average(of_answers**2, weights=scored.weights)
    explained = np.cov(scored.predicted, aweights=scored.weights, ddof=0)
    open_explained = held_out.unlabeled[:, 0].var(dtype=np.float64)
    return float((1 + explained / squared_error) / (1 + open_explained / open_error))


def _error_of_open_rows(scored: Scored, fair: Sample, expected: np.ndarray | float) -> Estimate:
    """Questions take the unsure rows away, and the intervals' widths show what that leaves.

    At the upper end, every skipped question has the largest error that was seen.
    """
    value, low, high = scored.mean_error(expected)
    skipped = fair.unanswered_weight / fair.weights.sum()
    return Estimate(value, low, high + skipped * max(0, scored.errors.max() - high))


def _on_new_groups(fair: Sample, evidence: Evidence) -> dict[str, Any] | None:
    """The rows of a group err together, so each group counts as one answer."""
    codes = np.unique(evidence.groups.whole[fair.counted.rows], return_inverse=True)[1]
    if not evidence.of_groups or codes.max() < 2:
        return None
    rows = _scored(fair, evidence.of_groups, evidence)
    weights = np.bincount(codes, rows.weights)
    errors = np.bincount(codes, rows.weights * rows.errors) / weights
    groups = Scored(errors, np.zeros(len(errors)), weights, 2 * _SPREAD)
    return amount(groups.mean_error()).as_keys("mean_absolute_error")


def _pairs(answers: np.ndarray, p: np.ndarray) -> list[tuple[float, float]]:
    pairs = np.c_[answers, p[:, 0]][:: 1 + len(answers) // _MOST_PAIRS]
    return [(float(answer), float(f"{predicted:.7g}")) for answer, predicted in pairs]
