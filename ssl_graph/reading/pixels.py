"""Images as bytes: a file as it looks in a viewer, and an array whatever its range."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from ssl_graph.errors import InputError, Unreadable

MAX_PIXELS = 120_000_000
# A fixed list, since Pillow also opens formats such as EPS by running another program.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "HEIF")
_HEIC = (".heic", ".heif", ".hif")
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp"),
    *(".gif", ".pgm", ".ppm", ".pbm", ".pnm", ".jp2"),
    *_HEIC,
}
_USUAL_RANGES = ((0, 1), (0, 255))


class Framing(NamedTuple):
    """How a file becomes pixels. A deep image is one of more than 8 bits."""

    whole: bool = False  # Squeezed into the shape, rather than cut to it.
    deep_range: Sequence[float] | None = None  # The values for black and white in a deep image.


def as_pixels(
    image: Path | np.ndarray, shape: Sequence[int], framing: Framing | None = None
) -> np.ndarray:
    """Return the upright image as uint8 of `shape`, which is (1 or 3 channels, height, width)."""
    channels, height, width = shape
    framing = framing or Framing()
    picture = _picture(image, max(height, width), framing.deep_range)
    resize = Image.Image.resize if framing.whole else ImageOps.fit
    picture = resize(picture, (width, height), Image.Resampling.BICUBIC)
    pixels = np.asarray(picture.convert("L") if channels == 1 else picture)
    return np.atleast_3d(pixels).transpose(2, 0, 1)


def as_jpeg(image: Path | np.ndarray, side: int) -> bytes:
    """Return all of the upright image as a JPEG, at most `side` pixels long."""
    picture = _picture(image, side // 2, None)
    picture.thumbnail((side, side))
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=90)
    return content.getvalue()


def _picture(
    image: Path | np.ndarray, side: int, deep_range: Sequence[float] | None
) -> Image.Image:
    """Return the image in RGB. A large one may come shrunk, but to no less than twice `side`."""
    if isinstance(image, np.ndarray):
        return Image.fromarray(np.broadcast_to(image, (3, *image.shape[1:])).transpose(1, 2, 0))
    with opened(image) as file:
        file.draft(None, (2 * side, 2 * side))  # A large JPEG decodes much faster shrunk.
        ImageOps.exif_transpose(file, in_place=True)
        return _as_rgb(file, deep_range)


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Open an image file. Any failure, also while it is in use, is raised as `Unreadable`."""
    Image.init()
    # This registers HEIC whatever the suffix, since programs rename such photographs to .jpg.
    reads_heic = _register_heic()
    if not reads_heic and path.suffix.lower() in _HEIC:
        raise Unreadable("HEIC needs: pip install 'ssl-graph[heic]'")
    formats = [name for name in FORMATS if name in Image.OPEN]  # Older Pillows lack AVIF.
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=formats) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise Unreadable(f"more than {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise Unreadable(f"damaged, or not one of {', '.join(FORMATS)}") from None
    except Exception as error:  # Decoders raise many kinds of error on a damaged file.
        raise Unreadable(str(error) or type(error).__name__) from error


@cache
def _register_heic() -> bool:
    """Teach Pillow HEIC, and return whether the package for that is installed."""
    if find_spec("pillow_heif") is None:
        return False
    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False)
    return True


def deep_values(image: Image.Image) -> np.ndarray | None:
    """Return the values of a deep image, which Pillow would clip at 255, or None for another."""
    if not image.mode.startswith(("I", "F")):
        return None
    return np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)


def _as_rgb(image: Image.Image, deep_range: Sequence[float] | None) -> Image.Image:
    values = deep_values(image)
    if values is not None:
        low, high = deep_range or _own_range(values, image.mode)
        shades = np.rint(255 * (values - low) / (high - low)).clip(0, 255)
        image = Image.fromarray(shades.astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")  # `convert` always copies.


def _own_range(values: np.ndarray, mode: str) -> tuple[float, float]:
    """Choose black and white for a deep image by itself, as for a thumbnail."""
    low, high = min(0, values.min()), values.max()
    if mode == "F":
        return low, max(1, high)
    if low == 0 and high < 4096:  # It uses only 8 or 12 bits, and would be all but black in 16.
        return 0, 4095 if high > 255 else 255
    return low, max(65535, high)


def fits_bytes(images: np.ndarray) -> bool:
    """Whether the values are those of 8-bit images, as they are or divided by 255."""
    if images.dtype == np.uint8:
        return True
    if not np.isfinite(images).all():
        return False
    black, white = value_range(images)
    if (black, white) not in _USUAL_RANGES:
        return False
    parts = np.array_split(images, 1 + images.size // 2**22)  # All at once would take much memory.
    shades = (part.astype(np.float64) * (255 / white) for part in parts)
    return all(np.abs(part - np.rint(part)).max(initial=0) < 1e-4 for part in shades)


def value_range(images: np.ndarray) -> tuple[float, float]:
    """Return the values for black and white: (0, 1) or (0, 255) if the values allow."""
    low, high = float(images.min()), float(images.max())
    if not np.isfinite([low, high]).all():
        raise InputError("the images hold NaN or infinity")
    if low < 0 or high > 255:
        return low, max(high, low + 1e-6)
    return (0, 1) if high <= 1 and images.dtype.kind in "bf" else (0, 255)


def as_bytes(images: np.ndarray, unusual_range: list[float] | None) -> np.ndarray:
    if images.dtype == np.uint8 and not unusual_range:
        return np.ascontiguousarray(images)
    return np.rint(as_shades(images, unusual_range, 255)).clip(0, 255).astype(np.uint8, order="C")


def as_shades(images: np.ndarray, unusual_range: list[float] | None, white: int) -> np.ndarray:
    """Scale to floats from 0 to `white`. `unusual_range` is that of the training images."""
    low, high = value_range(images)
    if unusual_range:
        low, high = unusual_range
        least, most = float(images.min()), float(images.max())
        if max(low - least, most - high) > 2 * (high - low):  # It would be clipped to one shade.
            raise InputError(
                f"pixels lay in {low:g} to {high:g} in training, and these lie in "
                f"{least:g} to {most:g}: scale them alike"
            )
    elif (low, high) not in _USUAL_RANGES:
        raise InputError(f"pixels must lie in 0 to 1 or 0 to 255, not in {low:g} to {high:g}")
    floats = images.astype(np.promote_types(images.dtype, np.float32))
    return (floats - low) * (white / (high - low))


def find_unusual_range(images: np.ndarray) -> list[float] | None:
    """Return the values for black and white, or None if they are 0 and 1, or 0 and 255."""
    if images.dtype == np.uint8:
        return None
    span = value_range(images)
    return None if span in _USUAL_RANGES else list(span)
