"""Whether labels differ by factors, as prices do, so that their logarithms describe them better."""

import numpy as np

_LEAST_LABELS = 10
_LEAST_FACTOR = 8  # Between the labels' ends, without their outer twentieths.


def spans_magnitudes(numbers: np.ndarray) -> bool:
    """They are positive, far apart and crowded at the low end. A scale up to 10 never does."""
    if len(numbers) < _LEAST_LABELS or numbers.min() <= 0:
        return False
    if numbers.min() >= 1 and numbers.max() <= 10:
        return False
    low, middle, high = np.quantile(numbers, [0.05, 0.5, 0.95])
    return high > _LEAST_FACTOR * low and high - middle > 2 * (middle - low)
