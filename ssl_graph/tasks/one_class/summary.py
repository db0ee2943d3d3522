"""From a sample to the figures of an assessment of classes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.estimators.voted.folds import ALONE
from ssl_graph.tasks.assessment import LEAST_LABELS, Baseline, Commonest
from ssl_graph.tasks.decision import Costs, confidence, decided
from ssl_graph.tasks.intervals import effective_size, stated, wilson
from ssl_graph.tasks.one_class.assessment import ClassAssessment
from ssl_graph.tasks.one_class.classes import Counts, balanced_accuracy, class_estimates
from ssl_graph.tasks.one_class.estimate import accuracy, with_copies
from ssl_graph.tasks.one_class.scores import confused
from ssl_graph.tasks.one_class.trust import reliable_rows
from ssl_graph.tasks.sample import FEW_OPEN, Sample

_ONE_CLASS = 0.95
_SLACK = 0.02  # By so much the mean confidence may pass the accuracy's upper end.
_BINS = [0.5, 0.6, 0.7, 0.8, 0.9, 0.95]


class Population(NamedTuple):
    """The rows that the figures are about."""

    probabilities: np.ndarray  # Of the predicted rows.
    copied: np.ndarray  # For each of them, the label of a copy of it, or UNLABELED.


def summarize(
    sample: Sample,
    held_out: HeldOut | None,
    rows: Population,
    classes: list[str],
    calibrated: bool,
    suspects: np.ndarray | tuple = (),
) -> ClassAssessment:
    """`held_out` has all the labels, and `calibrated` says whether the model has tried to be.

    `suspects` are rows on which the model may be right and the first label wrong. They count as
    errors, but not at the interval's upper end.
    """
    costs, sure = sample.costs, confidence(rows.probabilities, sample.costs)
    predicted = np.bincount(decided(rows.probabilities, costs), minlength=len(classes))
    has_rows = max(sample.open_rows, np.sum(rows.copied != UNLABELED)) >= FEW_OPEN
    counts = _counts_among(rows, costs) if has_rows else _counts_like(sample)
    by_class = class_estimates(sample, counts)

    overall, balanced = accuracy(sample), None
    if overall:
        balanced = balanced_accuracy(sample, counts, by_class, overall)
        right, copies = counts.right_copies.sum(), counts.true_copies.sum()
        overall = with_copies(overall, counts.predicted.sum(), right, copies)
    # Labels of clear cases calibrate it for clear cases, so a fair sample must bear it out.
    calibrated &= overall is not None and bool(sure.sum() <= (overall.high + _SLACK) * len(sure))
    is_suspect = np.isin(sample.rows, suspects)
    excused = accuracy(
        replace(sample, labels=np.where(is_suspect, sample.decisions, sample.labels))
    )
    if overall and excused:
        excused = with_copies(excused, counts.predicted.sum(), right, copies)
        if balanced:
            balanced = balanced._replace(high=balanced.high + max(0, excused.high - overall.high))
        overall = overall._replace(high=max(overall.high, excused.high))
    baseline = _baseline(held_out)
    return ClassAssessment(
        **stated(overall),
        **stated(balanced, "balanced_accuracy"),
        **sample.account(),
        rows=len(sure) if has_rows else None,
        calibrated=calibrated,
        reliable=reliable_rows(sample, sure.round(4)) if calibrated else None,
        commonest=_commonest(sample, counts, classes) if overall else None,
        baseline=baseline,
        classes={name: each.figures() for name, each in zip(classes, by_class, strict=True)},
        # Among all labels, since hard questions show best which classes are mixed up.
        confused=confused(sample.labels, sample.decisions, classes),
        new_groups=None,
        warnings=_warnings(baseline, held_out, predicted, classes),
        predicted=dict(zip(classes, predicted.tolist(), strict=True)),
        confusion=_confusion(held_out, costs) if held_out else None,
        calibration=_calibration(held_out, costs) if held_out else None,
    )


def _counts_among(rows: Population, costs: Costs) -> Counts:
    decisions, is_copy = decided(rows.probabilities, costs), rows.copied != UNLABELED

    def by_class(indices: np.ndarray) -> np.ndarray:
        return np.bincount(indices, minlength=rows.probabilities.shape[1])

    return Counts(
        predicted=by_class(decisions[~is_copy]),
        expected=rows.probabilities[~is_copy].sum(axis=0),
        predicted_copies=by_class(decisions[is_copy]),
        true_copies=by_class(rows.copied[is_copy]),
        right_copies=by_class(decisions[decisions == rows.copied]),
    )


def _counts_like(sample: Sample) -> Counts:
    """For a sample that stands for rows like its own."""
    p, weights = sample.answered.probabilities, sample.answered.weights
    predicted = np.bincount(decided(p, sample.costs), weights, p.shape[1])
    return Counts(predicted, weights @ p, *np.zeros((3, p.shape[1])))


def _commonest(sample: Sample, counts: Counts, classes: list[str]) -> Commonest:
    """The model's own share of the commonest class, corrected by the sample's residuals."""
    fair, rows, copies = sample.counted, counts.predicted.sum(), counts.true_copies
    weights = fair.weights / fair.weights.sum()
    size = effective_size(weights)
    trust = size / (size + LEAST_LABELS)  # A few answers move it little.
    residuals = np.eye(len(classes) + 1)[fair.labels, :-1] - fair.probabilities
    shares = counts.expected / max(rows, 1e-9) + trust * weights @ residuals
    best = int((rows * shares + copies).argmax())
    score = with_copies(wilson(shares[best], size), rows, copies[best], copies.sum())
    return Commonest.model_validate({"class": classes[best], **stated(score)})


def _baseline(held_out: HeldOut | None) -> Baseline | None:
    """A two-sided sign test at 5%, on the rows that only one of the two got right."""
    if held_out is None or held_out.baseline is None:
        return None
    ours = held_out.probabilities.argmax(axis=1) == held_out.labels
    theirs = held_out.baseline == held_out.labels
    won, lost = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    is_clear = won != lost and 2 * bdtr(min(won, lost), won + lost, 0.5) < 0.05
    lead = round(100 * (won - lost) / len(ours), 1)
    name = held_out.baseline_name
    return Baseline(name=name, lead=lead, labels=len(ours), beyond_noise=bool(is_clear))


def _warnings(
    baseline: Baseline | None, held_out: HeldOut | None, counts: np.ndarray, classes: list[str]
) -> list[str]:
    warnings, commonest = [], counts.argmax()
    if baseline and baseline.beyond_noise and baseline.lead < 0:
        name = f"{baseline.name} on the labels alone"
        if baseline.name == ALONE:
            name = f"a model of {ALONE}"
        warnings.append(f"{name} is {-baseline.lead} points better than this model")
    is_expected = held_out is not None and np.mean(held_out.labels == commonest) > 0.6
    if counts.sum() >= 10 and counts.max() >= _ONE_CLASS * counts.sum() and not is_expected:
        warnings.append(
            f"nearly every unlabeled row ({counts.max() / counts.sum():.0%}) got the class "
            f"{classes[commonest]!r}. If that is wrong, label more of the others"
        )
    return warnings


def _confusion(held_out: HeldOut, costs: Costs) -> list[list[int]]:
    pairs = np.c_[held_out.labels, decided(held_out.probabilities, costs)]
    return np.column_stack(np.unique(pairs, axis=0, return_counts=True)).tolist()


def _calibration(held_out: HeldOut, costs: Costs) -> list[dict[str, int | float]]:
    sure = confidence(held_out.probabilities, costs)
    is_right = decided(held_out.probabilities, costs) == held_out.labels
    bins = np.digitize(sure, _BINS)
    return [
        {
            "confidence": float(sure[bins == number].mean()),
            "right": float(is_right[bins == number].mean()),
            "labels": int(np.sum(bins == number)),
        }
        for number in np.unique(bins)
    ]
