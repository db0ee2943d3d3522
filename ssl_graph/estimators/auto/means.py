"""Two learners for embeddings, on rows of length 1 and the random walk P on their graph."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from ssl_graph.features.transforms import UnitLength

_unit = UnitLength()


def diffused(walk: sparse.csr_array, x: np.ndarray, share: float, steps: int) -> np.ndarray:
    """Repeat z ← share · P z + (1 − share) x, which mixes each row with its neighbourhood."""
    z = x
    for _ in range(steps):
        z = share * (walk @ z) + (1 - share) * x
    return z


def smoothed(walk: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """Return each row with some of its neighbourhood, at length 1."""
    return _unit(diffused(walk, x, share=0.75, steps=4))


def logsumexp_means(
    walk: sparse.csr_array, z: np.ndarray, counts: np.ndarray, q: np.ndarray
) -> np.ndarray:
    """The LogSumExp objective in full batches, from the class probabilities `q`.

    A class's direction μ follows all rows, and its labels anchor it. Then q = softmax(20 z·μ).
    """
    labeled = np.flatnonzero(counts.any(axis=1))
    given = counts[labeled] / counts[labeled].sum(axis=1, keepdims=True)
    anchors = _unit(given.T @ z[labeled])
    for _ in range(8):
        directions = _unit(0.8 * _unit((q * q).T @ z) + 0.2 * anchors)
        # Smaller values would underflow, which is slow.
        q = softmax(z @ (20 * directions.T), axis=1).clip(1e-9)
        for _ in range(3):
            q = (q + walk @ q) / 2
            q[labeled] = given
    return q
