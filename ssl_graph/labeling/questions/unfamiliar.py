"""Rows unlike all labeled ones, where a class without a label would be."""

import numpy as np

from ssl_graph.estimators.poisson.cells import nearest
from ssl_graph.estimators.selection import central_rows
from ssl_graph.models.predictions import Predictions


def unfamiliar_rows(
    predicted: Predictions, rows: np.ndarray, strangers: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """`strangers` are known to be of no class, so rows like them need no question."""
    features, familiarity = predicted.features, predicted.familiarity
    least_familiar_first = rows[np.argsort(familiarity[rows], kind="stable")]
    far = least_familiar_first[: max(6 * count, len(rows) // 10)]
    if len(strangers) and len(far):
        known = np.r_[strangers, np.flatnonzero(familiarity > 0.999)]
        _, neighbors = nearest(features[known], features[far], 1)
        is_like_a_stranger = neighbors[:, 0] < len(strangers)
        far = far[~is_like_a_stranger]
    return central_rows(features, far, count, seed)
