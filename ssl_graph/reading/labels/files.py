"""Reads a label file, or labels that a program has passed, into a table for `joining.py`."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError, refusing
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.exports.tools import TASK_ID, Export
from ssl_graph.reading.labels.checked import is_ours
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.labels.columns import LABEL_COLUMNS
from ssl_graph.reading.labels.joining import LabelTable, Origin, labels_in
from ssl_graph.reading.labels.keys import ID_COLUMNS, Lookup, is_id_name
from ssl_graph.reading.labels.lines import ADDED, LabelFile
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.labels.paths import FileFinder
from ssl_graph.reading.options import Reading
from ssl_graph.reading.table_files import read_table
from ssl_graph.reading.tables.header import NoHeader
from ssl_graph.reading.tables.names import find_column, fold, listing
from ssl_graph.reading.tables.typed import NoTable, tidy

C = TypeVar("C", bound=Catalog)
_FOR_FILES = (
    "{} is no table of labels. For files, --labels takes a table with a line for each, such as "
    "`path,label` above `img0.png,deer`, or an export of Label Studio. COCO, CVAT, FiftyOne and "
    "YOLO are not read. Without a table, put the files into a folder for each class"
)

log = logging.getLogger(__name__)


def read_label_file(
    path: Path, source: Catalog, parser: LabelParser, earlier: bool = False
) -> LabelFile:
    """Read the file, and find the row of `source` that each of its lines means.

    `earlier` says that a round has written the file, into the folder of its results.
    """
    if path.suffix.lower() == ".npy":
        table = _read_array(path)
    else:
        table = _read_table(path, source, Origin.ROUND if earlier else Origin.USER)
    if source.has_folders and len(table.cells.columns) == 1:
        raise InputError(_FOR_FILES.format(path))
    return labels_in(table, source, parser)


def labels_of(values: Any, source: Catalog, parser: LabelParser, by_own_id: bool) -> LabelFile:
    """As `read_label_file`, for a DataFrame, or for a dict or Series of labels by id.

    With `by_own_id`, the ids of a dict or Series are the rows' own, and not values of a key column.
    """
    origin = Origin.USER
    if isinstance(values, Mapping | pd.Series):
        values = pd.DataFrame(list(values.items()), columns=["id", "label"])
        if by_own_id:
            origin = Origin.OWN_IDS
    if not isinstance(values, pd.DataFrame):
        raise InputError("add_labels takes a dict or Series by id, a DataFrame, or a path")
    cells = values.reset_index(drop=True).rename(columns=str)
    if id_column := find_column(cells, ["id"]):
        cells[id_column] = [str(key) for key in cells[id_column]]  # As the source spells its ids.
    label_column = find_column(cells, ["label"])
    if label_column and cells[label_column].dtype == object:
        cells[label_column] = pd.Series(map(parser.as_cell, cells[label_column]), dtype=object)
    return labels_in(LabelTable(tidy(cells), ADDED, origin), source, parser)


def with_key_of(files: Iterable[LabelFile], source: C) -> C:
    """Return the source with `id_column` set to the first key that a file was joined on, if any."""
    keys = [file.key for file in files if file.key is not None]
    key = keys[0] if keys else source.reading.id_column
    return source.read_as(source.reading.but(id_column=key))


def _read_array(path: Path) -> LabelTable:
    problem = f"cannot read {path} as one label for each row"
    with refusing(problem, OSError, ValueError, EOFError):
        labels = np.load(path, allow_pickle=False).squeeze()
        return LabelTable(tidy(pd.DataFrame({"label": labels})), path)


def _read_table(path: Path, source: Catalog, origin: Origin) -> LabelTable:
    reading = source.reading
    # Options such as --separator describe the data if that is a table, and else the user's labels.
    if source.has_columns or origin is Origin.ROUND:
        reading = reading.for_another_file
    stated = [name for name in (reading.target_column, reading.id_column) if name]
    expected = [*ID_COLUMNS, *LABEL_COLUMNS, *stated]  # These names show which line is the header.
    try:
        cells, dialect, export, repeats = read_table(path, expected, reading, may_be_empty=True)
    except NoHeader:
        return LabelTable(_read_without_header(path, reading), path, origin)
    except NoTable:
        if source.has_folders:
            raise InputError(_FOR_FILES.format(path)) from None
        raise
    is_one_object = dialect.format == "JSON" and len(cells) == 1 and not export
    if source.has_folders and is_one_object and not find_column(cells, [*ID_COLUMNS, *stated]):
        raise InputError(_FOR_FILES.format(path))
    if twice := [name for name in repeats if fold(name) in map(fold, expected)]:
        raise InputError(f"{path} has more than one column called {listing(twice)}")
    if export:
        return _from_export(cells, export, path, source)
    if reading.header == "none" or _header_is_a_label(cells, source, path):
        cells = _read_without_header(path, reading)
    return LabelTable(cells, path, origin)


def _read_without_header(path: Path, reading: Reading) -> pd.DataFrame:
    cells = read_table(path, (), reading.but(header="none")).cells
    if len(cells.columns) > 2:
        raise InputError(f"{path} seems to have no header: add one that has id and label")
    names = ["label"] if len(cells.columns) == 1 else ["id", "label"]
    cells.columns = pd.Index(names)
    log.info(f"{path.name}: no header, so read as {' and '.join(names)}")
    return cells


def _header_is_a_label(cells: pd.DataFrame, source: Catalog, path: Path) -> bool:
    """Whether the file has no header, so that its first label was taken for one."""
    first = cells.columns[0]
    if len(cells.columns) == 1:  # Labels alone. With a true header, there is one for each row.
        is_known_name = fold(first) in (*LABEL_COLUMNS, *ID_COLUMNS)
        return not is_known_name and len(cells) != len(source.ids)
    if (
        is_id_name(first)
        or len(cells.columns) > 2
        or find_column(cells, LABEL_COLUMNS)
        or find_column(source.cells([]), [first])
    ):
        return False
    # Two columns with unknown names are an id and a label if the first name is a row's.
    if source.has_folders:
        return bool(FileFinder(source, path).rows_of(first))
    data = source.cells(range(len(source.ids)))
    return any(Lookup(label_text(data[name])).rows_of(first) for name in source.key_candidates)


def _from_export(cells: pd.DataFrame, export: Export, path: Path, source: Catalog) -> LabelTable:
    # A tool numbers its tasks itself. Under this name, its key cannot pass for the data's own.
    if export.key and source.reading.id_column != export.key:
        cells = cells.rename(columns={export.key: TASK_ID})
    column = export.questions[0] if len(export.questions) == 1 else None
    if column and is_ours(cells, source):  # Our questions were answered in that tool.
        cells = cells.assign(label=cells[column])
    return LabelTable(cells, path, column=column, export=export)
