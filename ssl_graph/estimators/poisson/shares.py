"""What labels say of the classes' sizes: much if they were drawn at random, nothing if picked."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, chdtrc

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.poisson.cells import nearest

_SAMPLE = 2000


def labels_show_shares(x: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the labels are clearly uneven, and lie among the classes as the unlabeled rows do.

    Both are counted by the class of their nearest other labeled row.
    """
    known, unknown = np.flatnonzero(labels != UNLABELED), np.flatnonzero(labels == UNLABELED)
    counts = np.bincount(labels[known])
    unevenness = len(counts) * counts.var() / counts.mean()  # χ² against classes of one size.
    if not len(unknown) or chdtrc(len(counts) - 1, unevenness) > 0.05:
        return False
    known, unknown = (rows[:: 1 + len(rows) // _SAMPLE] for rows in (known, unknown))
    of_known = labels[known[nearest(x[known], x[known], 2)[1][:, 1]]]
    of_unknown = labels[known[nearest(x[known], x[unknown], 1)[1][:, 0]]]
    return are_alike(of_known, of_unknown)


def are_alike(few: np.ndarray, many: np.ndarray, both_vary: bool = False) -> bool:
    """Whether a χ² test at 1% lets the `few` classes pass for a sample of the `many`."""
    size = max(few.max(), many.max()) + 1
    expected = np.bincount(many, minlength=size) * len(few) / len(many)
    # The 1 allows for classes too small for the test.
    surprise = ((np.bincount(few, minlength=size) - expected) ** 2 / (expected + 1)).sum()
    if both_vary:
        surprise /= 1 + len(few) / len(many)
    return bool(chdtrc(max(1, size - 1), surprise) > 0.01)


def plausible_shares(found: np.ndarray, counts: np.ndarray) -> np.ndarray | None:
    """The shares `found`, each moved to within a standard error of its share of the labels.

    None if all are there already.
    """
    low, high = betaincinv(counts + 0.5, counts.sum() - counts + 0.5, [[0.16], [0.84]])
    shares = found.clip(low, high)
    return None if (shares == found).all() else (shares / shares.sum()).astype(np.float32)


def is_auto(class_shares: Any) -> bool:
    return isinstance(class_shares, str) and class_shares == "auto"


def stated_shares(class_shares: Any, classes: np.ndarray) -> np.ndarray | None:
    if class_shares is None or is_auto(class_shares):
        return None
    equal = isinstance(class_shares, str) and class_shares == "equal"
    shares = np.ones(len(classes)) if equal else np.asarray(class_shares)
    fits = shares.shape == classes.shape and shares.dtype.kind in "iuf"
    if not (fits and np.isfinite(shares).all() and (shares > 0).all()):
        raise ValueError(
            f'class_shares={class_shares!r} is neither "auto", "equal" nor a list of '
            f"{len(classes)} positive numbers, one for each class"
        )
    return (shares / shares.sum()).astype(np.float32)
