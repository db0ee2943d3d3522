"""From what a user has (files, a table, an array) to the rows that a model takes.

An encoder is a dataclass of JSON values. A run stores it in result.json, as `inputs`.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from ssl_graph.data.dataset import Dataset, Rows
from ssl_graph.errors import InputError
from ssl_graph.inputs.arrays import as_bytes, value_range
from ssl_graph.inputs.source import Items
from ssl_graph.inputs.tabular.columns import (
    MAX_DEVIATIONS,
    Column,
    describe_columns,
    encode_columns,
)
from ssl_graph.inputs.tabular.files import listing
from ssl_graph.inputs.tabular.numbers import read_numbers, spellings
from ssl_graph.inputs.vision.embeddings import Pretrained, embed_images
from ssl_graph.inputs.vision.pixels import UnreadableImage, as_pixels
from ssl_graph.inputs.vision.vision_model import VisionModel


class Encoded(NamedTuple):
    x: np.ndarray  # Without the unreadable items.
    unreadable: dict[int, str]  # The reason for each, by its position.


@dataclass(frozen=True)
class Pixels:
    """Images, cut and scaled to `shape`: (channels, height, width)."""

    shape: Sequence[int]
    unusual_range: list[float] | None = None

    def __call__(self, items: Items) -> Encoded:
        if isinstance(items, np.ndarray) and items.shape[1:] == tuple(self.shape):
            return Encoded(as_bytes(items, self.unusual_range), {})
        images = _images(items, self.unusual_range)
        results: list[np.ndarray | UnreadableImage] = []
        for image in tqdm(images, desc="Reading", unit="image", delay=2, disable=None):
            try:
                results.append(as_pixels(image, self.shape))
            except UnreadableImage as error:
                results.append(error)
        return _gathered(results)


@dataclass(frozen=True)
class Embeddings:
    """Images as a pretrained model's vectors."""

    model: str
    size: int
    fingerprint: str
    unusual_range: list[float] | None = None

    def __call__(self, items: Items) -> Encoded:
        images = _images(items, self.unusual_range)
        return _gathered(embed_images(self.vision_model(), images, self.size))

    def vision_model(self) -> VisionModel:
        model = VisionModel(self.model, "name it with --pretrained FOLDER")
        if model.fingerprint != self.fingerprint:
            raise InputError(f"{self.model} does not have the weights that this run was trained on")
        return model


@dataclass(frozen=True)
class Columns:
    columns: list[Column]

    def __call__(self, items: Items) -> Encoded:
        names = [column.name for column in self.columns]
        if isinstance(items, np.ndarray) and items.shape[1:] == (len(names),):
            items = pd.DataFrame(items, columns=names)
        if not isinstance(items, pd.DataFrame):
            raise InputError(f"this model takes a table with the columns {listing(names, 50)}")
        return Encoded(encode_columns(items, self.columns), {})


@dataclass(frozen=True)
class Standardized:
    """An array's columns. A missing value becomes its column's mean."""

    mean: list[float]
    deviation: list[float]

    def __call__(self, items: Items) -> Encoded:
        if isinstance(items, pd.DataFrame):
            numbers = read_numbers(items)
            for name, cells in items.items():
                words = spellings(cells, numbers[name])[numbers[name].isna()] != ""
                if words.sum() > len(cells) / 2:
                    raise InputError(f"this model takes numbers, and column {name!r} holds text")
            items = numbers.to_numpy()
        if isinstance(items, list) or items.shape[1:] != (len(self.mean),):
            found = "image files" if isinstance(items, list) else f"the shape {items.shape}"
            raise InputError(f"this model takes rows of {len(self.mean)} numbers, not {found}")
        scores = np.nan_to_num((items - np.array(self.mean)) / self.deviation, posinf=0, neginf=0)
        return Encoded(scores.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS).astype(np.float32), {})


@dataclass(frozen=True)
class Unchanged:
    """Features from a data set of the user's own code, which prepared them itself."""

    shape: Sequence[int]

    def __call__(self, items: Items) -> Encoded:
        if not isinstance(items, np.ndarray) or items.shape[1:] != tuple(self.shape):
            raise InputError(f"this model takes an array of examples of the shape {self.shape}")
        return Encoded(items.astype(np.float32), {})


Encoder = Pixels | Embeddings | Columns | Standardized | Unchanged
# Stored runs hold these names and the encoders' field names, so none of them may change.
_KINDS: dict[str, type[Encoder]] = {
    "pixels": Pixels,
    "embeddings": Embeddings,
    "table": Columns,
    "standardized": Standardized,
}


def fit_encoder(items: Items, image_size: int, pretrained: Pretrained | None) -> Encoder:
    """`image_size` is for image files that no pretrained model will see."""
    if not isinstance(items, list) and items.ndim == 2:
        if pretrained:
            raise InputError("features=pretrained embeds images, and these are rows of a table")
        if isinstance(items, pd.DataFrame):
            return Columns(describe_columns(items))
        known = np.ma.masked_invalid(items.astype(np.float64))
        deviation = known.std(axis=0).filled(0)
        return Standardized(
            known.mean(axis=0).filled(0).tolist(), np.where(deviation > 0, deviation, 1).tolist()
        )
    shape, span = (3, image_size, image_size), (0.0, 255.0)
    if isinstance(items, np.ndarray):
        shape, span = items.shape[1:], value_range(items)
    unusual_range = None if span in ((0, 1), (0, 255)) else list(span)
    if pretrained:
        model = pretrained.vision_model
        return Embeddings(model.name, pretrained.size, model.fingerprint, unusual_range)
    return Pixels(shape, unusual_range)


def embedded(dataset: Dataset, pretrained: Pretrained) -> Dataset:
    """A data set of images, with their embeddings in their place."""
    encoder = fit_encoder(dataset.train.x, pretrained.size, pretrained)
    train = Rows(encoder(dataset.train.x).x, dataset.train.y)
    test = None if dataset.test is None else Rows(encoder(dataset.test.x).x, dataset.test.y)
    return replace(dataset, train=train, test=test, inputs=describe_encoder(encoder))


def describe_encoder(encoder: Encoder) -> dict[str, Any]:
    kind = next(kind for kind, cls in _KINDS.items() if isinstance(encoder, cls))
    return {"kind": kind, "values": asdict(encoder)}


def restore_encoder(kind: str, values: dict[str, Any]) -> Encoder:
    if kind == "table":
        return Columns([Column(**column) for column in values["columns"]])
    return _KINDS[kind](**values)


def _images(items: Items, unusual_range: list[float] | None) -> list[Path] | np.ndarray:
    if isinstance(items, list):
        return items
    if items.ndim != 4:
        raise InputError(
            f"this model takes images, not rows and columns of the shape {items.shape}. "
            "An array of them has the shape (images, height, width), or channels as well"
        )
    if items.shape[1] == 1 and items.shape[3] in (3, 4):  # Its rows would each get a label.
        raise InputError("x looks like one colour image: pass a stack of them, such as x[None]")
    return as_bytes(items, unusual_range)


def _gathered(results: list[np.ndarray | UnreadableImage]) -> Encoded:
    unreadable = {i: str(r) for i, r in enumerate(results) if isinstance(r, UnreadableImage)}
    if len(unreadable) == len(results):
        raise InputError(f"no image could be read. The first: {unreadable[0]}")
    return Encoded(np.stack([r for r in results if isinstance(r, np.ndarray)]), unreadable)
