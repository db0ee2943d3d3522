"""Which rows are most worth labeling next."""

import warnings

import numpy as np
from sklearn.cluster import KMeans

MAX_CANDIDATES = 5000


def doubtful_rows(
    features: np.ndarray, margins: np.ndarray, rows: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Return up to `count` of the `rows`, at the centres of a k-means that is weighted by doubt.

    The most doubtful rows alone would be oddities, or all alike (Zhdanov, "Diverse mini-batch
    Active Learning", 2019).
    """
    return central_rows(features, rows, count, seed, (1 - margins[rows]).clip(1e-3) ** 2)


def central_rows(
    features: np.ndarray, rows: np.ndarray, count: int, seed: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Up to `count` of the `rows`: the most central of each group, the weightiest group first."""
    if not len(rows) or count < 1:
        return rows[:0]
    weights = np.ones(len(rows)) if weights is None else weights.astype(np.float64)
    size = min(len(rows), max(MAX_CANDIDATES, 5 * count))
    drawn = np.random.default_rng(seed).choice(len(rows), size, False, weights / weights.sum())
    candidates, weights = rows[drawn], weights[drawn]
    kmeans = KMeans(min(count, len(candidates)), n_init=3, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # Duplicate rows may leave groups empty.
        distances = kmeans.fit_transform(features[candidates], sample_weight=weights)
    chosen = []
    for group in np.argsort(-np.bincount(kmeans.labels_, weights)):
        members = np.flatnonzero(kmeans.labels_ == group)
        if len(members):
            chosen.append(members[distances[members, group].argmin()])
    return candidates[chosen]
