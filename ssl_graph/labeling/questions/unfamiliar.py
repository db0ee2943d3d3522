"""Rows unlike all labeled ones, where a class without a label would be."""

import numpy as np

from ssl_graph.estimators.poisson.cells import nearest
from ssl_graph.estimators.selection import central_rows
from ssl_graph.models.predictions import Predictions


def unfamiliar_rows(
    predicted: Predictions, rows: np.ndarray, strangers: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """`strangers` are known to be of no class, so their likes need no second question."""
    features, familiarity = predicted.features, predicted.familiarity
    far = rows[np.argsort(familiarity[rows], kind="stable")[: max(6 * count, len(rows) // 10)]]
    if len(strangers) and len(far):
        known = np.r_[strangers, np.flatnonzero(familiarity > 0.999)]
        far = far[nearest(features[known], features[far], 1)[1][:, 0] >= len(strangers)]
    return central_rows(features, far, count, seed)
