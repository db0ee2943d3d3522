"""One image file as it looks in a viewer, whatever its mode."""

import warnings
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


def read_image(path: Path, size: int) -> np.ndarray:
    """The upright image's central square, as uint8 RGB (3, size, size)."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (2 * size, 2 * size))  # A large JPEG decodes much faster shrunk.
            return central_square(_as_rgb(ImageOps.exif_transpose(image)), size)
    except Image.DecompressionBombError:
        raise UnreadableImage(f"more than {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise UnreadableImage(f"damaged, or not one of {', '.join(FORMATS)}") from None
    except Exception as error:  # Decoders raise many kinds of error on a damaged file.
        raise UnreadableImage(str(error) or type(error).__name__) from error


def central_square(image: Image.Image, size: int) -> np.ndarray:
    square = ImageOps.fit(image, (size, size), Image.Resampling.BICUBIC)
    return np.asarray(square).transpose(2, 0, 1)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
        low, high = (0, 65535) if image.mode != "F" else (0, 1)
        low, high = min(low, values.min()), max(high, values.max())
        if image.mode != "F" and values.min() >= 0 and values.max() < 4096:
            high = 4095  # A 12-bit sensor's values would otherwise be all but black.
        image = Image.fromarray(np.rint(255 * (values - low) / (high - low)).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")
