"""Vectors on disk, by the content that they were made of. All kinds of input share it."""

import hashlib
import logging
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ssl_graph.errors import Unreadable

# Part of each file's name. Raise it when the same content would give another vector.
CACHE_FORMAT = 3
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"

log = logging.getLogger(__name__)

_USUAL = Path()
_KEPT_IN = ContextVar[Path | None]("kept in", default=_USUAL)


def usual_folder() -> Path:
    return user_cache_path("ssl_graph") / "embeddings"


@contextmanager
def caching_in(folder: Path | None) -> Iterator[None]:
    """Without a folder, the usual cache is only read. That suits examples that will not return."""
    token = _KEPT_IN.set(folder and folder.absolute())
    try:
        yield
    finally:
        _KEPT_IN.reset(token)


def content_key(example: Path | np.ndarray | str) -> bytes:
    """By content, so that moving a file into a class's folder does not embed it again."""
    if isinstance(example, str):
        return hashlib.sha256(example.encode(errors="replace")).digest()
    if isinstance(example, np.ndarray):
        return hashlib.sha256(repr(example.shape).encode() + example.tobytes()).digest()
    try:
        with example.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise Unreadable(error.strerror) from error


class VectorCache:
    """A cache that fails only costs time, so no fault of it ends a run."""

    def __init__(self, recipe: str) -> None:
        """`recipe` is all that decides a vector, but the content."""
        name = f"{hashlib.sha256(recipe.encode()).hexdigest()[:24]}-{CACHE_FORMAT}.sqlite"
        folder, usual = _KEPT_IN.get(), usual_folder()
        path = (usual if folder in (None, _USUAL) else folder or usual) / name
        try:
            if folder is None:
                self.database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                self.database = sqlite3.connect(path)
                self.database.execute(_TABLE)
        except (OSError, sqlite3.Error) as error:
            if folder:
                log.warning(f"Embeddings will not be kept, as {path} cannot be used: {error}")
            self.database = sqlite3.connect(":memory:")

    def get(self, key: bytes) -> np.ndarray | None:
        with suppress(sqlite3.Error):
            for (blob,) in self.database.execute("SELECT vector FROM vectors WHERE key=?", [key]):
                # SQLite does not notice a damaged value.
                if isinstance(blob, bytes) and blob == _signed(key, blob[:-4]):
                    return np.frombuffer(blob[:-4], "<f4")
        return None

    def put(self, vectors: dict[bytes, np.ndarray]) -> None:
        rows = [(key, _signed(key, v.astype("<f4").tobytes())) for key, v in vectors.items()]
        with suppress(sqlite3.Error), self.database:
            self.database.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)

    def close(self) -> None:
        self.database.close()


def _signed(key: bytes, content: bytes) -> bytes:
    return content + zlib.crc32(key + content).to_bytes(4)
