"""Choosing fixed features for the rows at hand, by their labels."""

import numpy as np

from ssl_graph.features.gradients import GradientHistograms
from ssl_graph.features.maps import FeatureMap, Gradients, Pca

_CLEAR_LEAD = 0.25  # Few labels are noisy, and on shapes the gradients' graph is far the better.


def suited_features(x: np.ndarray, y: np.ndarray) -> FeatureMap:
    """Gradients for images, unless these labeled ones differ in colour or brightness instead."""
    if x.ndim != 4:
        return Pca()
    pixels, gradients = x.reshape(len(x), -1), GradientHistograms(7, 12)(x)
    return Pca() if _agreement(pixels, y) > _agreement(gradients, y) + _CLEAR_LEAD else Gradients()


def _agreement(rows: np.ndarray, y: np.ndarray) -> float:
    """How often a row's nearest other one has its class."""
    from sklearn.metrics import euclidean_distances

    distances = euclidean_distances(rows.astype(np.float32))
    np.fill_diagonal(distances, np.inf)
    return float(np.mean(y[distances.argmin(axis=1)] == y))
