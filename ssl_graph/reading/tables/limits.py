"""How much of a table is held in memory at once."""

from pathlib import Path

from ssl_graph.errors import InputError

MAX_CELLS = 50_000_000
MAX_BYTES = 1_000_000_000
LARGE_BYTES = 100_000_000  # A larger file is predicted in chunks.
CHUNK_CHARACTERS = 16_000_000  # The size of a chunk of text.
CHUNK_CELLS = 2_000_000  # The size of a chunk of Parquet.


def check_bytes(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_BYTES:,} bytes")


def check_cells(cells: int, path: Path) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{path} has about {cells:,} cells; the limit is {MAX_CELLS:,}")
