"""Arrays from a user: features (rows, columns), or images with or without a channel axis."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.inputs.tabular.files import listing

MAX_BYTES = 8_000_000_000


def read_npz(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """`x`, and `y` if there is one."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes")
            names = {name.lower(): name for name in archive.files}
            if "x" not in names:
                raise InputError(f"{path} has no array x, only {listing(archive.files)}")
            x, y = archive[names["x"]], archive[names["y"]] if "y" in names else None
            if y is not None:  # pandas takes neither bytes nor another machine's byte order.
                is_bytes = y.dtype.kind == "S"
                y = np.char.decode(y, "utf-8") if is_bytes else y.astype(y.dtype.newbyteorder("="))
    except InputError:
        raise
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read {path} as arrays of numbers or text: {error}") from error
    x = as_examples(x)
    if y is not None and y.shape not in ((len(x),), (len(x), 1)):
        raise InputError(
            f"{path}: y has the shape {y.shape}, and needs one label for each of x's {len(x)} rows"
        )
    return x, None if y is None else y.ravel()


def as_examples(values: Any) -> np.ndarray:
    """(rows, columns), or (rows, channels, height, width) with 1 or 3 channels."""
    x = np.asarray(values)
    if x.dtype.kind not in "biuf" or x.ndim not in (2, 3, 4) or not x.size:
        raise InputError(
            f"x must be numbers, as (rows, columns) or as a stack of images, "
            f"but is {x.dtype} of shape {x.shape}"
        )
    if x.ndim == 3:
        return x[:, None]
    if x.ndim == 4 and x.shape[1] not in (1, 3):
        if x.shape[3] not in (1, 3):
            raise InputError(f"images need 1 or 3 channels, first or last, but x is {x.shape}")
        return x.transpose(0, 3, 1, 2)
    return x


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
