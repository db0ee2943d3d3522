"""Images as bytes: a file as it looks in a viewer, and an array whatever its range."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ssl_graph.errors import InputError

MAX_PIXELS = 120_000_000
# A fixed list, since Pillow also opens formats such as EPS by running another program.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp"),
    *(".gif", ".pgm", ".ppm", ".pbm", ".pnm", ".jp2"),
    # Phones save these. Pillow cannot read them, and they must be listed, not passed over.
    *(".heic", ".heif"),
}


class UnreadableImage(Exception):
    """The message says why."""


def as_pixels(image: Path | np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The upright image's centre, as uint8 of `shape`: (1 or 3 channels, height, width)."""
    channels, height, width = shape
    if isinstance(image, Path):
        picture = _read(image, 2 * max(height, width))
    else:
        picture = Image.fromarray(np.broadcast_to(image, (3, *image.shape[1:])).transpose(1, 2, 0))
    picture = ImageOps.fit(picture, (width, height), Image.Resampling.BICUBIC)
    pixels = np.asarray(picture.convert("L") if channels == 1 else picture)
    return np.atleast_3d(pixels).transpose(2, 0, 1)


def _read(path: Path, side: int) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (side, side))  # A large JPEG decodes much faster shrunk.
            return _as_rgb(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise UnreadableImage(f"more than {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise UnreadableImage(f"damaged, or not one of {', '.join(FORMATS)}") from None
    except Exception as error:  # Decoders raise many kinds of error on a damaged file.
        raise UnreadableImage(str(error) or type(error).__name__) from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
        low, high = (0, 65535) if image.mode != "F" else (0, 1)
        low, high = min(low, values.min()), max(high, values.max())
        if image.mode != "F" and low == 0 and values.max() < 4096:
            high = 4095 if values.max() > 255 else 255  # Fewer bits, or it would be all but black.
        image = Image.fromarray(np.rint(255 * (values - low) / (high - low)).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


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
