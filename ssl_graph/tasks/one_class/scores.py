"""How good predicted classes are, on rows that all had the same chance."""

from typing import Any

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.tasks.decision import Costs, decided
from ssl_graph.tasks.intervals import ClassEstimates, Estimate, wilson

_BINS, _CONFUSIONS = 15, 10


def scores(probabilities: np.ndarray, labels: np.ndarray, costs: Costs = None) -> dict[str, float]:
    """In percent. Rows without a label are left out, and so are the classes that no label names."""
    p, labels = probabilities[labels != UNLABELED], labels[labels != UNLABELED]
    decisions, classes = decided(p, costs), p.shape[1]
    true, given = np.bincount(labels, minlength=classes), np.bincount(decisions, minlength=classes)
    right, is_present = np.bincount(labels, decisions == labels, classes), true > 0

    p = np.nan_to_num(p).clip(0, 1)
    sure, is_right = p.max(axis=1), p.argmax(axis=1) == labels
    gaps = np.bincount((_BINS * sure).astype(int), is_right - sure.astype(np.float64))
    shares = {
        "error": np.mean(decisions != labels),
        "balanced_accuracy": np.mean(right[is_present] / true[is_present]),
        "macro_f1": np.mean(2 * right[is_present] / (true + given)[is_present]),
        "calibration_error": np.abs(gaps).sum() / len(labels),
    }
    return {name: 100 * float(share) for name, share in shares.items()}


def counted_estimates(
    labels: np.ndarray, decisions: np.ndarray, classes: int
) -> list[ClassEstimates]:
    def mean(outcomes: np.ndarray) -> Estimate | None:
        return wilson(outcomes.mean(), len(outcomes)) if len(outcomes) else None

    right = labels == decisions
    return [
        ClassEstimates(mean(right[decisions == c]), mean(right[labels == c]), mean(labels == c))
        for c in range(classes)
    ]


def confused(labels: np.ndarray, decisions: np.ndarray, classes: list[str]) -> list[dict[str, Any]]:
    """The commonest pairs of a class and what it was taken for."""
    is_wrong = (labels != decisions) & (labels >= 0)
    pairs, counts = np.unique(np.c_[labels, decisions][is_wrong], axis=0, return_counts=True)
    return [
        {"class": classes[pairs[i, 0]], "taken_for": classes[pairs[i, 1]], "labels": int(counts[i])}
        for i in np.argsort(-counts, kind="stable")[:_CONFUSIONS]
    ]
