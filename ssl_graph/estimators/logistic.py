"""Logistic regression on fixed features."""

import warnings
from functools import cache

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.features.transforms import Linear

_WIDE = 1000  # columns
_SMALL = 2_000_000  # values
_thread_pools = cache(ThreadpoolController)


def fit_logistic(
    x: np.ndarray, y: np.ndarray, balanced: bool = False, penalty: float = 1
) -> Linear:
    """The logits of scikit-learn's logistic regression on the labeled rows, a column a class.

    One common factor brings the features to a mean variance of 1, which suits the default penalty.
    """
    mean = x.mean(axis=0, dtype=np.float64)
    scale = np.sqrt(x.var(axis=0, dtype=np.float64).mean()) or 1.0
    labeled = y != UNLABELED
    rows, basis = (x[labeled] - mean) / scale, None
    if rows.shape[1] > max(_WIDE, len(rows)):
        # The weights lie in the rows' span, which is smaller.
        basis, coordinates = np.linalg.qr(rows.T)
        rows = coordinates.T
    model = LogisticRegression(
        C=1 / penalty,
        max_iter=1000,
        class_weight="balanced" if balanced else None,
    )
    # NumPy's threads and SciPy's get in each other's way on a small problem.
    threads = _thread_pools().limit(limits=1 if rows.size < _SMALL else None, user_api="blas")
    with threads, warnings.catch_warnings(action="ignore"):  # Of one label a class.
        model.fit(rows, y[labeled])
    coefficients = model.coef_ if basis is None else model.coef_ @ basis.T
    weights, bias = coefficients / scale, model.intercept_
    if len(weights) == 1:  # Of two classes, scikit-learn gives only the second a logit.
        weights, bias = np.r_[0 * weights, weights], np.r_[0, bias]
    return Linear(weights, bias - weights @ mean)
