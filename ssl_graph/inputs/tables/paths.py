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
    folder: Path | None  # Where its paths start. None if the files are nowhere to be found.

    def files(self, table: pd.DataFrame) -> list[Path]:
        return [_within(self.folder or Path(), cell) for cell in table[self.name].tolist()]

    def warn_of_absence(self, table: Path) -> None:
        log.warning(
            f"Warning: the column {self.name!r} names {self.kind.noun}, but they are neither "
            f"beside {table} nor in this folder. To label the files themselves, run: "
            f"ssl-graph label FOLDER --labels {shlex.quote(str(table))} --out RUN"
        )


def find_path_column(table: pd.DataFrame, names: list[str], folder: Path) -> PathColumn | None:
    """Return the first of the columns whose files exist, or else the first that names any.

    The paths may start from `folder`, which is the table's, or from the working directory.
    """
    found = []
    for name in names:
        if table[name].dtype != "string":
            continue
        cells = [cell for cell in table[name].iloc[: 20 * _SAMPLE].tolist() if cell][:_SAMPLE]
        for kind in (Images, Sounds):
            with_suffix = sum(cell.lower().endswith(tuple(kind.suffixes)) for cell in cells)
            if 2 * with_suffix > len(cells):
                found.append(PathColumn(name, kind, _folder_holding(cells, [folder, Path.cwd()])))
    return min(found, key=lambda column: column.folder is None, default=None)


def _folder_holding(cells: list[str], folders: list[Path]) -> Path | None:
    for folder in folders:
        if any(_is_file(_within(folder, cell)) for cell in cells):
            return folder
    return None


def _within(folder: Path, cell: str) -> Path:
    """An empty cell gives the folder, which is as unreadable as a file that has gone."""
    return folder / cell.replace("\\", "/").replace("\0", "")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A name may be too long to be one.
        return False
