"""Which round a file of ours belongs to, and so which row a bare id in it means."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.labeling.order import RowOrder
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.lines import LabelFile, landmarks_of
from ssl_graph.reading.table_files import read_table
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.rounds import LabelFolder

_ENOUGH = 0.9  # Of a file's lines must be a round's. A few may have been pasted in, or rounded.


def order_of(file: LabelFile, ids: list[str], folder: LabelFolder, source: Catalog) -> RowOrder:
    """The order of rows in which `ids` are to be looked up. A doubt that matters is refused."""
    last = RowOrder.read(folder.order)
    is_in_folder = file.path in folder.label_files()
    if not file.landmarks:
        if is_in_folder or last is None:
            return last or RowOrder.of(source)
        return _only([last, RowOrder.of(source)], file, ids)

    fitting = []
    for order in _orders_that_fit(file, folder):
        if is_in_folder:  # It is the latest round's that it can be.
            return order
        fitting.append(order)
    if fitting:
        return _only(fitting, file, ids)
    present = RowOrder.of(source)
    if _fits(file, set(zip(present.ids, present.checks, strict=True))):
        return present
    if _has_checks(file):
        raise _in_doubt(file, ids)
    # No round is known by its figures, which matters only if the rows have moved.
    orders = filter(None, (RowOrder.read(each.order) for each in folder.rounds()))
    return _only([present, *orders], file, ids)


def _orders_that_fit(file: LabelFile, folder: LabelFolder) -> Iterator[RowOrder]:
    """The latest first."""
    for each in folder.rounds():
        if order := RowOrder.read(each.order):
            checked = set(zip(order.ids, order.checks, strict=True))
            if _fits(
                file, checked if _has_checks(file) else _predicted(each.predictions_csv, file)
            ):
                yield order


def _predicted(path: Path, file: LabelFile) -> set[tuple[str, str]]:
    """predictions.csv has no checksums, so a copy of it is known by its figures."""
    return set(landmarks_of(read_table(path, ["id", "label"]).cells)) if path.exists() else set()


def _has_checks(file: LabelFile) -> bool:
    return file.landmarks[0][1].startswith("r")


def _fits(file: LabelFile, written: set[tuple[str, str]]) -> bool:
    """An inserted row moves only the ids after it, so every checksum has to fit."""
    found = sum(landmark in written for landmark in file.landmarks)
    return found >= len(file.landmarks) * (1 if _has_checks(file) else _ENOUGH)


def _only(orders: list[RowOrder], file: LabelFile, ids: list[str]) -> RowOrder:
    """Any of them, if they agree on these ids. Checksums of other columns cannot be compared."""
    first = orders[0].lines(ids)
    for order in orders[1:]:
        lines = order.lines(ids)
        column = next(iter(order.keys.keys() & orders[0].keys.keys()), "check")
        differ = (lines[column] != first[column]) & (first[column] != "")
        if differ.any():
            raise _in_doubt(file, list(pd.Series(ids)[differ.to_numpy(bool)]))
    return orders[0]


def _in_doubt(file: LabelFile, ids: list[str]) -> InputError:
    return InputError(
        f"{file.path}: the rows have moved, so the id(s) {listing(ids)} may be old numbers or new "
        "ones. Give those labels by a key. Or put them into a file with the columns row and label, "
        "by the rows' present numbers"
    )
