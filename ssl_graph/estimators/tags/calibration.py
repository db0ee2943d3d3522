"""From held-out scores to probabilities, and to the threshold that gives the best F1."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.tags.ridge import CUT
from ssl_graph.features.transforms import Sigmoid, Span, Transform

_SLOPE, _CENTRE = 10.0, CUT + 0.04  # Before any evidence, with the deviations below.
_DEVIATIONS = 4.0, 0.6, 0.3  # Of the slope, of the common offset, and of each tag's own.


class Calibration(NamedTuple):
    """p = σ(slope · (score − centre)), with a centre for each tag."""

    slope: float
    centres: np.ndarray
    threshold: float

    @classmethod
    def fit(cls, scores: np.ndarray, tags: np.ndarray) -> Self:
        rows, columns = np.nonzero(tags != UNLABELED)
        margins, truth = scores[rows, columns].astype(float) - _CENTRE, tags[rows, columns]
        precision = np.repeat(_DEVIATIONS, [1, 1, tags.shape[1]]) ** -2.0

        # A shift holds the slope's change, the common offset, and then each tag's own offset.
        def loss_and_gradient(shift: np.ndarray) -> tuple[float, np.ndarray]:
            logits = (_SLOPE + shift[0]) * margins + shift[1] + shift[2:][columns]
            errors = expit(logits) - truth
            by_tag = np.bincount(columns, errors, tags.shape[1])
            gradient = np.r_[errors @ margins, errors.sum(), by_tag]
            loss = -log_expit(np.where(truth, logits, -logits)).sum()
            return loss + precision @ shift**2 / 2, gradient + precision * shift

        bounds = [(1 - _SLOPE, None), *[(None, None)] * (len(precision) - 1)]  # The slope is ≥ 1.
        shift = minimize(loss_and_gradient, np.zeros_like(precision), jac=True, bounds=bounds).x
        slope = _SLOPE + shift[0]
        centres = (_CENTRE - (shift[1] + shift[2:]) / slope).astype(np.float32)
        probabilities = cls(slope, centres, threshold=0.5)(scores)[rows, columns]
        return cls(slope, centres, _threshold(probabilities, truth))

    @property
    def transforms(self) -> list[Transform]:
        return [Span(0, self.centres, np.full_like(self.centres, self.slope)), Sigmoid()]

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return expit(np.float32(self.slope) * (scores - self.centres))


def _threshold(p: np.ndarray, truth: np.ndarray) -> float:
    """Return half of the best F1, the best threshold if p is calibrated (Lipton et al., 2014).

    That is far steadier than the place where a few labels happen to peak.
    """
    hits = np.cumsum(truth[np.argsort(-p)], dtype=float)
    # Five imagined tags with an F1 of 0.8 stand in while there are few real ones.
    scores = (2 * hits + 8) / (np.arange(1, len(p) + 1) + truth.sum() + 10)
    return round(float(scores.max(initial=0) or 0.8) / 2, 3)
