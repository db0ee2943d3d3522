"""A table's column that names an image or a clip for each row."""

import logging
import os
import shlex
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ssl_graph.inputs.audio.source import Sounds
from ssl_graph.inputs.folders import Files
from ssl_graph.inputs.images.source import Images
from ssl_graph.inputs.tables.stretches import time_columns

_SAMPLE = 50  # cells

log = logging.getLogger(__name__)


class PathColumn(NamedTuple):
    name: str
    kind: type[Files]
    folder: Path | None  # Where its paths start. None if the files are nowhere to be found.
    within: tuple[str, ...] = ()  # The columns that name its file's folders, the outermost first.
    times: tuple[str, ...] = ()  # The columns of a stretch's start and end.

    def paths(self, table: pd.DataFrame) -> list[str]:
        """As the user writes them."""
        columns = (table[name].tolist() for name in (*self.within, self.name))
        return ["/".join([*filter(None, row[:-1]), row[-1]]) for row in zip(*columns, strict=True)]

    def files(self, table: pd.DataFrame) -> list[Path]:
        return [_within(self.folder or Path(), path) for path in self.paths(table)]

    @property
    def roles(self) -> dict[str, str]:
        """What each of its columns is read as, in words."""
        folders = dict.fromkeys(self.within, "the files' folders")
        return {self.name: self.kind.noun} | folders | dict.fromkeys(self.times, "their stretches")

    def warn_of_absence(self, table: Path) -> None:
        log.warning(
            f"Warning: the column {self.name!r} names {self.kind.noun}, but they are neither "
            f"beside {table} nor in this folder. To label the files themselves, run: "
            f"ssl-graph label FOLDER --labels {shlex.quote(str(table))} --out RUN"
        )


def find_path_column(
    table: pd.DataFrame, names: list[str], folder: Path, has_places: bool
) -> PathColumn | None:
    """Return the first of the columns whose files exist, or else the first that names any.

    The paths may start from `folder`, which is the table's, or from the working directory. If it
    `has_places`, further columns may give the files' folders, or stretches of them.
    """
    found = []
    for name in names:
        if table[name].dtype != "string":
            continue
        cells = [cell for cell in table[name].iloc[: 20 * _SAMPLE].tolist() if cell][:_SAMPLE]
        for kind in (Images, Sounds):
            with_suffix = sum(cell.lower().endswith(tuple(kind.suffixes)) for cell in cells)
            if 2 * with_suffix > len(cells):
                found.append(
                    _located(PathColumn(name, kind, None), table, names * has_places, folder)
                )
    column = min(found, key=lambda column: column.folder is None, default=None)
    if column and column.folder and column.kind is Sounds and has_places:
        return column._replace(times=time_columns(table, names, column.files(table)))
    return column


def _located(column: PathColumn, table: pd.DataFrame, names: list[str], folder: Path) -> PathColumn:
    """With the folder, and the fewest of the columns `names`, that lead to any of its files."""
    sample = table.iloc[: 20 * _SAMPLE]
    sample = sample[sample[column.name] != ""].iloc[:_SAMPLE]
    others = [name for name in names if name != column.name and table[name].dtype == "string"]
    tries = [column._replace(folder=start) for start in (folder, Path.cwd())]
    for each in tries:  # The loop also reaches what it adds.
        if any(map(os.path.isfile, each.files(sample))):
            return each
        for name in (name for name in others if name not in each.within):
            named = sample[sample[name] != ""].iloc[:3]
            if (
                any(map(os.path.isdir, each._replace(name=name).files(named)))
                and len(each.within) < 2
            ):
                tries.append(each._replace(within=(*each.within, name)))
    return column


def _within(folder: Path, cell: str) -> Path:
    """An empty cell gives the folder, which is as unreadable as a file that has gone."""
    return folder / cell.replace("\\", "/").replace("\0", "")
