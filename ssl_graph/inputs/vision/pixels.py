"""One image file as it looks in a viewer, whatever its mode."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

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
