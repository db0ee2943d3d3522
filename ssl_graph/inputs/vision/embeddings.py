"""Embeddings of many images, a batch at a time, remembered by each image's content."""

import hashlib
import logging
import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from platformdirs import user_cache_path
from pydantic import Field
from tqdm import tqdm

from ssl_graph.features.maps import Raw
from ssl_graph.inputs.vision.pixels import Framing, UnreadableImage, as_pixels
from ssl_graph.inputs.vision.vision_model import VisionModel
from ssl_graph.settings import checked

BATCH = 16
# Part of the cache's name. Raise it when the same file would give other pixels.
CACHE_FORMAT = 2

log = logging.getLogger(__name__)


class Pretrained(Raw):
    """`features=pretrained`. Images are embedded as they are read, so nothing is left to fit."""

    @checked
    def __init__(self, model: str, size: Annotated[int, Field(ge=16, le=1024)]) -> None:
        self.size = size
        self.vision_model = VisionModel(
            model,
            "add features.model=FOLDER. To go on without it, add features=pca, which is far less "
            "accurate on photographs",
        )


def embed_images(
    model: VisionModel, images: Sequence[Path] | np.ndarray, size: int, framing: Framing
) -> list[np.ndarray | UnreadableImage]:
    """A vector for each file or uint8 (channels, height, width) array, or why there is none."""
    results: dict[int, np.ndarray | UnreadableImage] = {}
    waiting: list[tuple[int, bytes, np.ndarray]] = []
    framed = f"-{zlib.crc32(repr(framing).encode()):08x}" * any(framing)
    name = f"{model.fingerprint[:16]}-{size}px{framed}-{CACHE_FORMAT}.sqlite"
    with closing(_Cache(user_cache_path("ssl_graph") / "embeddings" / name)) as cache:
        for row in tqdm(range(len(images)), desc="Embedding", unit="image", disable=None):
            try:
                key = _digest(images[row])
                if (vector := cache.get(key)) is not None:
                    results[row] = vector
                else:
                    waiting.append((row, key, as_pixels(images[row], (3, size, size), framing)))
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


def _signed(key: bytes, content: bytes) -> bytes:
    return content + zlib.crc32(key + content).to_bytes(4)


class _Cache:
    """A cache that fails only costs time, so no fault of it ends a run."""

    def __init__(self, path: Path) -> None:
        table = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self.database = sqlite3.connect(path)
            self.database.execute(table)
        except (OSError, sqlite3.Error) as error:
            log.warning(f"Embeddings will not be kept, as {path} cannot be used: {error}")
            self.database = sqlite3.connect(":memory:")
            self.database.execute(table)

    def get(self, key: bytes) -> np.ndarray | None:
        with suppress(sqlite3.Error):
            for (blob,) in self.database.execute("SELECT vector FROM vectors WHERE key=?", [key]):
                # SQLite does not notice a damaged value.
                if isinstance(blob, bytes) and blob == _signed(key, blob[:-4]):
                    return np.frombuffer(blob[:-4], "<f4")
        return None

    def put(self, keys: Sequence[bytes], vectors: np.ndarray) -> None:
        blobs = [
            _signed(key, v.astype("<f4").tobytes()) for key, v in zip(keys, vectors, strict=True)
        ]
        with suppress(sqlite3.Error), self.database:
            self.database.executemany(
                "REPLACE INTO vectors VALUES (?, ?)", zip(keys, blobs, strict=True)
            )

    def close(self) -> None:
        self.database.close()
