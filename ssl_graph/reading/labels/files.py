"""Labels that come in a table of their own: which column holds them, and which rows they mean."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError, refusing
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.exports.tools import TASK_ID, Export
from ssl_graph.reading.labels.annotators import without_annotators
from ssl_graph.reading.labels.checked import cells_of, is_ours, join_ours
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.labels.columns import LABEL_COLUMNS, VERSION
from ssl_graph.reading.labels.keys import (
    ID_COLUMNS,
    Join,
    Lookup,
    by_number,
    is_id_name,
    join_to_rows,
)
from ssl_graph.reading.labels.lines import ADDED, LabelFile, Line, landmarks_of
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.labels.paths import FileFinder, join_to_files
from ssl_graph.reading.labels.rewritten import WITNESS
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.options import ROW_NUMBERS
from ssl_graph.reading.table_files import read_table
from ssl_graph.reading.tables.header import NoHeader
from ssl_graph.reading.tables.names import find_column, fold, listing
from ssl_graph.reading.tables.typed import tidy
from ssl_graph.runs.log import quietly

_ASKING = ("reason", "suggestion", "disputed answers")  # Only our files of questions have these.
_OUR_CELLS = ("check", "given", VERSION, WITNESS, *_ASKING)
C = TypeVar("C", bound=Catalog)

log = logging.getLogger(__name__)


def with_key_of(files: Iterable[LabelFile], source: C) -> C:
    """The source, knowing the key that its labels were joined on."""
    key = next((file.key for file in files if file.key is not None), source.reading.id_column)
    return source.read_as(source.reading.but(id_column=key))


def read_label_file(
    path: Path, source: Catalog, parser: LabelParser, earlier: bool = False
) -> LabelFile:
    """`earlier` says that a round has written the file."""
    reading = source.reading
    if source.has_columns or earlier:
        reading = reading.for_another_file
    if path.suffix.lower() == ".npy":
        with refusing(
            f"cannot read {path} as one label for each row", OSError, ValueError, EOFError
        ):
            table = tidy(pd.DataFrame({"label": np.load(path, allow_pickle=False).squeeze()}))
        return labels_in(table, path, source, parser)
    expected = [
        *ID_COLUMNS,
        *LABEL_COLUMNS,
        *filter(None, [reading.target_column, reading.id_column]),
    ]
    try:
        table, _, export = read_table(path, expected, reading, may_be_empty=True)
        if export:
            return _exported_labels(table, export, path, source, parser)
        has_header = reading.header != "none" and not _starts_with_a_row(table, source, path)
    except NoHeader:
        has_header = False
    if not has_header:
        table = read_table(path, (), reading.but(header="none")).cells
        if len(table.columns) > 2:
            raise InputError(f"{path} seems to have no header: add one that has id and label")
        table.columns = pd.Index(["id", "label"][-len(table.columns) :])
        log.info(f"{path.name}: no header, so read as {' and '.join(table.columns)}")
    return labels_in(table, path, source, parser, earlier)


def _exported_labels(
    table: pd.DataFrame, export: Export, path: Path, source: Catalog, parser: LabelParser
) -> LabelFile:
    """A tool numbers its tasks itself, so its key counts only where the rows' content agrees."""
    if export.key and source.reading.id_column != export.key:
        table = table.rename(columns={export.key: TASK_ID})
    column = export.questions[0] if len(export.questions) == 1 else None
    if column and is_ours(table, source):  # Our questions were answered in that tool.
        table = table.assign(label=table[column])
    return labels_in(table, path, source, parser, column=column, export=export)


def labels_of(values: Any, source: Catalog, parser: LabelParser, by_own_id: bool) -> LabelFile:
    """From a DataFrame, or a dict or Series whose ids are the rows' own or else their keys."""
    ours = by_own_id and isinstance(values, Mapping | pd.Series)
    if isinstance(values, Mapping | pd.Series):
        values = pd.DataFrame(list(values.items()), columns=["id", "label"])
    if not isinstance(values, pd.DataFrame):
        raise InputError("add_labels takes a dict or Series by id, a DataFrame, or a path")
    table = values.reset_index(drop=True).rename(columns=str)
    if column := find_column(table, ["id"]):
        table[column] = [str(key) for key in table[column]]  # As the source spells its ids.
    column = find_column(table, ["label"])
    if column and table[column].dtype == object:
        table[column] = pd.Series(map(parser.as_cell, table[column]), dtype=object)
    return labels_in(tidy(table), ADDED, source, parser, ours=ours)


