"""assessment.json: how good a round's predictions are, and what the user should look at."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.estimators.voted.folds import ALONE
from ssl_graph.labeling.assessment.classes import (
    Counts,
    balanced_accuracy,
    class_figures,
)
from ssl_graph.labeling.assessment.estimate import (
    LEAST_LABELS,
    accuracy,
    reliable_rows,
    with_copies,
)
from ssl_graph.labeling.assessment.sample import FEW_OPEN, Sample
from ssl_graph.models.costs import confidence, decided
from ssl_graph.models.intervals import confused, wilson, worth

_ONE_CLASS = 0.95
_SLACK = 2  # points
_BINS = [0.5, 0.6, 0.7, 0.8, 0.9, 0.95]
_ACCURACY, _BALANCED = (
    ("accuracy", "low", "high"),
    ("balanced_accuracy", "balanced_low", "balanced_high"),
)


class Population(NamedTuple):
    """The rows that the figures are about."""

    probabilities: np.ndarray  # Of the predicted rows.
    copied: np.ndarray  # For each of them, the label of a copy of it, or UNLABELED.
    labeled: np.ndarray  # How many rows have a label of each class.


def assess(
    sample: Sample, held_out: HeldOut | None, rows: Population, classes: list[str], calibrated: bool
) -> dict[str, Any]:
    p, costs, is_copy = rows.probabilities, sample.costs, rows.copied != UNLABELED
    decisions, sure = decided(p, costs), confidence(p, costs)
    predicted = np.bincount(decisions, minlength=len(classes))
    found, counts = accuracy(sample), counts_of(sample)
    if is_about_them := max(sample.open_rows, is_copy.sum()) >= FEW_OPEN:
        new, *copies = (
            np.bincount(each, minlength=len(classes))
            for each in (
                decisions[~is_copy],
                decisions[is_copy],
                rows.copied[is_copy],
                decisions[decisions == rows.copied],
            )
        )
        counts = Counts(new, p[~is_copy].sum(axis=0), rows.labeled, *copies)
    figures = class_figures(sample, counts)
    balanced = found and balanced_accuracy(sample, counts, figures, found)
    about_copies = counts.right_copies.sum(), counts.true_copies.sum()
    found = found and with_copies(found, counts.predicted.sum(), *about_copies)
    # Labels of clear cases calibrate it for clear cases, so a fair sample must bear it out.
    calibrated &= found is not None and bool(sure.sum() <= (found.high + _SLACK / 100) * len(sure))
    return {
        **(found.in_percent(*_ACCURACY) if found else dict.fromkeys(_ACCURACY)),
        **(balanced.in_percent(*_BALANCED) if balanced else dict.fromkeys(_BALANCED)),
        "rows": len(p) if is_about_them else None,
        "labels": sample.size,
        "basis": sample.basis,
        "skipped": int(np.sum(sample.labeled_at < 0)),
        "left_out": sample.left_out,
        "outdated": sample.outdated,
        "labels_needed": max(0, LEAST_LABELS - sample.size),
        "calibrated": calibrated,
        "reliable": reliable_rows(sample, sure.round(4)) if calibrated else None,
        "commonest": _commonest(sample, counts, classes) if found else None,
        "baseline": _comparison(held_out),
        "classes": {name: each.stated() for name, each in zip(classes, figures, strict=True)},
        # Among all labels, since hard questions show best which classes are mixed up.
        "confused": confused(sample.labels, sample.decisions, classes),
        "new_groups": None,
        "warnings": _warnings(held_out, predicted, classes),
        "predicted": dict(zip(classes, predicted.tolist(), strict=True)),
        "confusion": held_out and _confusion(held_out, costs),
        "calibration": held_out and _calibration(held_out, costs),
    }


def counts_of(sample: Sample) -> Counts:
    """For a sample that stands for rows like its own."""
    p, weights = sample.answered.probabilities, sample.answered.weights
    predicted = np.bincount(decided(p, sample.costs), weights, p.shape[1])
    return Counts(predicted, weights @ p, *np.zeros((4, p.shape[1])))


def without_a_model() -> dict[str, Any]:
    return dict.fromkeys([*_ACCURACY, *_BALANCED, "new_groups", "classes"]) | {
        "labels": 0,
        "labels_needed": LEAST_LABELS,
        "obstacle": "there is no model until two classes have a label or a vote",
        "calibrated": False,
        "warnings": [],
    }


def cross_validated_errors(held_out: HeldOut) -> dict[str, Any] | None:
    """cross_validation.json, on all labels whose class has another."""
    if held_out.baseline is None:
        return None
    scored = np.bincount(held_out.labels)[held_out.labels] > 1
    ours, baseline = (100 * float(np.mean(~right[scored])) for right in _rights(held_out))
    return {"error": ours, "baseline_error": baseline, "labels": int(scored.sum())}


def _commonest(sample: Sample, counts: Counts, classes: list[str]) -> dict[str, Any]:
    """The score of always answering it: the model's own share of it, corrected by the sample."""
    fair = sample.counted
    residuals = np.eye(len(classes) + 1)[fair.labels, :-1] - fair.probabilities
    shares = counts.expected / max(counts.predicted.sum(), 1e-9)
    weights = fair.weights / fair.weights.sum()
    trust = worth(weights) / (worth(weights) + LEAST_LABELS)  # A few answers move it little.
    shares, rows, copies = (
        shares + trust * weights @ residuals,
        counts.predicted.sum(),
        counts.true_copies,
    )
    best = int((rows * shares + copies).argmax())
    found = with_copies(wilson(shares[best], worth(weights)), rows, copies[best], copies.sum())
    return {"class": classes[best], **found.in_percent(*_ACCURACY)}


