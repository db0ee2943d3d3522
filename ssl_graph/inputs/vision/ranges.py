"""Arrays of pixels in any range, as bytes."""

import numpy as np

from ssl_graph.errors import InputError


def value_range(images: np.ndarray) -> tuple[float, float]:
    """What stands for black and for white: (0, 1) or (0, 255) if the values allow."""
    low, high = float(images.min()), float(images.max())
    if not np.isfinite([low, high]).all():
        raise InputError("the images hold NaN or infinity")
    if low < 0 or high > 255:
        return low, max(high, low + 1e-6)
    return (0, 1) if high <= 1 and images.dtype.kind in "bf" else (0, 255)


def as_bytes(images: np.ndarray, unusual_range: list[float] | None) -> np.ndarray:
    """uint8 images. Values outside 0 to 255 need the `unusual_range` that training saw."""
    low, high = value_range(images)
    if unusual_range:
        low, high = unusual_range
        least, most = float(images.min()), float(images.max())
        if max(low - least, most - high) > 2 * (high - low):  # It would be clipped to one shade.
            raise InputError(
                f"pixels lay in {low:g} to {high:g} in training, and these lie in "
                f"{least:g} to {most:g}: scale them alike"
            )
    elif (low, high) not in ((0, 1), (0, 255)):
        raise InputError(f"pixels must lie in 0 to 1 or 0 to 255, not in {low:g} to {high:g}")
    elif images.dtype == np.uint8:
        return np.ascontiguousarray(images)
    scaled = (images.astype(np.float32) - low) * (255 / (high - low))
    return np.rint(scaled).clip(0, 255).astype(np.uint8, order="C")


def find_unusual_range(images: np.ndarray) -> list[float] | None:
    span = value_range(images)
    return None if span in ((0, 1), (0, 255)) else list(span)
