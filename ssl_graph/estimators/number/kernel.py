"""Kernel regression as a Gaussian process, which also says how little it knows of a row.

    k(a, b) = exp(−Σ_j w_j (a_j − b_j)²)        y ~ N(0, signal · (K + noise · I))

The columns' weights w, the signal and the noise make the labels as likely as they can be, within
log-normal priors (Rasmussen and Williams, "Gaussian Processes for Machine Learning", chapter 5).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel

from ssl_graph.estimators.number.moments import with_variance
from ssl_graph.features.transforms import Linear, Picked, Raised, Rbf, Transform

_MOST_COLUMNS = 60
_MOST_TUNED, _MOST_LANDMARKS = 250, 1000  # rows
_WIDTH, _SIGNAL, _NOISE = 0.15, 1.5, 0.1  # The priors' centres, for standardised rows and labels.
_OF_A_COLUMN, _OF_THE_OTHERS = 1.2, 1.5  # The priors' deviations, of the logarithms.


class _Kernel(NamedTuple):
    weights: np.ndarray
    signal: float
    noise: float


def fit_kernel(x: np.ndarray, y: np.ndarray, importances: np.ndarray) -> list[Transform]:
    """Return the transforms from a row to its moments. The weights start from `importances`."""
    columns = np.argsort(-importances, kind="stable")[:_MOST_COLUMNS]
    start = importances[columns] + 0.02 / len(columns)
    tuned, known = (_at_most(len(y), most) for most in (_MOST_TUNED, _MOST_LANDMARKS))
    mean, rows = y.mean(), x[:, columns].astype(np.float64)
    kernel = _likeliest(rows[tuned], y[tuned] - mean, _WIDTH * start / start.sum())

    weigh = Picked(columns, np.sqrt(kernel.weights, dtype=np.float32))
    landmarks = weigh(x[known])
    gram = rbf_kernel(landmarks.astype(np.float64), gamma=1) + kernel.noise * np.eye(len(known))
    lower = np.linalg.cholesky(gram)
    weights = cho_solve((lower, True), y[known] - mean)
    whitening = solve_triangular(lower, np.eye(len(known)), lower=True)
    variance: list[Transform] = [
        Linear.of(whitening),
        Raised(2.0),
        Linear.of(np.full((1, len(known)), -kernel.signal), kernel.signal),
    ]
    return [weigh, Rbf(landmarks, 1.0), with_variance([Linear.of(weights[None], mean)], variance)]


def _at_most(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _likeliest(x: np.ndarray, y: np.ndarray, usual_weights: np.ndarray) -> _Kernel:
    """The unknowns are logarithms of factors: for each column, all columns, signal and noise."""
    deviations = np.r_[np.full(x.shape[1], _OF_A_COLUMN), [_OF_THE_OTHERS] * 3]
    identity = np.eye(len(y))

    def kernel_at(logs: np.ndarray) -> _Kernel:
        width, signal, noise = np.exp(logs[-3:]) * [1, _SIGNAL, _NOISE]
        return _Kernel(width * usual_weights * np.exp(logs[:-3]), signal, noise + 1e-4)

    def loss_and_gradient(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights, signal, noise = kernel_at(logs)
        z = x * np.sqrt(weights)
        lengths = np.square(z).sum(axis=1)
        gram = np.exp(2 * z @ z.T - lengths - lengths[:, None])
        factor = cho_factor(gram + noise * identity)
        inverse = cho_solve(factor, identity)
        alpha = inverse @ y
        misfit = y @ alpha / signal
        loss = (misfit + len(y) * np.log(signal)) / 2 + np.log(factor[0].diagonal()).sum()

        by_cell = (inverse - np.outer(alpha, alpha) / signal) / 2  # The loss's slope in each.
        pulls = by_cell * gram
        by_column = 2 * np.sum(z * (pulls @ z), axis=0) - 2 * pulls.sum(axis=1) @ z**2
        others = by_column.sum(), (len(y) - misfit) / 2, (noise - 1e-4) * by_cell.trace()
        prior = logs / deviations**2
        return loss + prior @ logs / 2, np.r_[by_column, others] + prior

    start, bounds = np.zeros(len(deviations)), [(-8, 8)] * len(deviations)
    options = {"maxiter": 25, "ftol": 1e-4}
    return kernel_at(minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options).x)
