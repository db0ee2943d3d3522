"""Image files, and the two encoders of images: as pixels, or as a pretrained model's vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from tqdm import tqdm

from ssl_graph.errors import InputError
from ssl_graph.inputs.folders import Files
from ssl_graph.inputs.source import RECIPES, Encoded, Encoder, Exportable, Source
from ssl_graph.inputs.vision.embeddings import Pretrained, embed_images
from ssl_graph.inputs.vision.pixels import (
    SUFFIXES,
    Framing,
    UnreadableImage,
    as_bytes,
    as_pixels,
    as_shades,
)
from ssl_graph.inputs.vision.survey import deep_range, report_cropping
from ssl_graph.inputs.vision.vision_model import VisionModel


class Images(Files):
    noun = "images"
    suffixes = SUFFIXES
    recipe = RECIPES["photographs"]

    def fit_encoder(self, image_size: int, pretrained: Pretrained | None) -> Encoder:
        whole = bool(self.reading.whole_image)
        framing = Framing(whole, deep_range(self.files) if self.reading.scaling else None)
        if not whole:
            report_cropping(self.files)
        if pretrained:
            return embeddings_of(pretrained, None, framing)
        return Pixels((3, image_size, image_size), None, framing)

    def picture(self, row: int) -> Path:
        return self.files[row]

    def as_images(self) -> list[Path]:
        return self.files


def embeddings_of(
    pretrained: Pretrained, unusual_range: list[float] | None, framing: Framing
) -> Encoder:
    model = pretrained.vision_model
    return Embeddings(model.name, pretrained.size, model.fingerprint, unusual_range, framing)


@dataclass(frozen=True)
class Pixels(Encoder):
    """Images, cut and scaled to `shape`: (channels, height, width)."""

    name = "pixels"

    shape: Sequence[int]
    unusual_range: list[float] | None = None
    framing: Sequence[Any] = ()  # The fields of `Framing`.
    exact: bool = False  # Floats from 0 to 1, rather than bytes.

    def __call__(self, source: Source) -> Encoded:
        images = source.as_images()
        if isinstance(images, np.ndarray) and images.shape[1:] == tuple(self.shape):
            if self.exact:
                shades = as_shades(images, self.unusual_range, 1)
                return Encoded(np.ascontiguousarray(shades, np.float32), {})
            return Encoded(as_bytes(images, self.unusual_range), {})
        results: list[np.ndarray | UnreadableImage] = []
        images = _decodable(images, self.unusual_range)
        for image in tqdm(images, desc="Reading", unit="image", delay=2, disable=None):
            try:
                results.append(as_pixels(image, self.shape, Framing(*self.framing)))
            except UnreadableImage as error:
                results.append(error)
        x, unreadable = _gathered(results)
        return Encoded(x / np.float32(255) if self.exact else x, unreadable)

    def exportable(self) -> Exportable:
        return _taking_bytes(None, self.shape, self.unusual_range)


@dataclass(frozen=True)
class Embeddings(Encoder):
    """Images as a pretrained model's vectors."""

    name = "embeddings"

    model: str
    size: int
    fingerprint: str
    unusual_range: list[float] | None = None
    framing: Sequence[Any] = ()  # The fields of `Framing`.

    def __call__(self, source: Source) -> Encoded:
        images = _decodable(source.as_images(), self.unusual_range)
        return _gathered(
            embed_images(self._vision_model(), images, self.size, Framing(*self.framing))
        )

    def exportable(self) -> Exportable:
        shape = (3, self.size, self.size)
        return _taking_bytes(self._vision_model().network, shape, self.unusual_range)

    def with_pretrained(self, folder: str) -> Self:
        return replace(self, model=folder)

    def _vision_model(self) -> VisionModel:
        model = VisionModel(self.model, "name it with --pretrained FOLDER")
        if model.fingerprint != self.fingerprint:
            raise InputError(f"{self.model} does not have the weights that this run was trained on")
        return model


def _decodable(
    images: list[Path] | np.ndarray, unusual_range: list[float] | None
) -> list[Path] | np.ndarray:
    if not isinstance(images, np.ndarray):
        return images
    if images.shape[1] == 1 and images.shape[3] in (3, 4):  # Its rows would each get a label.
        raise InputError("x looks like one colour image: pass a stack of them, such as x[None]")
    return as_bytes(images, unusual_range)


def _gathered(results: list[np.ndarray | UnreadableImage]) -> Encoded:
    unreadable = {i: str(r) for i, r in enumerate(results) if isinstance(r, UnreadableImage)}
    if len(unreadable) == len(results):
        raise InputError(f"no image could be read. The first: {unreadable[0]}")
    return Encoded(np.stack([r for r in results if isinstance(r, np.ndarray)]), unreadable)


def _taking_bytes(module: Any, shape: Sequence[int], span: list[float] | None) -> Exportable:
    about = {"pixel_range": span} if span else {}
    return Exportable(module, np.zeros((2, *shape), np.uint8), about)