def labels_in(
    table: pd.DataFrame,
    path: Path,
    source: Catalog,
    parser: LabelParser,
    earlier: bool = False,
    ours: bool = False,
    column: str | None = None,
    export: Export | None = None,
) -> LabelFile:
    """`path` names the table in messages. `column` holds the labels, if that is known."""
    annotators = [""] * len(table)
    if not (earlier or column):
        table, annotators = without_annotators(table, source)
    group = find_column(table, filter(None, [source.reading.group]))
    group = None if group is None or find_column(source.cells([]), [group]) else group
    names, table = cells_of(table, group or ""), table.drop(columns=group or [])
    has_our_columns = find_column(table, ["id"]) and find_column(table, ["label"])
    ours = bool(has_our_columns and (ours or earlier or is_ours(table, source)))
    is_export, opinions = export is not None, export.opinions if export else {}
    if ours:
        columns, labels = ["label"], parser.in_our_file(table, source, path, is_export)
    else:
        columns, labels = parser.in_file(table, source, path, column, is_export)
    keys = {label: parser.key(label) for label in set(labels)}
    if markers := sorted(label for label, key in keys.items() if label and not key):
        log.info(f"{path.name}: read {listing(markers)} as unlabeled")
    counted = list(range(len(table)))
    if find_column(table, ["confidence"]) and "predicted" in (origins := cells_of(table, "source")):
        counted = [i for i in counted if origins[i] != "predicted"]
        log.warning(f"{path.name}: passed over the rows whose source is 'predicted', not 'given'")
    typed = [i for i in counted if keys[labels[i]]]
    own = {name: cells_of(table, name) if ours else [""] * len(table) for name in _OUR_CELLS}

    def joined(lines: list[int]) -> Join:
        if not lines:
            return Join([], [], "as it has none")
        if ours:
            return join_ours(table.iloc[lines], source, path)
        if len(table.columns) == len(columns) and not source.has_folders:
            return _in_order(lines, len(table), source, path)
        find = join_to_files if source.has_folders else join_to_rows
        return find(table.iloc[lines].drop(columns=columns), source, path)

    def lines_of(places: list[int], join: Join) -> list[Line]:
        return [
            Line(
                *(join.ids[n], own["check"][i], join.rows[n], labels[i], own["given"][i]),
                is_changed=n in join.changed,
                who=annotators[i],
                version=spelling_key(own[VERSION][i]),
                is_by_number=n in join.numbered,
                was_written=any(own[name][i] for name in (VERSION, *_ASKING)),
            )
            for n, i in enumerate(places)
        ]

    join, grouped = joined(typed), [i for i, name in enumerate(names) if name and group]
    groups = {
        r: names[i] for r, i in zip(joined(grouped).rows, grouped, strict=True) if r is not None
    }
    lines, blanks, how = lines_of(typed, join), [], join.how
    # In a file of questions, an empty cell is a question that has not been answered.
    asks = ours and any(find_column(table, [name]) for name in _ASKING)
    if len(typed) < len(counted) and not (asks or column):
        with suppress(InputError), quietly():  # Lines without a label need not name a row.
            whole = joined(counted)
            if not typed or whole.how == how:
                every, how = lines_of(counted, whole), whole.how
                blanks = [line for line in every if not keys[line.label]]
    heard = list(opinions)
    said = [
        line._replace(label=label, who=who)
        for i, line in zip(heard, lines_of(heard, joined(heard)), strict=True)
        for who, label in opinions[i].items()
    ]
    numbered = {}
    if join.key is not None and source.reading.id_column is None:
        rows = by_number(join.ids, source).rows
        numbered = {row: labels[i] for row, i in zip(rows, typed, strict=True) if row is not None}
    # The record finds the rows of our own files later, should the data have changed.
    if (count := len(set(join.ids if ours else join.rows) - {None})) or not earlier:
        log.info(f"Joined   {count:,} label(s) from {listing(columns)} of {path}, {join.how}")
    is_stated = source.reading.id_column in ROW_NUMBERS or path == ADDED
    united = parser.united(
        [line.label for line in lines],
        lambda: [(line.who, line.id, line.check, line.row) for line in lines],
    )
    return LabelFile(
        path,
        [line._replace(label=label) for line, label in zip(lines, united, strict=True)],
        how,
        suggestions=cells_of(table, "suggestion"),
        column=None if ours else columns[0],
        key=join.key,
        numbered=numbered,
        groups=groups,
        blanks=blanks,
        opinions=said,
        landmarks=landmarks_of(table) if ours else [],
        may_be_cut_from_ours=bool(has_our_columns and join.numbered and not is_stated),
        witness=own[WITNESS],
    )


def _in_order(typed: list[int], count: int, source: Catalog, path: Path) -> Join:
    if count != len(source.ids):
        raise InputError(
            f"{path} has no ids, and {count:,} labels for the {len(source.ids):,} rows of "
            f"{source.path}. Add a column id, or give every row a label or NA"
        )
    return by_number([str(i) for i in typed], source, first=0)._replace(how="in the rows' order")


def _starts_with_a_row(table: pd.DataFrame, source: Catalog, path: Path) -> bool:
    first = table.columns[0]
    if len(table.columns) == 1:  # Labels alone, of which the first may have passed for a name.
        return fold(first) not in (*LABEL_COLUMNS, *ID_COLUMNS) and len(table) != len(source.ids)
    if (
        is_id_name(first)
        or len(table.columns) > 2
        or find_column(table, LABEL_COLUMNS)
        or find_column(source.cells([]), [first])
    ):
        return False
    if source.has_folders:
        return bool(FileFinder(source, path)(first))
    cells = source.cells(range(len(source.ids)))
    return any(Lookup(label_text(cells[name]))(first) for name in source.key_candidates)
