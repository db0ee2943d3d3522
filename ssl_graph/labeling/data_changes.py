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
    """Votes and OWN_AT know a row by its checksum, which a new column changes."""
    if not (record[VOTES] or record[OWN_AT]):
        return
    then = as_it_was(source, last.columns, set(last.checks))
    if then is source:
        return
    now, entries = dict(zip(row_keys(then), row_keys(source), strict=True)), []
    for subject, voter in record[VOTES].items():
        votes = {label: [now.get(k, k) for k in keys] for label, keys in voter["votes"].items()}
        entries.append(Entry(VOTES, subject, voter | {"votes": votes}))
    checks = {old: new.partition(" ")[0] for old, new in now.items()}
    for subject, at in record[OWN_AT].items():
        check, _, label = subject.partition(" ")
        entries.append(Entry(OWN_AT, f"{checks.get(check, check)} {label}", at))
    record.add(str(source.path), "changed columns", entries)


def follow_own_labels(
    source: Catalog, from_data: SourceLabels, record: Record, handles: Handles
) -> None:
    """A label, or a dispute, holds until the data's own label of that row changes."""
    key, entries = from_data.parser.key, []
    for handle, standing in record[STANDING].items():
        own = from_data.own[handles.rows[handle]] if handle in handles.rows else ""
        if own and key(own) != key(standing["own"]):
            entries.append(Entry(STANDING, handle, None))
    for handle, entry in record[LABEL].items():
        row, label = handles.rows.get(handle), entry["label"]
        if row is None or not key(label):  # It counts again if --unlabeled stops naming it.
            continue
        own = from_data.own[row]
        if own and key(own) not in (key(entry["own"]), key(label)):
            log.info(f"{source.ids[row]}: {own!r} replaces the earlier {label!r}")
            entries.append(Entry(LABEL, handle, None))
        elif entry["own"] and key(own) != key(entry["own"]):
            entries.append(Entry(LABEL, handle, entry | {"own": own}))
    record.add(str(source.path), "changed the data", entries)


def follow_rows(
    source: Catalog, before: dict, record: Record, handles: Handles, folder: LabelFolder
) -> None:
    """A row that has gone keeps its label. One that may be another row needs the user's word.

    `before` has the record's labels as they were before any file was read.
    """
    labels, rows = record[LABEL], record[ROW]
    changed = {h: handles.get(row) for h, row in handles.changed.items() if h in labels}
    if unsettled := [old for old, new in changed.items() if labels.get(new) == before.get(new)]:
        error = other_content([known_as(rows[h]) for h in unsettled], folder.given_labels, source)
        if any(rows[handle]["key"] for handle in unsettled):
            raise InputError(
                f"most rows have changed under their keys, or the keys have moved. {error}"
            )
        raise error
    if mended := [known_as(rows[handle]) for handle in handles.mended if handle in labels]:
        log.warning(
            f"Warning: {len(mended):,} labeled row(s) have been edited, and keep their labels by "
            f"their key: {listing(mended, 30)}"
        )
    handles.mended = []
    gone = [rows[h] for h in labels if h not in handles.rows and h not in changed]
    entries = [*handles.whereabouts(), *(Entry(LABEL, handle, None) for handle in changed)]
    record.add(str(source.path), "moved or changed rows", entries)
    if gone:
        warning = "" if all(row["gone"] for row in gone) else "Warning: "
        log.warning(
            f"{warning}{len(gone):,} labeled row(s) are gone from {source.path}: "
            f"{listing(map(known_as, gone))}. A label returns if its row does"
        )
