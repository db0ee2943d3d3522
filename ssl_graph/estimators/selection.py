"""Which rows are most worth labeling next."""

import warnings

import numpy as np
from sklearn.cluster import KMeans

MAX_CANDIDATES = 5000


def rows_to_label(
    features: np.ndarray, probabilities: np.ndarray, unlabeled: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Up to `count` of the row indices `unlabeled`, the most useful first.

    K-means, weighted by doubt, finds groups of uncertain rows, and each group sends its most
    central one (Zhdanov, "Diverse mini-batch Active Learning", 2019). The most doubtful rows
    alone would be oddities, or all alike.
    """
    if not len(unlabeled):
        return unlabeled
    second, best = np.sort(probabilities[unlabeled], axis=1)[:, -2:].T
    doubt = (1 - (best - second)).clip(1e-3).astype(np.float64) ** 2
    drawn = np.random.default_rng(seed).choice(
        len(doubt), min(len(doubt), MAX_CANDIDATES), replace=False, p=doubt / doubt.sum()
    )
    candidates, doubt = unlabeled[drawn], doubt[drawn]
    kmeans = KMeans(min(count, len(candidates)), n_init=3, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # Duplicate rows may leave groups empty.
        distances = kmeans.fit_transform(features[candidates], sample_weight=doubt)
    chosen = []
    for group in np.argsort(-np.bincount(kmeans.labels_, doubt)):
        if len(members := np.flatnonzero(kmeans.labels_ == group)):
            chosen.append(members[distances[members, group].argmin()])
    return candidates[chosen]
