"""A logistic curve through a few outcomes, held near a prior."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit


class Curve(NamedTuple):
    coefficients: np.ndarray  # The intercept and the slope,
    covariance: np.ndarray  # and how unsure they are.

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return expit(self.coefficients[0] + self.coefficients[1] * x)


def fit_curve(
    x: np.ndarray, y: np.ndarray, prior: tuple[float, float], deviations: tuple[float, float]
) -> Curve:
    design, precision = np.c_[np.ones(len(x)), x], np.diag(np.array(deviations) ** -2.0)
    coefficients = np.array(prior, float)
    for _ in range(50):
        p = expit(design @ coefficients)
        covariance = np.linalg.inv((design.T * (p * (1 - p))) @ design + precision)
        step = covariance @ (design.T @ (y - p) - precision @ (coefficients - prior))
        coefficients += step / max(1, np.abs(step).max())  # Newton's full step can overshoot.
        if np.abs(step).max() < 1e-6:
            break
    return Curve(coefficients, covariance)
