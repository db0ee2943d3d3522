"""How many labels are wrong, and which.

A label is taken to be a slip with the chance ε, and then to be any other class:

    P(label) = (1 − ε) q + ε (1 − q) / (classes − 1)

Here q is the out-of-fold probability of that label, raised to a power τ and normalised, since wrong
labels have made the model less sure than it should be. Both ε and τ are averaged over a grid. The
rows that the model is surest of tell most of ε, since only a slip explains another label there.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from ssl_graph.tasks.assessment import Count
from ssl_graph.tasks.evidence import HARD, WRONG, Doubt

_RATES = np.linspace(0, 0.4**0.5, 81)[1:, None] ** 2
_POWERS = np.geomspace(0.7, 6, 20)
_USUAL_RATE = 0.2
# A weak model leaves τ open. Where a good one shows it, it is about 1 for clean labels, and 2
# beside wrong ones. The number assumes the second, and all else takes a prior that allows both.
_EITHER, _WITH_SLIPS = (1, 0.7), (2.2, 0.2)  # The median of τ, and the spread of its logarithm.
# The model can judge a class once it gets so many of its labels right, or has had so many.
_RECOGNIZED, _ENOUGH = 2, 10
_LEAST_JUDGED = 30
_NOISE = 0.01  # So many labels can look wrong because the probabilities are not exact.
SUSPECT = 0.25  # The chance of a label that may well be wrong.
_UNLIKELY, _SURE = 0.05, 0.8


class Slips(NamedTuple):
    chances: np.ndarray  # For each label, that it is wrong.
    number: Count | None


def slips(labels: np.ndarray, p: np.ndarray, is_checked: np.ndarray) -> Slips:
    """`p` holds out-of-fold probabilities. A label that `is_checked` has had a second look."""
    recognized = np.bincount(labels, p.argmax(axis=1) == labels)
    is_known = (recognized >= _RECOGNIZED) | (np.bincount(labels) >= _ENOUGH)
    is_judged, chances = is_known[labels], np.zeros(len(labels))
    if is_judged.sum() < _LEAST_JUDGED:
        return Slips(chances, None)
    labels, log_p = labels[is_judged], np.log(p[is_judged].clip(1e-6))

    log_posterior, by_power = [], []  # Both without the prior of τ.
    for power in _POWERS:
        q = np.exp(log_softmax(power * log_p, axis=1)[np.arange(len(labels)), labels], dtype=float)
        as_slip = _RATES * (1 - q) / (p.shape[1] - 1)  # (rates, labels)
        likelihoods = (1 - _RATES) * q + as_slip
        # The root makes up for the grid, which is finer among small rates.
        log_prior = np.log(_RATES[:, 0]) / 2 - _RATES[:, 0] / _USUAL_RATE
        log_posterior.append(np.log(likelihoods).sum(axis=1) + log_prior)
        by_power.append(softmax(log_posterior[-1]) @ (as_slip / likelihoods))

    def under(median: float, spread: float) -> tuple[np.ndarray, np.ndarray]:
        """Each label's chance of being wrong, and the unchecked ones' sum with its interval."""
        log_prior = -((np.log(_POWERS / median) / spread) ** 2) / 2
        posterior = softmax(log_posterior + log_prior[:, None])  # (powers, rates)
        own = posterior.sum(axis=1) @ np.array(by_power)
        unchecked = own[~is_checked[is_judged]].sum()
        rates = _RATES[np.searchsorted(posterior.sum(axis=0).cumsum(), [0.05, 0.95]), 0]
        return own, unchecked * np.r_[1, rates * len(own) / own.sum()]

    chances[is_judged], (_, low, _) = under(*_EITHER)
    _, (count, _, high) = under(*_WITH_SLIPS)
    low = low if low >= _NOISE * len(labels) else 0
    number = Count(
        count=round(count), low=int(min(low, count)), high=int(np.ceil(max(high, count)))
    )
    return Slips(np.where(is_checked, 0, chances), number)


def doubtful_labels(
    labels: np.ndarray, p: np.ndarray, is_checked: np.ndarray, classes: list[str]
) -> dict[int, Doubt]:
    """Those that the model would not have given, by their places, the least likely first."""
    own, chances = p[np.arange(len(labels)), labels], slips(labels, p, is_checked).chances
    # A single slip among clean labels has a low chance, since it says so little of their rate.
    is_clear = (own <= _UNLIKELY) & (p.max(axis=1) >= _SURE)
    is_wrong = chances > np.where(is_clear, SUSPECT, 0.5)
    is_lone = np.bincount(labels)[labels] == 1  # Nothing foretells such a label.
    doubted = np.flatnonzero((own < p.max(axis=1)) & ~is_lone & ~is_checked)
    return {
        int(i): Doubt(
            given=classes[labels[i]],
            suggestion=classes[p[i].argmax()],
            confidence=float(np.float64(own[i]).round(4)),
            reason=WRONG if is_wrong[i] else HARD,
        )
        for i in doubted[np.argsort(own[doubted], kind="stable")]
    }
