"""Responses to a dictionary of small patches (Coates, Lee and Ng, 2011), learned without labels.

They see colour and texture, which the gradients of a grey image miss.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ssl_graph.features.gradients import GradientHistograms, windows
from ssl_graph.features.transforms import UnitLength

SIDE = 6
_STRIDE, _CELLS, _CHUNK = 2, 4, 8
_WORKING_SIDE = 32  # Larger images are shrunk to about this.
_THRESHOLD = 0.5  # Weaker responses count as none.


@dataclass(frozen=True)
class PatchResponses:
    """Images to their pooled responses to `filters` and their negatives, and their gradients."""

    filters: np.ndarray  # (values of a patch, filters)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        pooled = np.concatenate([self._of(x[at : at + _CHUNK]) for at in range(0, len(x), _CHUNK)])
        return np.hstack([UnitLength()(pooled), GradientHistograms(7, 12)(x)])

    def _of(self, x: np.ndarray) -> np.ndarray:
        patches = normalized_patches(x)
        rows, height, width, _ = patches.shape
        responses = (patches.reshape(rows * height * width, -1) @ self.filters).reshape(
            rows, height * width, -1
        )
        cells = np.kron(windows(height, _CELLS), windows(width, _CELLS))
        parts = [cells @ np.maximum(sign * responses - _THRESHOLD, 0) for sign in (1, -1)]
        return np.sqrt(np.concatenate(parts, axis=1).reshape(rows, -1))


def learn_filters(x: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Spherical k-means on whitened patches, in which a patch and its negative are alike."""
    patches, generator = normalized_patches(x), np.random.default_rng(seed)
    patches = generator.permutation(patches.reshape(-1, patches.shape[-1]))[:100_000]
    variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
    whitening = axes / np.sqrt(variances + 0.1) @ axes.T
    patches = patches @ whitening
    atoms = UnitLength()(patches[generator.integers(len(patches), size=count)])
    for _ in range(8):
        fits = patches @ atoms.T
        best = np.abs(fits).argmax(axis=1)[:, None] == np.arange(count)
        atoms = UnitLength()(atoms + (fits * best).T @ patches)
    return whitening @ atoms.T


def normalized_patches(x: np.ndarray) -> np.ndarray:
    """(rows, down, across, values), each with mean 0 and, unless it is nearly flat, variance 1."""
    rows, channels, height, width = x.shape
    step = max(1, min(height, width) // _WORKING_SIDE)
    blocks = x[..., : height // step * step, : width // step * step]
    blocks = blocks.reshape(rows, channels, height // step, step, width // step, step)
    pixels = blocks.mean(axis=(3, 5), dtype=np.float32) / (255 if x.dtype == np.uint8 else 1)
    pixels = np.ascontiguousarray(pixels.transpose(0, 2, 3, 1))
    views = sliding_window_view(pixels, (SIDE, SIDE), axis=(1, 2))[:, ::_STRIDE, ::_STRIDE]
    patches = views.transpose(0, 1, 2, 4, 5, 3).reshape(*views.shape[:3], -1)
    patches = patches - patches.mean(axis=-1, keepdims=True)
    variance = np.einsum("...v,...v->...", patches, patches) / patches.shape[-1]
    return patches / np.sqrt(variance + 10 / 255**2)[..., None]
