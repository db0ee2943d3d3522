"""What the record makes of changes to the data itself: to its columns, its labels and its rows."""

import logging

from ssl_graph.errors import InputError
from ssl_graph.labeling.handles import Handles, known_as
from ssl_graph.labeling.order import RowOrder, as_it_was, row_keys
from ssl_graph.labeling.record import OWN_AT, ROW, STANDING, VOTES, Record
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.checked import other_content
from ssl_graph.reading.labels.merging import SourceLabels
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.journal import LABEL, Entry
from ssl_graph.runs.rounds import LabelFolder

log = logging.getLogger(__name__)


def follow_columns(source: Catalog, last: RowOrder, record: Record) -> None:
    """Update the entries that know a row by its checksum, which a new column changes."""
    if not (record[VOTES] or record[OWN_AT]):
        return
    then = as_it_was(source, last.columns, set(last.checks))
    if then is source:
        return
    new_keys = dict(zip(row_keys(then), row_keys(source), strict=True))
    entries = []
    for subject, voter in record[VOTES].items():
        votes = {
            label: [new_keys.get(key, key) for key in keys]
            for label, keys in voter["votes"].items()
        }
        entries.append(Entry(VOTES, subject, voter | {"votes": votes}))
    for subject, time in record[OWN_AT].items():
        check, _, label = subject.partition(" ")
        new_check = new_keys.get(check, check).partition(" ")[0]  # Without a copy's number.
        entries.append(Entry(OWN_AT, f"{new_check} {label}", time))
    record.add(str(source.path), "changed columns", entries)


def follow_own_labels(
    source: Catalog, from_data: SourceLabels, record: Record, handles: Handles
) -> None:
    """Drop a row's recorded label, or its dispute, if the data has given it a new label since."""
    key, entries = from_data.parser.key, []
    for handle, standing in record[STANDING].items():
        own = from_data.own[handles.rows[handle]] if handle in handles.rows else ""
        if own and key(own) != key(standing["own"]):
            entries.append(Entry(STANDING, handle, None))
    for handle, entry in record[LABEL].items():
        row, label = handles.rows.get(handle), entry["label"]
        # A label that --unlabeled names is kept, and counts again once that stops naming it.
        if row is None or not key(label):
            continue
        own, own_before = from_data.own[row], entry["own"]
        if key(own) == key(own_before):
            continue
        if own and key(own) != key(label):
            log.info(f"{source.ids[row]}: {own!r} replaces the earlier {label!r}")
            entries.append(Entry(LABEL, handle, None))
        elif own_before:  # The data has dropped its label, or has taken ours over.
            entries.append(Entry(LABEL, handle, entry | {"own": own}))
    record.add(str(source.path), "changed the data", entries)


def follow_rows(
    source: Catalog, labels_before: dict, record: Record, handles: Handles, folder: LabelFolder
) -> None:
    """Record where each row is now. A row that has gone keeps its label, in case it returns.

    If a labeled row may have become another row, the round is refused until a file removes that
    label or labels the row anew. `labels_before` are the record's before any file was read.
    """
    labels, descriptions = record[LABEL], record[ROW]
    changed = [handle for handle in handles.changed if handle in labels]
    unsettled = []
    for handle in changed:
        successor = handles.get(handles.changed[handle])
        if labels.get(successor) == labels_before.get(successor):
            unsettled.append(descriptions[handle])
    if unsettled:
        error = other_content([known_as(row) for row in unsettled], folder.given_labels, source)
        if any(row["key"] for row in unsettled):
            raise InputError(
                f"most rows have changed under their keys, or the keys have moved. {error}"
            )
        raise error

    edited = [known_as(descriptions[handle]) for handle in handles.edited if handle in labels]
    if edited:
        log.warning(
            f"Warning: {len(edited):,} labeled row(s) have been edited, and keep their labels by "
            f"their key: {listing(edited, 30)}"
        )
    handles.edited = []  # So that it is said once.

    gone = [
        descriptions[handle]
        for handle in labels
        if handle not in handles.rows and handle not in handles.changed
    ]
    entries = handles.whereabouts() + [Entry(LABEL, handle, None) for handle in changed]
    record.add(str(source.path), "moved or changed rows", entries)
    if gone:
        is_news = not all(row["gone"] for row in gone)
        log.warning(
            f"{'Warning: ' if is_news else ''}{len(gone):,} labeled row(s) are gone from "
            f"{source.path}: {listing(map(known_as, gone))}. A label returns if its row does"
        )
