"""Rows that are likely to be of one class, of which a single example is enough."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from ssl_graph.data.dataset import Part
from ssl_graph.estimators.auto.views import views_of
from ssl_graph.features.transforms import Branches, apply_transforms

_PRESUMED = 400  # So many random open rows are presumed not to be of the class.
_MOST_LABELS = 2000  # of found rows, and of refuted ones
_SAMPLE = 5000  # rows, on which the views are fitted


def sought_rows(
    x: np.ndarray,
    parts: Sequence[Part],
    found: np.ndarray,
    refuted: np.ndarray,
    rows: np.ndarray,
    seed: int,
) -> np.ndarray:
    """All of `rows`, the likeliest first. The `found` rows are of the class, `refuted` ones not."""
    generator = np.random.default_rng(seed)
    sample, found, refuted = map(generator.permutation, (rows, found, refuted))
    found, refuted = found[:_MOST_LABELS], refuted[:_MOST_LABELS]
    flat = x[np.r_[found, refuted, sample[:_SAMPLE]]]
    views = views_of(flat.reshape(len(flat), -1).astype(np.float32), parts, x.shape[1:], seed)
    # Each view is scaled to a variance of 1, so that all count alike.
    scales = [(float(view.x.var(axis=0).sum()) or 1) ** -0.5 for view in views]
    counts = len(found), len(refuted), min(_PRESUMED, len(sample))
    scaled = [view.x[: sum(counts)] * scale for view, scale in zip(views, scales, strict=True)]
    targets = np.repeat([1, 0, 0], counts)
    weights = np.repeat([max(3, 50 / len(found)), 1, 0.3], counts)
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(max_iter=300).fit(np.hstack(scaled), targets, weights)
    joined = Branches([view.transforms for view in views], scales)

    scores = []
    for block in np.array_split(rows, 1 + len(rows) // _SAMPLE):
        flat = x[block].reshape(len(block), -1).astype(np.float32)
        scores.append(model.decision_function(apply_transforms([joined], flat)))
    return rows[np.argsort(-np.concatenate(scores), kind="stable")]
