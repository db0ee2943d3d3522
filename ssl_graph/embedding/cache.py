"""Vectors on disk, by the content that they were made of. All kinds of input share it."""

import hashlib
import logging
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ssl_graph.errors import Unreadable
from ssl_graph.reading.recordings import Stretch

# Part of each file's name. Raise it when the same content would give another vector.
CACHE_FORMAT = 3
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"

log = logging.getLogger(__name__)

_USUAL = Path()  # It stands for `usual_folder()`.
_FOLDER = ContextVar[Path | None]("cache folder", default=_USUAL)


def usual_folder() -> Path:
    return user_cache_path("ssl_graph") / "embeddings"


@contextmanager
def caching_in(folder: Path | None) -> Iterator[None]:
    """Keep new vectors in `folder`. With None, read the usual cache and keep nothing."""
    token = _FOLDER.set(None if folder is None else folder.absolute())
    try:
        yield
    finally:
        _FOLDER.reset(token)


def content_key(example: Path | Stretch | np.ndarray | str) -> bytes:
    """Hash an example's content, so that a file that has moved is not embedded again."""
    if isinstance(example, str):
        return hashlib.sha256(example.encode(errors="replace")).digest()
    if isinstance(example, np.ndarray):
        return hashlib.sha256(repr(example.shape).encode() + example.tobytes()).digest()
    try:
        if isinstance(example, Stretch):
            stat = example.path.stat()
            recording = _key_of_recording(example.path, stat.st_mtime_ns, stat.st_size)
            return hashlib.sha256(recording + np.array(example[1:], float).tobytes()).digest()
        with example.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise Unreadable(error.strerror) from error


@cache
def _key_of_recording(path: Path, modified: int, size: int) -> bytes:
    """Its many stretches would each hash all of it."""
    return content_key(path)


class VectorCache:
    """The vectors of one model, in one SQLite file. No fault of that file ends a run."""

    def __init__(self, recipe: str) -> None:
        """`recipe` states everything that decides a vector, except the example itself."""
        name = f"{hashlib.sha256(recipe.encode()).hexdigest()[:24]}-{CACHE_FORMAT}.sqlite"
        folder = _FOLDER.get()
        is_read_only = folder is None
        if folder is None or folder == _USUAL:
            folder = usual_folder()
        path = folder / name
        try:
            if is_read_only:
                self.database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                self.database = sqlite3.connect(path)
                self.database.execute(_TABLE)
        except (OSError, sqlite3.Error) as error:
            if not is_read_only:
                log.warning(f"Embeddings will not be kept, as {path} cannot be used: {error}")
            self.database = sqlite3.connect(":memory:")

    def get(self, key: bytes) -> np.ndarray | None:
        with suppress(sqlite3.Error):
            for (blob,) in self.database.execute("SELECT vector FROM vectors WHERE key=?", [key]):
                # The checksum is ours, since SQLite does not notice a damaged value.
                if isinstance(blob, bytes) and blob == _with_checksum(key, blob[:-4]):
                    return np.frombuffer(blob[:-4], "<f4")
        return None

    def put(self, vectors: dict[bytes, np.ndarray]) -> None:
        rows = [
            (key, _with_checksum(key, vector.astype("<f4").tobytes()))
            for key, vector in vectors.items()
        ]
        with suppress(sqlite3.Error), self.database:
            self.database.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)

    def close(self) -> None:
        self.database.close()


def _with_checksum(key: bytes, content: bytes) -> bytes:
    return content + zlib.crc32(key + content).to_bytes(4)
