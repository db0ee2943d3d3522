"""What a set of image files has in common: the range of its deep images, and its proportions."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ssl_graph.errors import Unreadable
from ssl_graph.reading.pixels import deep_values, opened

_MAY_BE_DEEP = (".png", ".tif", ".tiff", ".pgm", ".pnm", ".jp2")
_NO_DATA = 1e30  # A larger value marks a pixel without data.
_HEAVY_CROP = 0.45  # 16:9 loses 44%.

log = logging.getLogger(__name__)


def deep_range(files: Sequence[Path]) -> list[float] | None:
    """Choose black and white for all images of more than 8 bits, or None if there are none.

    With a scale for each image, a dark one and a bright one could come out alike.
    """
    samples, generator = [], np.random.default_rng(0)
    for file in files:
        if file.suffix.lower() not in _MAY_BE_DEEP:
            continue
        with suppress(Unreadable), opened(file) as image:
            pixels = deep_values(image)
            if pixels is not None:
                samples.append(generator.choice(pixels.ravel(), 256))
    values = np.concatenate([np.zeros(0), *samples])
    values = values[np.abs(values) < _NO_DATA]
    if not len(values):
        return None
    # Not the extremes: one hot pixel would leave all else a single shade.
    low, dark, bright, high = np.quantile(values, [0.001, 0.1, 0.9, 0.999], method="nearest")
    if low == high:
        return None
    log.info(f"Pixels   {len(samples):,} deep images: {low:g} is black, {high:g} white")
    if 0 < bright - dark < (high - low) / 32:
        log.warning(
            f"Warning: most pixels lie from {dark:g} to {bright:g}, and keep few shades. Clip "
            "extreme values, such as a mark for no data, or give the images as an array"
        )
    return [float(low), float(high)]


def report_cropping(images: Sequence[Path] | np.ndarray) -> None:
    """Warn if many images would lose much when they are cropped to a square."""
    sizes = []
    for file in images[:: 1 + len(images) // 200]:
        with suppress(Unreadable):
            if isinstance(file, np.ndarray):
                sizes.append(file.shape[1:])
            else:
                with opened(file) as image:
                    sizes.append(image.size)
    lost = np.array([1 - min(size) / max(size) for size in sizes] or [0])
    share = np.mean(lost > _HEAVY_CROP)
    if share >= 0.1:
        log.warning(
            f"Warning: {share:.0%} of the images lose about {lost[lost > _HEAVY_CROP].mean():.0%} "
            "of their area when cropped to a square. dataset.whole_image=true keeps all of it"
        )
