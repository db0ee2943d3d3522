"""The labels that the model would not have given."""

import numpy as np

from ssl_graph.tasks.evidence import HARD, WRONG, Doubt

_UNLIKELY, _SURE, _ENOUGH = 0.05, 0.8, 4


def doubtful_labels(labels: np.ndarray, p: np.ndarray, classes: list[str]) -> dict[int, Doubt]:
    """By their places in `labels`, the least likely first. `p` holds out-of-fold probabilities.

    A label is probably wrong if the model is sure of another class, and knows the given one well.
    """
    own, best, counts = p[np.arange(len(labels)), labels], p.max(axis=1), np.bincount(labels)
    found = np.bincount(labels, own == best)
    is_known = (found >= _ENOUGH - 1) & (2 * found >= counts)
    is_wrong = (own <= _UNLIKELY * best / _SURE) & (best >= _SURE) & is_known[labels]
    doubted = np.flatnonzero((own < best) & (counts[labels] > 1))  # Nothing foretells a lone label.
    return {
        int(i): Doubt(
            given=classes[labels[i]],
            suggestion=classes[p[i].argmax()],
            confidence=float(np.float64(own[i]).round(4)),
            reason=WRONG if is_wrong[i] else HARD,
        )
        for i in doubted[np.argsort(own[doubted], kind="stable")]
    }
