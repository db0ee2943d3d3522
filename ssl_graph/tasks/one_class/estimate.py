"""From a sample to the accuracy of the predictions, with a 90% interval.

The *open rows* are those that the model predicts. A sample's fair rows were drawn from among them,
each with a known chance, and were then labeled and predicted with that label hidden.
"""

from typing import Any

import numpy as np
from scipy.special import logit, stdtrit

from ssl_graph.tasks.assessment import LEAST_LABELS
from ssl_graph.tasks.curve import fit_curve
from ssl_graph.tasks.decision import confidence
from ssl_graph.tasks.intervals import Estimate, effective_size, wilson
from ssl_graph.tasks.sample import FEW_OPEN, Sample

_UNFORESEEN = 0.1  # The share of errors that the confidence is taken not to foretell.
_BETWEEN_GROUPS = 0.02  # The least share of the variance that lies between groups.


def accuracy(sample: Sample) -> Estimate | None:
    """None for too few answers. The lower end counts each skipped question as an error."""
    if sample.size < LEAST_LABELS:
        return None
    found = _accuracy(sample.answered)
    return found._replace(low=min(found.low, _accuracy(sample).low))


def _accuracy(sample: Sample) -> Estimate:
    """A regression estimator: the error that a curve predicts, plus the sample's mean residual.

    The curve gives a row's chance of being wrong from its confidence. It is fitted to the fair
    rows, and averaged over the open ones.

    Rows that were labeled after a draw, and not at random, have left the rows that the draw stands
    for. If only their confidence set them apart, the curve allows for that. If the user picked
    them for being right, their residuals must be subtracted from those of the draw's rows. The
    value assumes the second, and the interval covers both:

        if alike:   error = predicted error + mean of residual
        if picked:  error = predicted error + mean of (size_then × residual − residuals_gone)

    A draw stood for `size_then` times today's open rows, so its residual times that estimates
    their total, of which `residuals_gone` has left. That factor multiplies a row's variance by its
    square, and the mean weighs each row by the inverse of this.
    """
    is_fair, is_wrong, open_rows = sample.is_fair, ~sample.right, sample.open_rows
    if min(open_rows, len(sample.others)) < FEW_OPEN:  # Then it describes rows like its own.
        weights = sample.weights[is_fair]
        return wilson(1 - np.average(is_wrong[is_fair], weights=weights), effective_size(weights))

    doubt = _doubt(sample.confidence)
    curve = fit_curve(doubt[is_fair], is_wrong[is_fair], prior=(0, 1), deviations=(1.5, 0.4))
    predicted_error = curve(_doubt(confidence(sample.others, sample.costs))).mean()
    residuals = is_wrong - curve(doubt)
    chances = (1 - _UNFORESEEN) * curve(doubt[is_fair]) + _UNFORESEEN * predicted_error

    # Both have a value for each fair row, in units of the open rows.
    size_then = 1 + sample.since_drawn(np.ones(len(is_fair)))[is_fair] / open_rows
    residuals_gone = sample.since_drawn(residuals)[is_fair] / open_rows
    weights = sample.weights[is_fair] / size_then**2
    weights = weights / weights.sum()

    def corrected(scale: Any, shift: Any) -> Estimate:
        error = predicted_error + weights @ (scale * residuals[is_fair] - shift)
        variance = (weights * scale) ** 2 @ (chances * (1 - chances))
        of_sample = variance / (predicted_error * (1 - predicted_error))
        of_open_rows = 1 / (sample.open_sets or open_rows)  # They too are right by chance.
        return wilson(1 - error + sample.gain, size=1 / (of_sample + of_open_rows))

    if_alike, if_picked = corrected(1, 0), corrected(size_then, residuals_gone)
    low, high = min(if_alike.low, if_picked.low), max(if_alike.high, if_picked.high)
    return with_group_leakage(Estimate(if_picked.value, low, high), sample.group_leakage)


def _doubt(confidence: np.ndarray) -> np.ndarray:
    """The log-odds of an error, if the confidence is right."""
    return logit(1 - confidence.astype(np.float64).clip(0.02, 0.995))


def with_group_leakage(found: Estimate, leakage: float) -> Estimate:
    """Allow for open rows that have a label in their group more often than the sample's rows do.

    Such a label may do anything from nothing to making the row right. The value assumes half.
    """
    shifts = leakage / 2, min(0, leakage), max(0, leakage)
    return Estimate(*(each + shift * (1 - each) for each, shift in zip(found, shifts, strict=True)))


def with_copies(found: Estimate, rows: Any, right: Any, copies: Any) -> Estimate:
    """Extend an estimate for so many `rows` to further `copies`, of which so many are `right`.

    A copy of a labeled row is taken to have its class. Counts by class give the classes' mean.
    """
    total = np.maximum(rows + copies, 1e-9)
    return Estimate(*(float(np.mean(each + (right - copies * each) / total)) for each in found))


def on_new_groups(sample: Sample, groups: np.ndarray, unlabeled_groups: int) -> Estimate | None:
    """The accuracy on groups without a label, from a sample whose folds kept groups whole.

    Its variance has a part within groups and one between them, since groups differ by chance.
    """
    fair = sample.counted
    names, members = np.unique(groups[fair.rows], return_inverse=True)
    count = len(names)
    if len(fair.rows) < LEAST_LABELS or count < 3:
        return None
    weights = fair.weights / fair.weights.sum()
    share = float(weights @ fair.right)
    margin = 1 / (len(weights) + 2)  # A sample without an error still has some variance.
    clipped = float(np.clip(share, margin, 1 - margin))
    of_a_row = clipped * (1 - clipped)

    within = of_a_row / effective_size(weights)
    effective_groups = effective_size(np.bincount(members, weights))
    residuals = np.bincount(members, weights * (fair.right - share))
    observed = (residuals**2).sum() * count / (count - 1)
    between = max((observed - within) * effective_groups, _BETWEEN_GROUPS * of_a_row)
    variance = within + between * (1 / effective_groups + 1 / (unlabeled_groups or count / 2))
    found = wilson(share + sample.gain, of_a_row / variance, z=float(stdtrit(count - 1, 0.95)))
    return found._replace(low=found.low / (1 + sample.unanswered_weight / fair.weights.sum()))
