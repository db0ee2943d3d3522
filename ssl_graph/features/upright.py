"""Moment normalisation: each image's ink centred, rid of its slant and brought to one size."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

_SPREAD = 0.225  # The ink's standard deviation down the result, as a share of its height.


@dataclass(frozen=True)
class Upright:
    """Images of light strokes on black, to grey float32 images of the same size."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        grey = x.mean(axis=1, dtype=np.float32)
        size, kind, blend = grey.shape[:0:-1], Image.Transform.AFFINE, Image.Resampling.BILINEAR
        moved = [
            np.asarray(Image.fromarray(image).transform(size, kind, source, blend))
            for image, source in zip(grey, _sources(grey).tolist(), strict=True)
        ]
        return np.stack(moved)[:, None]


def _sources(grey: np.ndarray) -> np.ndarray:
    """(rows, 6): the affine map from a pixel of the result to its source, as Pillow takes it."""
    rows, height, width = grey.shape
    y, x = np.mgrid[:height, :width].reshape(2, -1) + 0.5
    ink = grey.reshape(rows, -1) + 1e-6  # A blank image has moments too.
    moments = ink @ np.c_[x, y, x * x, x * y, y * y] / ink.sum(axis=1, keepdims=True, dtype=float)
    mean_x, mean_y, xx, xy, yy = moments.T
    # A pixel's own width keeps the variances above 0.
    xx, xy, yy = xx - mean_x**2 + 1 / 12, xy - mean_x * mean_y, yy - mean_y**2 + 1 / 12
    slant = xy / yy
    zoom_y = np.sqrt(yy) / (_SPREAD * height)
    # Halfway to a square, so that a 1 stays narrower than a 0.
    zoom_x = np.sqrt(zoom_y * np.sqrt(xx - slant * xy) / (_SPREAD * width))
    left = mean_x - (zoom_x * width + slant * zoom_y * height) / 2
    return np.c_[zoom_x, slant * zoom_y, left, np.zeros(rows), zoom_y, mean_y - zoom_y * height / 2]