def _rights(held_out: HeldOut) -> tuple[np.ndarray, np.ndarray]:
    ours = held_out.probabilities.argmax(axis=1)
    return ours == held_out.labels, np.asarray(held_out.baseline) == held_out.labels


def _comparison(held_out: HeldOut | None) -> dict[str, Any] | None:
    """A two-sided sign test at 5%, on the rows that only one of the two got right."""
    if held_out is None or held_out.baseline is None:
        return None
    ours, theirs = _rights(held_out)
    won, lost = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    is_clear = won != lost and 2 * bdtr(min(won, lost), won + lost, 0.5) < 0.05
    return {
        "name": held_out.baseline_name,
        "lead": round(100 * (won - lost) / len(ours), 1),
        "labels": len(ours),
        "beyond_noise": bool(is_clear),
    }


def _warnings(held_out: HeldOut | None, counts: np.ndarray, classes: list[str]) -> list[str]:
    warnings, commonest = [], counts.argmax()
    if (found := _comparison(held_out)) and found["beyond_noise"] and found["lead"] < 0:
        name = (
            "a model of " + ALONE
            if found["name"] == ALONE
            else f"{found['name']} on the labels alone"
        )
        warnings.append(f"{name} is {-found['lead']} points better than this model")
    is_expected = held_out and np.mean(held_out.labels == commonest) > 0.6
    if counts.sum() >= 10 and counts.max() >= _ONE_CLASS * counts.sum() and not is_expected:
        warnings.append(
            f"nearly every unlabeled row ({counts.max() / counts.sum():.0%}) got the class "
            f"{classes[commonest]!r}. If that is wrong, label more of the others"
        )
    return warnings


def _confusion(held_out: HeldOut, costs: Any) -> list[list[int]]:
    """Each given class, predicted class and count."""
    pairs = np.c_[held_out.labels, decided(held_out.probabilities, costs)]
    return np.column_stack(np.unique(pairs, axis=0, return_counts=True)).tolist()


def _calibration(held_out: HeldOut, costs: Any) -> list[dict[str, float]]:
    sure = confidence(held_out.probabilities, costs)
    right = decided(held_out.probabilities, costs) == held_out.labels
    groups = (np.digitize(sure, _BINS) == number for number in range(len(_BINS) + 1))
    return [
        {
            "confidence": float(sure[g].mean()),
            "right": float(right[g].mean()),
            "labels": int(g.sum()),
        }
        for g in groups
        if g.any()
    ]
