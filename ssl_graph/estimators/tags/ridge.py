"""Ridge regression for all tags at once, which then learns from its own sharpened scores.

    W = argmin Σ_cells weight · (x W + prior − target)² + λ ‖W‖²

At first only the known cells count, unless nearly all of a tag's say yes. In each further
round, the others join with the target σ(25 (score − 0.35)), and the known ones count five times.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.features.transforms import Linear

CUT = 0.35  # Ridge shrinks towards 0, so a score above this speaks for its tag.
_BIAS, _STEEPNESS, _KNOWN = 0.5, 25, 5


def lacking_noes(tags: np.ndarray) -> np.ndarray:
    """For each tag, how much the unknown cells must weigh as noes, lest every row get it."""
    yes = (tags == 1).sum(axis=0, dtype=np.float32)
    no = (tags == 0).sum(axis=0, dtype=np.float32)
    return (yes - 1 - 6 * no).clip(0)


class Ridge:
    """The rows are turned to their principal axes once, so that each later fit is cheap."""

    def __init__(self, x: np.ndarray, penalty: float) -> None:
        self._penalty = penalty
        x = np.c_[x, np.full(len(x), _BIAS, np.float32)]
        spreads, self._axes = np.linalg.eigh(x.T @ x)
        self._x, self._spreads = x @ self._axes, spreads.clip(0)[:, None]

    def fit(
        self, tags: np.ndarray, prior: np.ndarray, least: np.ndarray, rounds: int
    ) -> tuple[Linear, np.ndarray]:
        """Return the fitted map, and every row's scores.

        An unknown cell's target is never below `least`, which voters raise.
        """
        is_known = tags != UNLABELED
        rows = is_known.any(axis=1)
        x, cells = self._x[rows], is_known[rows].astype(np.float32)
        sums = x.T @ (cells * (tags - prior)[rows])
        weights = self._solved(x, cells, lacking_noes(tags) / len(tags), sums, np.zeros_like(sums))
        for _ in range(rounds):
            targets = np.maximum(least, expit(_STEEPNESS * (self._x @ weights + prior - CUT)))
            sums = self._x.T @ np.where(is_known, _KNOWN * (tags - prior), targets - prior)
            weights = self._solved(x, (_KNOWN - 1) * cells, 1, sums, weights)
        turned = self._axes @ weights
        return Linear(turned[:-1].T, _BIAS * turned[-1]), self._x @ weights + prior

    def _solved(
        self,
        x: np.ndarray,
        extra: np.ndarray,
        base: float | np.ndarray,
        sums: np.ndarray,
        start: np.ndarray,
    ) -> np.ndarray:
        """Solve for the weights by conjugate gradients, from `start`.

        Every cell has the weight `base`, and those of the rows `x` have `extra` on top.
        """
        shape, diagonal = sums.shape, base * self._spreads + self._penalty
        expected = diagonal + self._spreads * extra.sum(axis=0) / len(self._x)

        def product(flat: np.ndarray) -> np.ndarray:
            weights = flat.reshape(shape)
            return diagonal * weights + x.T @ (extra * (x @ weights))

        def rough_inverse(flat: np.ndarray) -> np.ndarray:
            return flat.reshape(shape) / expected

        system = LinearOperator((sums.size, sums.size), product, dtype=np.float32)
        preconditioner = LinearOperator(system.shape, rough_inverse, dtype=np.float32)
        found, _ = cg(system, sums.ravel(), start.ravel(), rtol=1e-3, maxiter=60, M=preconditioner)
        return found.reshape(shape).astype(np.float32)
