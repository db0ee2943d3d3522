"""How near predicted numbers are to the answers, with 90% intervals.

Each figure is a ratio of two weighted means, whose logarithm is about normal:

    error = |e| over 1        1 − R² = e² over (y − ȳ)²        1 − κ = e² over chance's e²

where the kappa's errors are those of predictions that are rounded to the scale's steps.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ssl_graph.tasks.intervals import Amount, Estimate, Figure, effective_size

_PRIOR_ANSWERS = 20  # With so many, their own spread counts as much as the usual one.
_LONG_TAILS = 1.4  # The variance is so much larger, since errors are far from normal.
_UNSEEN = 2.5  # The relative deviation that one row adds, if the model explains nearly all.
_ENOUGH = 50  # Fewer answers often miss a whole kind of row, and leave the model unsettled.
_UNSETTLED = 0.12  # The relative variance that this adds without any answer.


@dataclass(frozen=True, eq=False)
class Scored:
    """Answers with predictions that have not seen them."""

    answers: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    spread: float = 0  # A relative deviation for what these rows cannot show.
    hardness: float = 1  # The unexplained share of the rows to describe, over that of these.

    @property
    def errors(self) -> np.ndarray:
        return np.abs(self.predicted - self.answers)

    def mean_error(self, expected: np.ndarray | float = 1) -> Estimate:
        """In units of the `expected` ones."""
        return self._ratio(self.errors, np.broadcast_to(expected, len(self.answers)), usual=0.9)

    def r2(self) -> Estimate | None:
        if not np.ptp(self.answers):
            return None
        deviations = self.answers - self._mean(self.answers)
        return self._explained(self.errors**2, deviations**2)

    def kappa(self, steps: range) -> Estimate | None:
        """Cohen's, with quadratic weights."""
        if not np.ptp(self.answers):
            return None
        y, given = self.answers, self.predicted.round().clip(steps[0], steps[-1])
        by_chance = (y - self._mean(given)) ** 2 + (given - self._mean(y)) ** 2
        by_chance -= (self._mean(y) - self._mean(given)) ** 2
        return self._explained((y - given) ** 2, by_chance)

    def _explained(self, squares: np.ndarray, by_chance: np.ndarray) -> Estimate:
        """The more a model explains, the more of the rest lies in a few rows that answers miss."""
        squares = self.hardness * squares
        explained = max(0, 1 - self._mean(squares) / self._mean(by_chance))
        value, low, high = self._ratio(squares, by_chance, usual=2, unseen=_UNSEEN * explained)
        return Estimate(1 - value, 1 - high, 1 - low)

    def _mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def _ratio(
        self, above: np.ndarray, below: np.ndarray, usual: float, unseen: float = 0
    ) -> Estimate:
        """`usual` is the relative deviation that one row gives such a ratio.

        A few answers often lack the rare large errors, and so show too little spread.
        """
        size, weights = effective_size(self.weights), self.weights / self.weights.sum()
        top, bottom = self._mean(above), self._mean(below)
        if not top:  # Three more rows might each have had an error (the rule of three).
            return Estimate(0, 0, 3 / (size + 3) if usual > 1 else 0)
        observed = np.sum((weights * (above / top - below / bottom)) ** 2) * size / max(1, size - 1)
        foreseen = (size * observed + _PRIOR_ANSWERS * usual**2 / size) / (size + _PRIOR_ANSWERS)
        variance = _LONG_TAILS * max(observed, foreseen) + unseen**2 / size
        variance += usual**2 * (self.spread**2 + _UNSETTLED * lack_of_answers(len(weights)))
        ratio, reach = top / bottom, stdtrit(max(1, size - 1), 0.95) * np.sqrt(variance)
        return Estimate(ratio, ratio * np.exp(-reach), ratio * np.exp(reach))


def lack_of_answers(count: int) -> float:
    """From 1 without any answer to 0 with enough."""
    return max(0, 1 - count / _ENOUGH)


def figures_of(scored: Scored, error: Estimate, median: float, steps: range) -> dict[str, Any]:
    """As an assessment and `evaluate` state them. `median` is that of the training labels."""
    constant = Scored(scored.answers, np.full(len(scored.answers), median), scored.weights)
    r2 = Figure(*(round(100 * float(each), 1) + 0.0 for each in scored.r2() or ()))
    found = amount(error).as_keys("mean_absolute_error") | r2.as_keys("r2")
    if steps:
        kappa = Amount(
            *(round(float(max(-1, each)), 2) + 0.0 for each in scored.kappa(steps) or ())
        )
        found |= kappa.as_keys("kappa")
    return found | amount(constant.mean_error()).as_keys("baseline_mean_absolute_error")


def amount(estimate: Estimate | None) -> Amount:
    """Rounded to the digits that its interval leaves worth showing."""
    if estimate is None:
        return Amount()
    decimals = decimals_for(estimate.high - estimate.low or abs(estimate.value) / 1e4, digits=2)
    return Amount(*(round(float(each), decimals) + 0.0 for each in estimate))


def decimals_for(size: float, digits: int) -> int:
    """Those that show so many digits of a number of this size. It is negative for a large one."""
    return digits - 1 - int(np.floor(np.log10(size or 1)))


def rounded(number: float) -> float:
    return round(float(number), decimals_for(abs(number), digits=3))


def covered(p: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Whether each interval holds its answer. An end at a bound has been rounded to float32."""
    answers = answers.astype(p.dtype)
    return (p[:, 1] <= answers) & (answers <= p[:, 2])
