"""Histograms of oriented gradients (Dalal and Triggs, 2005): which way an image's edges run, where.

Unlike pixels, they change little when a stroke moves, thickens or fades.
"""

from dataclasses import dataclass

import numpy as np

_CHUNK = 64  # Images at a time, so that their planes stay in the processor's cache.


@dataclass(frozen=True)
class GradientHistograms:
    """Images (rows, channels, height, width) to unit vectors of directions × cells × cells."""

    cells: int
    directions: int

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([self._of(x[at : at + _CHUNK]) for at in range(0, len(x), _CHUNK)])

    def _of(self, x: np.ndarray) -> np.ndarray:
        down, across = _sobel(x.mean(axis=1, dtype=np.float32))
        rows, height, width = down.shape
        strength = np.sqrt(down**2 + across**2)
        place = np.arctan2(down, across) * np.float32(self.directions / (2 * np.pi))
        # A pixel shares its strength between the two nearest directions.
        lower = np.floor(place)
        planes = np.zeros((rows, self.directions, height, width), np.float32)
        for offset, share in enumerate([1 - (place - lower), place - lower]):
            direction = (lower.astype(np.intp) + offset) % self.directions
            np.put_along_axis(planes, direction[:, None], (strength * share)[:, None], axis=1)
        pooled = planes.reshape(-1, width) @ self._windows(width).T
        pooled = (self._windows(height) @ pooled.reshape(-1, height, self.cells)).reshape(rows, -1)
        # The root keeps a few strong edges from deciding a distance.
        return np.sqrt(pooled / pooled.sum(axis=1, keepdims=True).clip(1e-12))

    def _windows(self, pixels: int) -> np.ndarray:
        """(cells, pixels): overlapping Gaussians, so that no edge jumps between cells."""
        distance = (np.arange(pixels) + 0.5) * self.cells / pixels - (np.c_[: self.cells] + 0.5)
        return np.exp(-0.5 * (distance / 0.55) ** 2).astype(np.float32)


def _sobel(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    padded = np.pad(grey, ((0, 0), (1, 1), (1, 1)), mode="edge")
    down, across = padded[:, 2:] - padded[:, :-2], padded[:, :, 2:] - padded[:, :, :-2]
    return (
        down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:],
        across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:],
    )
