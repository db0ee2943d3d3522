"""Each class's precision and recall, and the mean of the recalls."""

from typing import NamedTuple

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.tasks.assessment import LEAST_LABELS
from ssl_graph.tasks.intervals import ClassEstimates, Estimate, effective_size, wilson
from ssl_graph.tasks.one_class.estimate import with_copies, with_group_leakage
from ssl_graph.tasks.one_class.scores import counted_estimates
from ssl_graph.tasks.sample import FEW_OPEN, Sample

_DRAWS, _LEAST = 2000, 3


class Counts(NamedTuple):
    """Each array has a number for each class."""

    predicted: np.ndarray  # The open rows that the sample stands for, by their prediction.
    expected: np.ndarray  # The sum of those rows' probabilities.
    predicted_copies: np.ndarray  # The open copies of labeled rows, by their prediction.
    true_copies: np.ndarray  # The same copies, by the label of the row that they copy.
    right_copies: np.ndarray  # Those of them for which the two agree.


def class_estimates(sample: Sample, counts: Counts) -> list[ClassEstimates]:
    sample, classes = sample.answered, len(counts.predicted)
    if sample.size < LEAST_LABELS:
        return [ClassEstimates()] * classes
    stands_for_itself = sample.open_rows < FEW_OPEN and not counts.true_copies.any()
    if stands_for_itself and (sample.weights == 1).all():
        return counted_estimates(sample.labels, sample.decisions, classes)
    generator = np.random.default_rng(0)
    return [_estimates(sample, counts, number, generator) for number in range(classes)]


def _estimates(
    sample: Sample, counts: Counts, number: int, generator: np.random.Generator
) -> ClassEstimates:
    """A class's true rows are those that were rightly given it, and those missed among the others.

    So the open rows form two strata: given the class, and not. The class's rate in each has
    Jeffreys' posterior, for the effective size of that stratum's sample.
    """
    own, open_rows = Counts(*(each[number] for each in counts)), counts.predicted.sum()
    strata = np.array([own.predicted, open_rows - own.predicted])
    is_given, is_true = sample.decisions == number, sample.labels == number
    # Questions that sought this class may have taken most of the rows that a draw stood for.
    is_fresh = sample.since_drawn(is_given) <= own.predicted
    weights = sample.weights * np.array([is_given & is_fresh, ~is_given])
    rates = np.array([w @ is_true / w.sum() if w.any() else 0.5 for w in weights])
    sizes = np.array([effective_size(w) for w in weights])
    drawn_rates = generator.beta(sizes * rates + 0.5, sizes * (1 - rates) + 0.5, (_DRAWS, 2))
    if sample.open_sets:  # A few rows may all be right by chance, whatever the rate.
        sets = np.ceil(strata * sample.open_sets / sample.open_rows).clip(1).astype(int)
        drawn_rates = generator.binomial(sets, drawn_rates) / sets
    hits, misses = strata * rates
    drawn_hits, drawn_misses = (strata * drawn_rates).T

    # With few answers, the model's own probabilities stand in for them.
    rows = (sizes[0] * (hits + misses) + own.expected) / (sizes[0] + 1)
    if np.count_nonzero(weights[0]) < _LEAST or not own.predicted or not sizes[1]:
        return ClassEstimates()

    precision = _around(rates[0], drawn_rates[:, 0])
    precision = with_group_leakage(precision, sample.group_leakage)
    precision = with_copies(precision, own.predicted, own.right_copies, own.predicted_copies)
    drawn_recalls = drawn_hits / (drawn_hits + drawn_misses).clip(1e-9)
    recall = _around(hits / (hits + misses or 1), drawn_recalls)
    recall = with_group_leakage(recall, sample.group_leakage)
    recall = with_copies(recall, rows, own.right_copies, own.true_copies)
    return ClassEstimates(precision, recall)


def _around(value: float, draws: np.ndarray) -> Estimate:
    low, high = np.quantile(draws, [0.05, 0.95])
    return Estimate(value, min(low, value), max(high, value))


def balanced_accuracy(
    sample: Sample, counts: Counts, by_class: list[ClassEstimates], accuracy: Estimate
) -> Estimate | None:
    """The mean of the classes' recalls. It lies as far from the `accuracy` as in the sample."""
    shares = (counts.predicted + 1) / (counts.predicted + 1).sum()
    if sample.open_rows and shares.min() < 0.25 / len(shares) and len(shares) < LEAST_LABELS:
        # A rare class's misses hide among many other rows, which only its own recall allows for.
        recalls = [each.recall for each in by_class if each.recall]
        return Estimate(*np.mean(recalls, axis=0)) if len(recalls) == len(by_class) else None
    answered = sample.answered
    fair = answered.take(answered.is_fair & (answered.labels != UNLABELED))
    if len(fair.rows) < LEAST_LABELS:
        return None
    totals = np.bincount(fair.labels, fair.weights, len(shares))
    right = np.bincount(fair.labels, fair.weights * fair.right, len(shares))
    squares = np.bincount(fair.labels, fair.weights**2, len(shares))
    seen = totals > 0
    # `size` is how many labels would measure it as well, were the classes of one size.
    sizes = np.where(seen, totals**2 / squares.clip(1e-12), len(fair.rows) * shares.clip(1e-3))
    size = min(seen.sum() ** 2 / (1 / sizes[seen]).sum(), len(shares) ** 2 / (1 / sizes).sum())
    if size < LEAST_LABELS / 2:
        return None
    gap = np.mean(right[seen] / totals[seen]) - np.average(answered.right, weights=answered.weights)
    value, low, high = wilson(accuracy.value + gap, size)
    low /= 1 + sample.unanswered_weight / totals.sum()
    # A fold may lack most of a small class's labels, and so overstate how far it falls behind.
    high = max(high, accuracy.high + max(gap, gap / 3))
    found = Estimate(value, min(low, accuracy.low + gap), high)
    return with_copies(found, counts.expected, counts.right_copies, counts.true_copies)
