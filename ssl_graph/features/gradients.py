"""Histograms of oriented gradients (Dalal and Triggs, 2005): which way an image's edges run, where.

Unlike pixels, they change little when a stroke moves, thickens or fades.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

_CHUNK = 16  # Images at a time, so that their planes stay in the processor's cache.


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
        upper_part = strength * (place - lower)
        planes = np.zeros((self.directions, rows * height * width), np.float32)
        starts = np.arange(self.directions) * planes.shape[1]
        pixels, direction = np.arange(planes.shape[1]), lower.astype(np.intp).ravel()
        for offset, part in enumerate([strength - upper_part, upper_part]):
            planes.ravel()[starts.take(direction + offset, mode="wrap") + pixels] = part.ravel()
        pooled = windows(height, self.cells) @ planes.reshape(-1, height, width)
        pooled = pooled.reshape(-1, width) @ windows(width, self.cells).T
        pooled = pooled.reshape(self.directions, rows, -1).swapaxes(0, 1).reshape(rows, -1)
        # The root keeps a few strong edges from deciding a distance.
        return np.sqrt(pooled / pooled.sum(axis=1, keepdims=True).clip(1e-12))


@cache
def windows(pixels: int, cells: int) -> np.ndarray:
    """(cells, pixels): overlapping Gaussians, so that no edge jumps between cells."""
    distance = (np.arange(pixels) + 0.5) * cells / pixels - (np.c_[:cells] + 0.5)
    return np.exp(-0.5 * (distance / 0.55) ** 2).astype(np.float32)


def _sobel(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    padded = np.pad(grey, ((0, 0), (1, 1), (1, 1)), mode="edge")
    down, across = padded[:, 2:] - padded[:, :-2], padded[:, :, 2:] - padded[:, :, :-2]
    return (
        down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:],
        across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:],
    )
