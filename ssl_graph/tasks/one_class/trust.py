"""Which predictions are safe to accept, and how many answers it would take to show that."""

from collections.abc import Callable

import numpy as np
from scipy.special import bdtr

from ssl_graph.tasks.assessment import Reliable
from ssl_graph.tasks.sample import Sample

_RELIABLE = 0.95
_RISK = 0.1  # Of a false claim, at a level where just 95% are right.
_FURTHER = np.arange(1, 2000)  # Random answers above a level.


def reliable_rows(sample: Sample, confidences: np.ndarray) -> Reliable | None:
    """The least confidence from which the sample shows at least 95% to be right.

    The rows are counted without their weights. That errs on the safe side, since the less sure ones
    were drawn more often.
    """
    for least in _promising_levels(confidences):
        errors, answers = _errors_from(least, sample)
        if answers and bdtr(errors, answers, 1 - _RELIABLE) <= _RISK:
            rows = int((confidences >= least).sum())
            return Reliable(confidence=round(float(least), 2), rows=rows)
    return None


def answers_for_trust(
    sample: Sample, confidences: np.ndarray, questions_among_surest: Callable
) -> tuple[int, int] | None:
    """The fewest further answers that are likely to give `reliable_rows` a claim, and its rows.

    None if it would be quicker to answer those rows themselves.
    """
    options = []
    for least in _promising_levels(confidences):
        (errors, answers), sure = _errors_from(least, sample), confidences[confidences >= least]
        if not len(sure):
            continue
        expected = np.round(errors + (1 - sure.mean()) * _FURTHER)
        enough = _FURTHER[bdtr(expected, answers + _FURTHER, 1 - _RELIABLE) <= _RISK]
        if len(enough):
            needed = enough[0] / questions_among_surest(len(sure) / len(confidences))
            options.append((10 * int(np.ceil(needed / 10)), len(sure)))
    return min((each for each in options if each[0] < each[1]), default=None)


def _promising_levels(confidences: np.ndarray) -> np.ndarray:
    """Those from which the model itself expects over 95% to be right, the lowest first."""
    surest_first = -np.sort(-confidences)
    mean_so_far = np.cumsum(surest_first) / np.arange(1, len(surest_first) + 1)
    promising = surest_first[mean_so_far >= _RELIABLE + 0.005].astype(float)
    return np.unique(np.ceil(100 * promising - 1e-3).clip(50, 99) / 100)


def _errors_from(least: float, sample: Sample) -> tuple[int, int]:
    """How many of the fair rows from this confidence up are errors, and how many there are."""
    is_right = sample.right[sample.is_fair & (sample.confidence >= least)]
    return int((~is_right).sum()), len(is_right)
