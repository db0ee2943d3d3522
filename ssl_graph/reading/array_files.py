"""NumPy's files, and what the axes of an array of examples mean."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from ssl_graph.data import stores
from ssl_graph.errors import InputError, refusing
from ssl_graph.reading.tables.names import listing

MAX_BYTES = 8_000_000_000
_DAMAGE = (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)
SIGNALS = ("channels/length", "length/channels")
# The values of `dataset.layout`, by the number of the array's axes.
_LAYOUTS = {
    2: ("columns",),
    3: ("height/width", *SIGNALS),
    4: ("channels/height/width", "height/width/channels"),
}


def read_arrays(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the examples `x`, and their labels `y` if the file has any."""
    with refusing(f"cannot read {path} as arrays of numbers or text", *_DAMAGE):
        if path.suffix.lower() == ".npy":
            return _read_npy(path), None
        x, y = _read_npz(path)
    x = as_numbers(x)
    if y is not None and y.shape not in ((len(x),), (len(x), 1)):
        raise InputError(
            f"{path}: y has the shape {y.shape}, and needs one label for each of x's {len(x)} rows"
        )
    return x, None if y is None else y.ravel()


def _read_npy(path: Path) -> np.ndarray:
    if path.stat().st_size > stores.MOST_IN_MEMORY:
        return np.lib.format.open_memmap(path, "r")
    with path.open("rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _read_npz(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes")
        names = {name.lower(): name for name in archive.files}
        if "x" not in names:
            raise InputError(f"{path} has no array x, only {listing(archive.files)}")
        x = archive[names["x"]]
        if "y" not in names:
            return x, None
        y = archive[names["y"]]
    # pandas takes neither bytes nor another machine's byte order.
    if y.dtype.kind == "S":
        return x, np.char.decode(y, "utf-8")
    return x, y.astype(y.dtype.newbyteorder("="))


def as_numbers(values: Any) -> np.ndarray:
    x = np.asarray(values)
    if x.dtype.kind not in "biuf" or x.ndim not in _LAYOUTS or not x.size:
        raise InputError(
            "x must be numbers, as (rows, columns) or as a stack of signals or images, "
            f"but is {x.dtype} of shape {x.shape}"
        )
    return x


def layout_of(shape: tuple[int, ...], stated: str | None) -> str:
    """Name the axes of one example, as `dataset.layout` does. Without a `stated` layout, guess."""
    choices = _LAYOUTS[len(shape)]
    if stated is not None:
        if stated not in choices:
            raise InputError(
                f"dataset.layout={stated}: x of the shape {shape} has one of {', '.join(choices)}"
            )
        return stated
    if len(shape) == 2:
        return "columns"
    if len(shape) == 3:
        short, long = sorted(shape[1:])
        if short >= 4 and long < 4 * short:  # An image is not much longer than wide.
            return "height/width"
        return "length/channels" if shape[1] > shape[2] else "channels/length"
    return "height/width/channels" if _has_channels_last(*shape[1:]) else "channels/height/width"


def _has_channels_last(first: int, middle: int, last: int) -> bool:
    """Most images have 1 or 3 channels. Failing that, they are square, or the channels are few."""
    if first in (1, 3):
        return False
    if last in (1, 3):
        return True
    if (first == middle) != (middle == last):
        return first == middle
    return last < first


def channels_first(x: np.ndarray, layout: str) -> np.ndarray:
    """Return a view of signals or images with the channels as the second axis."""
    if layout == "height/width":
        return x[:, None]
    if layout in ("length/channels", "height/width/channels"):
        return np.moveaxis(x, -1, 1)
    return x
