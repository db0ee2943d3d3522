"""Which round wrote a file of ours, and so which row a bare id in it means.

A *bare id* is a row number without a checksum beside it. Each round stores its order of rows, in
which such an id can be looked up. The round is recognized by the file's *landmarks*: each id that
we wrote, paired with its row's checksum. predictions.csv has no checksums, so there the id is
paired with the row's confidence and familiarity.
"""

from collections.abc import Iterator

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.labeling.order import RowOrder
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.lines import LabelFile, landmarks_of
from ssl_graph.reading.table_files import read_table
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.rounds import LabelFolder

# So many of a copy's predictions must be a round's. A few may have been pasted in, or rounded.
_MATCHING_SHARE = 0.9

Landmarks = set[tuple[str, str]]


def order_of(file: LabelFile, ids: list[str], folder: LabelFolder, source: Catalog) -> RowOrder:
    """The order of rows in which the file's bare `ids` are to be looked up.

    If several orders are possible, and they differ on one of these ids, the file is refused.
    """
    last = RowOrder.read(folder.order)
    is_in_folder = file.path in folder.label_files()
    if not file.landmarks:
        if last is None:
            return RowOrder.of(source)
        if is_in_folder:
            return last
        return _any_if_they_agree([last, RowOrder.of(source)], file, ids)

    matching = []
    for order in _matching_orders(file, folder):
        if is_in_folder:  # Such a file is from the latest round that could have written it.
            return order
        matching.append(order)
    if matching:
        return _any_if_they_agree(matching, file, ids)

    present = RowOrder.of(source)
    if _matches(file, _checksum_landmarks(present)):
        return present
    if _has_checksums(file):
        raise _ambiguous(file, ids)
    # The predictions are no known round's, which matters only if the rows have ever moved.
    orders = [RowOrder.read(each.order) for each in folder.rounds()]
    return _any_if_they_agree([present, *filter(None, orders)], file, ids)


def _matching_orders(file: LabelFile, folder: LabelFolder) -> Iterator[RowOrder]:
    """The orders of the rounds that could have written the file, the latest first."""
    for round_folder in folder.rounds():
        order = RowOrder.read(round_folder.order)
        if order is None:
            continue
        if _has_checksums(file):
            written = _checksum_landmarks(order)
        else:
            written = _prediction_landmarks(round_folder)
        if _matches(file, written):
            yield order


def _checksum_landmarks(order: RowOrder) -> Landmarks:
    return set(zip(order.ids, order.checks, strict=True))


def _prediction_landmarks(folder: LabelFolder) -> Landmarks:
    if not folder.predictions_csv.exists():
        return set()
    return set(landmarks_of(read_table(folder.predictions_csv, ["id", "label"]).cells))


def _has_checksums(file: LabelFile) -> bool:
    _, mark = file.landmarks[0]
    return mark.startswith("r")  # A checksum does, and a figure does not.


def _matches(file: LabelFile, written: Landmarks) -> bool:
    """An inserted row moves only the ids after it, so every checksum has to match."""
    share = 1 if _has_checksums(file) else _MATCHING_SHARE
    found = sum(landmark in written for landmark in file.landmarks)
    return found >= share * len(file.landmarks)


def _any_if_they_agree(orders: list[RowOrder], file: LabelFile, ids: list[str]) -> RowOrder:
    """Return the first order, if each of its ids among `ids` means the same row in the others."""
    first, *others = orders
    expected = first.lines(ids)
    for order in others:
        # A key is the better witness, since a new column changes every checksum.
        column = next(iter(order.keys.keys() & first.keys.keys()), "check")
        differs = (order.lines(ids)[column] != expected[column]) & (expected[column] != "")
        if differs.any():
            raise _ambiguous(file, list(pd.Series(ids)[differs.to_numpy(bool)]))
    return first


def _ambiguous(file: LabelFile, ids: list[str]) -> InputError:
    return InputError(
        f"{file.path}: the rows have moved, so the id(s) {listing(ids)} may be old numbers or new "
        "ones. Give those labels by a key. Or put them into a file with the columns row and label, "
        "by the rows' present numbers"
    )
