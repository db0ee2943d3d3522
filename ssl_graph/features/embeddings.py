"""Embeddings of many images, a batch at a time, remembered by each image's content."""

import hashlib
import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from ssl_graph.data.images import UnreadableImage, central_square, read_image
from ssl_graph.features.vision_model import VisionModel

BATCH = 16
# Part of the cache's name. Raise it when the same file would give other pixels.
CACHE_FORMAT = 1

log = logging.getLogger(__name__)


def embed_images(
    model: VisionModel, images: Sequence[Path] | np.ndarray, size: int, cache_dir: Path
) -> list[np.ndarray | UnreadableImage]:
    """A vector for each file or uint8 (channels, height, width) array, or why there is none."""
    results: dict[int, np.ndarray | UnreadableImage] = {}
    waiting: list[tuple[int, bytes, np.ndarray]] = []
    name = f"{model.fingerprint[:16]}-{size}px-{CACHE_FORMAT}.sqlite"
    with closing(_Cache(cache_dir / name)) as cache:
        for row in tqdm(range(len(images)), desc="Embedding", unit="image", disable=None):
            try:
                key = _digest(images[row])
                if (vector := cache.get(key)) is not None:
                    results[row] = vector
                else:
                    waiting.append((row, key, _pixels(images[row], size)))
            except UnreadableImage as error:
                results[row] = error
            if waiting and (len(waiting) == BATCH or row == len(images) - 1):
                rows, keys, pixels = zip(*waiting, strict=True)
                vectors = model.embed(np.stack(pixels))
                cache.put(keys, vectors)
                results.update(zip(rows, vectors, strict=True))
                waiting.clear()
    return [results[row] for row in range(len(images))]


def _digest(image: Path | np.ndarray) -> bytes:
    """By content, so that moving a file into a class's folder does not embed it again."""
    if isinstance(image, np.ndarray):
        return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).digest()
    try:
        with image.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise UnreadableImage(error.strerror) from error


def _pixels(image: Path | np.ndarray, size: int) -> np.ndarray:
    if isinstance(image, Path):
        return read_image(image, size)
    rgb = np.broadcast_to(image, (3, *image.shape[1:])).transpose(1, 2, 0)
    return central_square(Image.fromarray(rgb), size)


class _Cache:
    """A cache that fails only costs time, so no fault of it ends a run."""

    def __init__(self, path: Path) -> None:
        table = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self.database = sqlite3.connect(path)
            self.database.execute(table)
        except (OSError, sqlite3.Error) as error:
            log.warning("Embeddings will not be kept, as %s cannot be used: %s", path, error)
            self.database = sqlite3.connect(":memory:")
            self.database.execute(table)

    def get(self, key: bytes) -> np.ndarray | None:
        with suppress(sqlite3.Error):
            for (blob,) in self.database.execute("SELECT vector FROM vectors WHERE key=?", [key]):
                return np.frombuffer(blob, "<f4")
        return None

    def put(self, keys: Sequence[bytes], vectors: np.ndarray) -> None:
        blobs = [vector.astype("<f4").tobytes() for vector in vectors]
        with suppress(sqlite3.Error), self.database:
            self.database.executemany(
                "REPLACE INTO vectors VALUES (?, ?)", zip(keys, blobs, strict=True)
            )

    def close(self) -> None:
        self.database.close()
