"""From the blend's moments to a number with its 90% interval, by its held-out errors.

    number = a + b · mean, kept within the labels' bounds
    reach  = factor · (c + d · deviation + a course along the mean)

The second bracket foretells the size of a row's error. The factor is then the one that held nine in
ten held-out errors, with the allowance for few of them that conformal prediction makes.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import lsq_linear, minimize
from scipy.special import stdtrit

from ssl_graph.estimators.number.magnitudes import spans_magnitudes
from ssl_graph.estimators.number.moments import MEAN, deviation
from ssl_graph.features.transforms import (
    Branches,
    Clipped,
    Exp,
    Interval,
    Linear,
    Transform,
    through,
)

COVERED = 0.9
_LEAST_ERRORS = 10  # Fewer give no quantile, and are taken to be normal.
_STRETCH_PRIOR = 20  # So many labels' worth of belief that the mean needs no stretching.
_REACH_PRIOR = 40  # And that an error's size is half constant, and half follows the deviation.
_LEAST_REACH = 0.15  # Of the usual one.


class Scaling(NamedTuple):
    """How the labels are standardised, and the bounds that no number passes."""

    centre: float
    scale: float
    least: float
    most: float
    is_logarithmic: bool  # If so, the centre and the scale are those of the labels' logarithms.

    @classmethod
    def of(cls, y: np.ndarray) -> Self:
        """An end at which many labels lie is a bound, as a scale's is. So is 0, if none is less."""
        far = 10 ** np.ceil(3 + np.log10(np.abs(y).max() or 1))  # Round, to give no label away.
        least = 0 if y.min() >= 0 and len(y) >= _LEAST_ERRORS else -far
        many = max(3, 0.02 * len(y)) if len(y) >= _LEAST_ERRORS else np.inf
        if np.sum(y == y.min()) >= many:
            least = y.min()
        most = y.max() if np.sum(y == y.max()) >= many else far
        if is_logarithmic := spans_magnitudes(y):
            # A straight line through logarithms would give an unusual row an absurd number.
            most = min(most, 2 ** np.ceil(np.log2(y.max()) + 0.5))
            y = np.log(y)
        centre, scale = float(np.median(y)), float(tamed(y).std()) or 1.0
        return cls(centre, scale, float(least), float(most), bool(is_logarithmic))

    def standardised(self, y: np.ndarray) -> np.ndarray:
        """A label that comes after the scaling was made may be one without a logarithm."""
        return ((np.log(y.clip(1e-30)) if self.is_logarithmic else y) - self.centre) / self.scale

    def restoring(self, matrix: np.ndarray) -> list[Transform]:
        """The transforms from standardised values to labels, after a product with the `matrix`."""
        linear = Linear.of(self.scale * matrix, self.centre)
        return [linear, Exp(float(np.log(self.most)))] if self.is_logarithmic else [linear]

    def unit_at(self, standardised: float) -> float:
        """How much a label changes with its standardised value there."""
        if not self.is_logarithmic:
            return self.scale
        return float(self.scale * np.exp(self.centre + self.scale * standardised))


def tamed(y: np.ndarray) -> np.ndarray:
    """Draw the far outliers in, lest one slip of the hand decide every prediction. NaN stays."""
    low, high = np.nanquantile(y, [0.05, 0.95], method="nearest")
    room = 2 * (high - low)
    return y.clip(low - room, high + room) if room else y


class Calibration(NamedTuple):
    transforms: list[Transform]
    scaling: Scaling
    reach: float  # The usual distance from a number to its interval's ends.

    def __call__(self, moments: np.ndarray) -> np.ndarray:
        return through(self.transforms, moments)

    @classmethod
    def fit(cls, moments: np.ndarray, y: np.ndarray, scaling: Scaling, labels: int) -> Self:
        """`y` is standardised. Without any, the interval is that of so many `labels` alone."""
        bounds = scaling.standardised(np.array([scaling.least, scaling.most]))
        number: list[Transform] = [MEAN]
        if len(y) >= _LEAST_ERRORS:
            number.append(_stretch(moments[:, 0], tamed(y), bounds))
            numbers = through(number, moments)[:, 0]
            reach = _foretold(moments, tamed(np.abs(numbers.clip(*bounds) - y)))
            sizes = through(reach, moments)[:, 0]
            # An interval is cut at a bound, so it holds a label there however far it has passed it.
            is_at_bound = np.isclose(y[:, None], bounds).any(axis=1)
            ratios = np.abs(np.where(is_at_bound, numbers.clip(*bounds), numbers) - y) / sizes
            factor = np.quantile(ratios, COVERED, method="weibull")
            usual = factor * np.median(sizes)
        else:
            spread = np.sqrt(np.mean((moments[:, 0] - y) ** 2)) if len(y) else 1
            freedom = max(1, labels - 1)
            usual = factor = max(spread, 0.5) * stdtrit(freedom, 0.95) * np.sqrt(1 + 2 / freedom)
            reach = [Linear.of([[0, 0]], 1)]
        both = Branches([number, reach], [1.0, float(factor)])
        ends = scaling.restoring(np.array([[1, 0], [1, -1], [1, 1]]))
        transforms: list[Transform] = [both, *ends, Interval(scaling.least, scaling.most)]
        return cls(transforms, scaling, float(usual * scaling.unit_at(0)))


def _stretch(means: np.ndarray, y: np.ndarray, bounds: np.ndarray) -> Linear:
    """A blend stays short of the bounds, where many labels may lie."""
    centre, weight = means.mean(), _STRETCH_PRIOR * np.mean((means - y) ** 2)

    def loss(changes: np.ndarray) -> float:
        shift, stretch = changes
        numbers = means + shift + stretch * (means - centre)
        return np.sum((numbers.clip(*bounds) - y) ** 2) + weight * (4 * shift**2 + stretch**2)

    shift, stretch = minimize(loss, [0, 0], bounds=[(-1, 1), (0, 1)]).x
    return Linear.of([[1 + stretch]], shift - stretch * centre)


def _foretold(moments: np.ndarray, errors: np.ndarray) -> list[Transform]:
    """Return the transforms to the likely size of a row's error, where the usual one is 1."""
    low, middle, high = np.quantile(moments[:, 0], [0.05, 0.5, 0.95])
    rises = 1 / np.maximum([middle - low, high - middle], 1e-3)
    ramps: list[Transform] = [MEAN, Linear.of(rises[:, None], -rises * [low, middle]), Clipped()]
    # Three tents add up to 1, and have their peaks at the low, middle and high numbers.
    tents: list[Transform] = [*ramps, Linear.of([[-1, 0], [1, -1], [0, 1]], [1, 0, 0])]
    usual_deviation = through(deviation(), moments).mean() + 1e-3
    signs = Branches([tents, deviation()], [1.0, float(1 / usual_deviation)])

    design, prior = signs(moments).astype(np.float64), np.full(4, 0.5)
    pull = np.sqrt(_REACH_PRIOR / 4)
    matrix = np.vstack([design, pull * np.eye(4)])
    targets = np.r_[errors / (errors.mean() or 1), pull * prior]
    return [signs, Linear.of(lsq_linear(matrix, targets, (_LEAST_REACH, np.inf)).x[None])]
