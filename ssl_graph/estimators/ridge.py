"""Ridge regression on one-hot labels or numbers, with the penalty that left-out labels choose.

One decomposition gives every penalty's leave-one-out scores in closed form. Their squared error
chooses the penalty, and their likelihood the factor that turns scores into logits. Few labels say
little of either, so each choice is pulled towards the usual value.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.features.transforms import Linear

_PENALTIES = np.array([0.03, 0.1, 0.3, 1, 3, 10])  # For rows whose variances add up to 1.
_USUAL_PENALTY = 0.5
_FACTORS = np.geomspace(0.125, 4, 11)  # Times the usual one.
_MOST_JUDGED = 500  # rows


class Ridge(NamedTuple):
    logits: Linear
    penalty: float  # For rows whose variances add up to 1.


def fit_ridge(x: np.ndarray, labels: np.ndarray, variance: float) -> Ridge:
    """`variance` is the sum of the columns' variances, over all rows."""
    is_labeled = labels != UNLABELED
    x, labels = x[is_labeled], labels[is_labeled]
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    # A class's only label says nothing of the penalty, since nothing can predict it.
    judged = _few_of(np.flatnonzero(np.bincount(labels)[labels] > 1))
    fitted, penalty, scores = _tuned(x, targets, variance, judged, _PENALTIES)
    # The scores shrink with the penalty, and more classes need a larger lead.
    usual = (3 + 2 * np.log(targets.shape[1])) * (1 + penalty) ** 0.5
    factor = np.float32(usual * _best_factor(usual * scores, labels[judged]))
    return Ridge(Linear(factor * fitted.weights, factor * fitted.bias), penalty)


def ridge_regression(x: np.ndarray, numbers: np.ndarray, variance: float) -> Linear:
    """Every row has a number. Those may follow the columns exactly, unlike classes."""
    targets, penalties = numbers[:, None].astype(np.float32), np.r_[1e-4, 0.003, _PENALTIES, 30]
    return _tuned(x, targets, variance, _few_of(np.arange(len(x))), penalties)[0]


def _few_of(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // _MOST_JUDGED]


def _tuned(
    x: np.ndarray, targets: np.ndarray, variance: float, judged: np.ndarray, penalties: np.ndarray
) -> tuple[Linear, float, np.ndarray]:
    """Return the regression, its penalty, and its left-out scores for the `judged` rows."""
    mean, centre = x.mean(axis=0), targets.mean(axis=0)
    x, targets = x - mean, targets - centre
    axes, spreads = _principal_rows(x)
    projected = axes.T @ targets

    def left_out_errors(penalty: float) -> np.ndarray:
        kept = (spreads / (spreads + penalty * variance)).astype(np.float32)
        leverage = axes[judged] ** 2 @ kept + 1 / len(x)
        residuals = targets[judged] - (axes[judged] * kept) @ projected
        return residuals / (1 - leverage[:, None]).clip(1e-6)

    def cost(penalty: float) -> float:
        squared_error = np.square(left_out_errors(penalty)).sum() + 1e-9
        return len(judged) * np.log(squared_error) + (np.log(penalty / _USUAL_PENALTY) / 1.2) ** 2

    penalty = min(penalties, key=cost)
    weights = (projected.T / (spreads + penalty * variance) @ axes.T).astype(np.float32) @ x
    scores = centre + targets[judged] - left_out_errors(penalty)
    return Linear(weights, centre - weights @ mean), float(penalty), scores


def _best_factor(logits: np.ndarray, labels: np.ndarray) -> float:
    def cost(factor: float) -> float:
        log_p = log_softmax(factor * logits, axis=1)[np.arange(len(labels)), labels]
        return (np.log(factor) / 0.35) ** 2 / 2 - log_p.sum()

    return min(_FACTORS, key=cost)


def _principal_rows(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvectors and eigenvalues of x xᵀ, by way of the smaller Gram matrix."""
    is_wide = len(x) <= x.shape[1]
    spreads, axes = np.linalg.eigh(x @ x.T if is_wide else x.T @ x)
    is_real = spreads > 1e-6 * spreads.max()
    spreads, axes = spreads[is_real], axes[:, is_real]
    return (axes if is_wide else x @ axes / np.sqrt(spreads)), spreads
