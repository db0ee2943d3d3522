"""From a sample to the accuracy of the open rows' predictions, with a 90% interval."""

from typing import Any

import numpy as np
from scipy.special import bdtr, logit, stdtrit

from ssl_graph.labeling.assessment.curve import fit_curve
from ssl_graph.labeling.assessment.sample import FEW_OPEN, Sample
from ssl_graph.models.costs import confidence
from ssl_graph.models.intervals import Estimate, wilson, worth

LEAST_LABELS = 10
RELIABLE = 0.95
_FLAT = 0.1  # The share of errors that the confidence is taken not to foretell.
_BETWEEN_GROUPS = 0.02  # The least share of the variance that lies between groups.


def accuracy(sample: Sample) -> Estimate | None:
    """Its lower end takes every question that got no class for an error."""
    if sample.size < LEAST_LABELS:
        return None
    found = _accuracy(sample.answered)
    return found._replace(low=min(found.low, _accuracy(sample).low))


def _accuracy(sample: Sample) -> Estimate:
    """A curve of errors on confidence gives a first figure, and the sample's residuals correct it.

    Rows that were labeled after a draw have left the rows that it stands for. If only their
    confidence set them apart, the curve allows for that. If they were picked for being right, their
    errors must be taken from the total instead. The interval covers both cases.
    """
    fair, wrong, count = sample.is_fair, ~sample.right, sample.open_rows
    if min(count, len(sample.others)) < FEW_OPEN:
        weights = sample.weights[fair]
        return wilson(1 - np.average(wrong[fair], weights=weights), worth(weights))
    doubt, others = (
        _doubt(c) for c in (sample.confidence, confidence(sample.others, sample.costs))
    )
    curve = fit_curve(doubt[fair], wrong[fair], prior=(0, 1), deviations=(1.5, 0.4))
    expected, residuals = curve(others).mean(), wrong - curve(doubt)
    growth = 1 + sample.since_drawn(np.ones(len(fair)))[fair] / count
    gone = sample.since_drawn(residuals)[fair] / count
    weights = sample.weights[fair] / growth**2  # An earlier draw tells less.
    weights, rates = weights / weights.sum(), (1 - _FLAT) * curve(doubt[fair]) + _FLAT * expected

    def interval(scale: Any, shift: Any) -> Estimate:
        error = expected + weights @ (scale * residuals[fair] - shift)
        variance = (weights * scale) ** 2 @ (rates * (1 - rates))
        size = 1 / (variance / (expected * (1 - expected)) + 1 / (sample.open_sets or count))
        return wilson(1 - error + sample.gain, size)

    alike, subtracted = interval(1, 0), interval(growth, gone)
    low, high = min(alike.low, subtracted.low), max(alike.high, subtracted.high)
    return in_company(Estimate(subtracted.value, low, high), sample.company)


def in_company(found: Estimate, company: float) -> Estimate:
    """A label in its own group may do anything from nothing to making a row right."""
    shifts = company / 2, min(0, company), max(0, company)
    return Estimate(*(each + shift * (1 - each) for each, shift in zip(found, shifts, strict=True)))


def with_copies(found: Estimate, rows: Any, right: Any, copies: Any) -> Estimate:
    """`found` describes so many `rows`. A copy is taken to have the class of its labeled one.

    Counts by class give the mean over the classes.
    """
    total = np.maximum(rows + copies, 1e-9)
    return Estimate(*(float(np.mean(each + (right - copies * each) / total)) for each in found))


def _doubt(confidence: np.ndarray) -> np.ndarray:
    return logit(1 - confidence.astype(np.float64).clip(0.02, 0.995))


def on_new_groups(sample: Sample, groups: np.ndarray, coming: int) -> Estimate | None:
    """The sample's folds kept groups whole. `coming` groups have no label, and differ by chance."""
    fair = sample.counted
    members = np.unique(groups[fair.rows], return_inverse=True)[1]
    if len(fair.rows) < LEAST_LABELS or (count := members.max() + 1) < 3:
        return None
    weights = fair.weights / fair.weights.sum()
    share = float(weights @ fair.right)
    spread = float(np.clip(share, *np.array([1, len(weights) + 1]) / (len(weights) + 2)))
    spread *= 1 - spread
    within, of_groups = spread / worth(weights), worth(np.bincount(members, weights))
    seen = (np.bincount(members, weights * (fair.right - share)) ** 2).sum() * count / (count - 1)
    between = max((seen - within) * of_groups, _BETWEEN_GROUPS * spread)
    variance = within + between * (1 / of_groups + 1 / (coming or count / 2))
    found = wilson(share + sample.gain, spread / variance, float(stdtrit(count - 1, 0.95)))
    unanswered = sample.weights[sample.labeled_at < 0].sum() / fair.weights.sum()
    return found._replace(low=found.low / (1 + unanswered))


def reliable_rows(sample: Sample, confidences: np.ndarray) -> dict[str, Any] | None:
    """The least confidence from which the sample shows at least 95% to be right.

    The rows are counted without their weights. That errs on the safe side, since the less sure ones
    were drawn more often.
    """
    ordered, sample = -np.sort(-confidences), sample.take(sample.is_fair)
    promised = np.cumsum(ordered) / np.arange(1, len(ordered) + 1) >= RELIABLE + 0.005
    for least in np.unique(
        np.ceil(100 * ordered[promised].astype(float) - 1e-3).clip(50, 99) / 100
    ):
        above = sample.right[sample.confidence >= least]
        if len(above) and bdtr(int((~above).sum()), len(above), 1 - RELIABLE) <= 0.1:
            return {"confidence": round(float(least), 2), "rows": int((confidences >= least).sum())}
    return None
