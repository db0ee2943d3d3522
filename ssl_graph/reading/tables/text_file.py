"""A text file that may be compressed, and too large to hold in memory."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ssl_graph.errors import InputError
from ssl_graph.reading.decoding import encoding_of, refusing_damage
from ssl_graph.reading.tables import limits
from ssl_graph.reading.tables.names import listing

_BLOCK_SIZE = 2**20
_SAMPLE_BLOCKS = 8


def _open_only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"{path} holds {listing(names)}: unpack it, and name one table")
        return archive.open(names[0])


UNPACKERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
}


class TextFile:
    """Reads the file once to learn the facts below. In its text, each line ends in a line feed."""

    def __init__(self, path: Path, stated_encoding: str | None) -> None:
        self.path = path
        self.encoding = encoding_of(self._sample(), path.name, stated_encoding)
        self.start = ""  # Its first lines, from which its dialect is guessed.
        self.size = 0  # In characters.
        self.line_count = 0
        self.has_quotes = False
        with refusing_damage(path.name), self.opened() as stream:
            for text in blocks_of_lines(stream, _BLOCK_SIZE, path):
                # A quote that is still open may belong to a very long cell.
                is_in_cell = self.size < _SAMPLE_BLOCKS * _BLOCK_SIZE and self.start.count('"') % 2
                if not self.start or is_in_cell:
                    self.start += text
                self.size += len(text)
                self.line_count += count_lines(text)
                self.has_quotes |= '"' in text

    def opened(self) -> IO[str]:
        return io.TextIOWrapper(self._unpacked(), *self.encoding)

    def read(self) -> str:
        limits.check_bytes(self.size, self.path)
        with self.opened() as stream:
            return stream.read()

    def _sample(self) -> bytes:
        """Return the first block, and some later ones that say more of the encoding than ASCII."""
        with self._unpacked() as file:
            first = file.read(_BLOCK_SIZE)
            later = iter(partial(file.read, _BLOCK_SIZE), b"")
            beyond_ascii = (block for block in later if not block.isascii())
            return b"".join([first, *islice(beyond_ascii, _SAMPLE_BLOCKS)])

    def _unpacked(self) -> IO[bytes]:
        unpacker = UNPACKERS.get(self.path.suffix.lower())
        return unpacker(self.path) if unpacker else self.path.open("rb")


def blocks_of_lines(stream: IO[str], size: int, path: Path) -> Iterator[str]:
    """Yield whole lines of about `size` characters. The caller may read on between two blocks."""
    while text := stream.read(size):
        if not text.endswith("\n"):
            text += stream.readline(limits.MAX_BYTES)
        limits.check_bytes(len(text), path)
        yield text


def count_lines(text: str) -> int:
    return text.count("\n") + (0 if text.endswith("\n") else 1)
