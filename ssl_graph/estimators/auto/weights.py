"""How a blend of class probabilities judges its views, its members and its own confidence."""

from itertools import combinations

import numpy as np

from ssl_graph.estimators.blending import CALIBRATION_LABELS
from ssl_graph.features.transforms import Power


def agreement(predictions: list[np.ndarray]) -> float:
    """Return how far learners agree beyond chance. They agree most where the features suit."""
    classes = [p.argmax(axis=1) for p in predictions]
    shares = np.bincount(np.sum(predictions, axis=0).argmax(axis=1)) / len(classes[0])
    chance = (shares**2).sum()
    same = np.mean([np.mean(a == b) for a, b in combinations(classes, 2)])
    return float((same - chance) / max(1 - chance, 0.05))


def view_prior(shortfall: float, label_count: int) -> float:
    """Return the prior of a view whose agreement is `shortfall` below the best view's.

    With more labels the shortfall counts less, since cross-validation then knows better.
    """
    return max(1e-6, np.exp(-min(40, 6 + 300 / label_count) * shortfall))


def class_errors(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the probabilities less the one-hot labels, as one flat array."""
    one_hot = np.eye(probabilities.shape[1], dtype=probabilities.dtype)[labels]
    return (probabilities - one_hot).ravel()


def calibrated(probabilities: np.ndarray, labels: np.ndarray) -> Power:
    """Find the exponent under which the confidences best foretell which predictions are right.

    A blend is usually a little too unsure, so the prior is log-normal about 1.2. With too few
    labels the exponent is 1.
    """
    if len(labels) < CALIBRATION_LABELS:
        return Power(1.0)
    exponents, is_right = np.geomspace(0.3, 6, 60), probabilities.argmax(axis=1) == labels
    confidences = np.array([Power(each)(probabilities).max(axis=1) for each in exponents])
    confidences = confidences.clip(1e-3, 0.995)
    log_likelihood = np.log(np.where(is_right, confidences, 1 - confidences)).sum(axis=1)
    log_prior = -((np.log(exponents / 1.2) / 0.35) ** 2) / 2
    return Power(float(exponents[np.argmax(log_likelihood + log_prior)]))
