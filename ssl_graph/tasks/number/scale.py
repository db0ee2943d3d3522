"""Whether labels are a scale of a few whole steps. No prediction depends on that."""

import numpy as np

_WIDEST = 10


def steps_of(numbers: np.ndarray) -> range:
    """The scale's steps, or none. Some labels lie between them, where people were averaged."""
    if not len(numbers) or np.abs(numbers).max() > _WIDEST or np.mean(numbers % 1 == 0) <= 0.5:
        return range(0)
    least, most = min(1, int(np.floor(numbers.min()))), int(np.ceil(numbers.max()))
    return range(least, most + 1) if most - least <= _WIDEST else range(0)
