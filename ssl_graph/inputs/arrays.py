"""Arrays from a user: features (rows, columns), or images with or without a channel axis."""

import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.lib.npyio import NpzFile

from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.images import image_encoder
from ssl_graph.inputs.labels.classes import label_text
from ssl_graph.inputs.source import (
    RECIPES,
    Encoded,
    Encoder,
    Exportable,
    Recipe,
    Source,
)
from ssl_graph.inputs.tables import TableRows, refuse_pretrained
from ssl_graph.inputs.tabular.columns import MAX_DEVIATIONS, Column
from ssl_graph.inputs.tabular.files import listing
from ssl_graph.inputs.vision.embeddings import Pretrained
from ssl_graph.inputs.vision.pixels import as_bytes, find_unusual_range, value_range

MAX_BYTES = 8_000_000_000
_DAMAGE = (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class Arrays(Source):
    noun = "arrays"
    suffixes = (".npz",)

    x: np.ndarray

    @classmethod
    def read(cls, path: Path, target: str | None, columns: Collection[str]) -> Self:
        return cls.of(*_read_npz(path), path)

    @classmethod
    def of(cls, values: Any, y: np.ndarray | None = None, path: Path = Path("<array>")) -> Self:
        x = as_examples(values)
        labels = [""] * len(x) if y is None else label_text(pd.Series(y))
        return cls(path, [str(row + 1) for row in range(len(x))], labels, ["train"] * len(x), x)

    @property
    def recipe(self) -> Recipe:
        if self.x.ndim == 2:
            return RECIPES["columns"]
        return RECIPES["photographs" if min(self.x.shape[2:]) >= 64 else "small images"]

    def fit_encoder(self, image_size: int, pretrained: Pretrained | None) -> Encoder:
        if self.x.ndim == 4:
            return image_encoder(self.x.shape[1:], find_unusual_range(self.x), pretrained)
        refuse_pretrained(pretrained)
        known = np.ma.masked_invalid(self.x.astype(np.float64))
        mean, deviation = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        return Standardized(mean.tolist(), np.where(deviation > 0, deviation, 1).tolist())

    def contents(self, rows: Sequence[int]) -> Iterator[bytes]:
        return (self.x[row].tobytes() for row in rows)

    def picture(self, row: int) -> np.ndarray | None:
        if self.x.ndim != 4:
            return None
        return self.x[row] if self.x.dtype == np.uint8 else as_bytes(self.x[row], self._range)

    def as_images(self) -> np.ndarray:
        if self.x.ndim != 4:
            raise InputError(
                f"this model takes images, not rows and columns of the shape {self.x.shape}. "
                "An array of them has the shape (images, height, width), or channels as well"
            )
        return self.x

    def as_array(self) -> np.ndarray:
        return self.x

    def as_table(self, names: list[str]) -> TableRows | None:
        fits = self.x.shape[1:] == (len(names),)
        return TableRows.of(pd.DataFrame(self.x + 0, columns=names)) if fits else None

    @cached_property
    def _range(self) -> list[float]:
        return list(value_range(self.x))


@dataclass(frozen=True)
class Standardized(Encoder):
    """An array's columns. A missing value becomes its column's mean."""

    name = "standardized"

    mean: list[float]
    deviation: list[float]

    def __call__(self, source: Source) -> Encoded:
        x = source.as_array()
        if x.shape[1:] != (len(self.mean),):
            raise InputError(f"this model takes rows of {len(self.mean)} numbers, not {x.shape}")
        scores = np.nan_to_num((x - np.array(self.mean)) / self.deviation, posinf=0, neginf=0)
        return Encoded(scores.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS).astype(np.float32), {})

    def exportable(self) -> Exportable:
        from ssl_graph.inputs.tabular.exported import ColumnsModule

        columns = [Column("", [], *pair) for pair in zip(self.mean, self.deviation, strict=True)]
        return Exportable(ColumnsModule(columns), np.zeros((2, len(columns)), np.float32), {})


@dataclass(frozen=True)
class Unchanged(Encoder):
    """Features from a data set of the user's own code, which prepared them itself."""

    name = "unchanged"

    shape: Sequence[int]
    dtype: str = "float32"

    def __call__(self, source: Source) -> Encoded:
        # A table's columns could be in any order. Signals arrive as images of one channel.
        shapes = tuple(self.shape), (1, *self.shape)
        if source.has_columns or (x := source.as_array()).shape[1:] not in shapes:
            raise InputError(f"this model takes an array of examples of the shape {self.shape}")
        with np.errstate(invalid="ignore"):
            rows = x.astype(self.dtype)
        if rows.dtype.kind != "f" and (rows != x).any():
            raise InputError(f"this model takes whole numbers of the type {self.dtype}")
        return Encoded(rows.reshape(-1, *self.shape), {})

    def exportable(self) -> Exportable:
        return Exportable(None, np.zeros((2, *self.shape), self.dtype), {})


def _read_npz(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """`x`, and `y` if there is one."""
    damaged = refusing(f"cannot read {path} as arrays of numbers or text", *_DAMAGE)
    with damaged, path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes")
        names = {name.lower(): name for name in archive.files}
        if "x" not in names:
            raise InputError(f"{path} has no array x, only {listing(archive.files)}")
        x, y = archive[names["x"]], archive[names["y"]] if "y" in names else None
        if y is not None:  # pandas takes neither bytes nor another machine's byte order.
            is_bytes = y.dtype.kind == "S"
            y = np.char.decode(y, "utf-8") if is_bytes else y.astype(y.dtype.newbyteorder("="))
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
