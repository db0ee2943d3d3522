"""A table's column that names an image or a clip for each row."""

import logging
import shlex
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ssl_graph.inputs.audio.source import Sounds
from ssl_graph.inputs.folders import Files
from ssl_graph.inputs.images.source import Images

_SAMPLE = 50  # cells

log = logging.getLogger(__name__)


class PathColumn(NamedTuple):
    name: str
    kind: type[Files]
    folder: Path | None  # That its paths start from. None if the files are nowhere to be found.

    def files(self, table: pd.DataFrame) -> list[Path]:
        return [_within(self.folder or Path(), cell) for cell in table[self.name].tolist()]

    def warn_of_absence(self, table: Path) -> None:
        log.warning(
            f"Warning: the column {self.name!r} names {self.kind.noun}, but they are neither "
            f"beside {table} nor in this folder. To label the files themselves, run: "
            f"ssl-graph label FOLDER --labels {shlex.quote(str(table))} --out RUN"
        )


def find_path_column(table: pd.DataFrame, names: list[str], folder: Path) -> PathColumn | None:
    """The first of `names` whose files are there, or else the first that looks like one."""
    found = []
    for name in (name for name in names if table[name].dtype == "string"):
        cells = [cell for cell in table[name].iloc[: 20 * _SAMPLE].tolist() if cell][:_SAMPLE]
        for kind in (Images, Sounds):
            if 2 * sum(cell.lower().endswith((*kind.suffixes,)) for cell in cells) > len(cells):
                is_there = (
                    start
                    for start in (folder, Path.cwd())
                    if any(_is_file(_within(start, cell)) for cell in cells)
                )
                found.append(PathColumn(name, kind, next(is_there, None)))
    return min(found, key=lambda column: column.folder is None, default=None)


def _within(folder: Path, cell: str) -> Path:
    """An empty cell gives the folder, which is as unreadable as a file that has gone."""
    return folder / cell.replace("\\", "/").replace("\0", "")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A name may be too long to be one.
        return False
