"""Each class's precision, recall and share."""

from typing import NamedTuple

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.labeling.assessment.estimate import LEAST_LABELS, in_company, with_copies
from ssl_graph.labeling.assessment.sample import FEW_OPEN, Sample
from ssl_graph.models.intervals import ClassFigures, Estimate, counted_figures, wilson, worth

_DRAWS, _LEAST = 2000, 3


class Counts(NamedTuple):
    """By class."""

    predicted: np.ndarray  # The open rows that the sample stands for,
    expected: np.ndarray  # and the sum of their probabilities.
    labeled: np.ndarray
    predicted_copies: np.ndarray  # The copies of labeled rows, by their prediction,
    true_copies: np.ndarray  # by that label,
    right_copies: np.ndarray  # and where the two agree.


def class_figures(sample: Sample, counts: Counts) -> list[ClassFigures]:
    classes = len(counts.predicted)
    if (sample := sample.answered).size < LEAST_LABELS:
        return [ClassFigures(None, None, None)] * classes
    is_alone = sample.open_rows < FEW_OPEN and not counts.true_copies.any()
    if is_alone and (sample.weights == 1).all():  # A test set.
        return counted_figures(sample.labels, sample.decisions, classes)
    generator = np.random.default_rng(0)
    return [_figures(sample, counts, number, generator) for number in range(classes)]


def _figures(
    sample: Sample, counts: Counts, number: int, generator: np.random.Generator
) -> ClassFigures:
    """A class's true rows are those that were rightly given it, and those missed among the others.

    Each of the two rates has Jeffreys' posterior, for as many rows as its weights are worth.
    """
    own, open_rows = Counts(*(each[number] for each in counts)), counts.predicted.sum()
    among = np.array([own.predicted, open_rows - own.predicted])
    is_given, is_true = sample.decisions == number, sample.labels == number
    # Questions that sought this class may have taken most of the rows that a draw stood for.
    is_fresh = sample.since_drawn(is_given) <= own.predicted
    weights = sample.weights * np.array([is_given & is_fresh, ~is_given])
    rates = np.array([w @ is_true / w.sum() if w.any() else 0.5 for w in weights])
    sizes = np.array([*map(worth, weights)])
    draws = generator.beta(sizes * rates + 0.5, sizes * (1 - rates) + 0.5, (_DRAWS, 2))
    if sample.open_sets:  # A few rows may all be right by chance, whatever the rate.
        sets = np.ceil(among * sample.open_sets / sample.open_rows).clip(1).astype(int)
        draws = generator.binomial(sets, draws) / sets
    (hit, missed), (hits, misses) = among * rates, (among * draws).T

    # With few answers, the model's own probabilities stand in for them.
    rows = (sizes[0] * (hit + missed) + own.expected) / (sizes[0] + 1)
    known = own.labeled + own.true_copies
    everything = open_rows + counts.labeled.sum() + counts.true_copies.sum()
    share = _summary((known + rows) / everything, (known + hits + misses) / everything)
    if np.count_nonzero(weights[0]) < _LEAST or not min(own.predicted, sizes[1]):
        return ClassFigures(None, None, share)
    precision = in_company(_summary(rates[0], draws[:, 0]), sample.company)
    recall = _summary(hit / (hit + missed or 1), hits / (hits + misses).clip(1e-9))
    return ClassFigures(
        with_copies(precision, own.predicted, own.right_copies, own.predicted_copies),
        with_copies(in_company(recall, sample.company), rows, own.right_copies, own.true_copies),
        share,
    )


def _summary(value: float, draws: np.ndarray) -> Estimate:
    low, high = np.quantile(draws, [0.05, 0.95])
    return Estimate(value, min(low, value), max(high, value))


def balanced_accuracy(
    sample: Sample, counts: Counts, figures: list[ClassFigures], accuracy: Estimate
) -> Estimate | None:
    """The mean of the classes' recalls. It lies as far from the `accuracy` as in the sample."""
    shares = (counts.predicted + 1) / (counts.predicted + 1).sum()
    if sample.open_rows and shares.min() < 0.25 / len(shares) and len(shares) < LEAST_LABELS:
        # A rare class's misses hide among many other rows, which only its own recall allows for.
        recalls = [each.recall for each in figures]
        return Estimate(*np.mean(recalls, axis=0)) if all(recalls) else None  # type: ignore[arg-type]
    answered = sample.answered
    fair = answered.take(answered.is_fair & (answered.labels != UNLABELED))
    if len(fair.rows) < LEAST_LABELS:
        return None
    sums, right, squares = (
        np.bincount(fair.labels, weights, len(shares))
        for weights in (fair.weights, fair.weights * fair.right, fair.weights**2)
    )
    seen = sums > 0
    # As many labels as would measure it as well, were the classes of one size.
    sizes = np.where(seen, sums**2 / squares.clip(1e-12), len(fair.rows) * shares.clip(1e-3))
    size = min(seen.sum() ** 2 / (1 / sizes[seen]).sum(), len(shares) ** 2 / (1 / sizes).sum())
    if size < LEAST_LABELS / 2:
        return None
    gap = np.mean(right[seen] / sums[seen]) - np.average(answered.right, weights=answered.weights)
    value, low, high = wilson(accuracy.value + gap, size)
    low /= 1 + sample.weights[sample.labeled_at < 0].sum() / sums.sum()
    # A fold may lack most of a small class's labels, and so overstate how far it falls behind.
    high = max(high, accuracy.high + max(gap, gap / 3))
    found = Estimate(value, min(low, accuracy.low + gap), high)
    return with_copies(found, counts.expected, counts.right_copies, counts.true_copies)
