"""given_labels.csv: the record's labels as a table, which a user may edit.

Each line has the version of its label, by which a line of an old copy is told from an edit.
"""

import csv
import logging
import re
from dataclasses import replace
from typing import NamedTuple, Self

import pandas as pd

from ssl_graph.labeling.record import ROW, VERSION_OF, VERSIONS, Record
from ssl_graph.reading.labels.classes import class_order
from ssl_graph.reading.labels.columns import VERSION
from ssl_graph.reading.labels.lines import LabelFile, Line
from ssl_graph.reading.labels.rewritten import witness
from ssl_graph.reading.tables.safe_csv import spreadsheet_csv
from ssl_graph.runs.journal import LABEL

_WHOLE_VERSION = re.compile("v[0-9a-f]{8}")

log = logging.getLogger(__name__)


class GivenLabelsFile(NamedTuple):
    """A copy of what the file needs, by handle, so that it can be made while answers go on."""

    labels: dict[str, dict]
    rows: dict[str, dict]
    versions: dict[str, str]

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(dict(record[LABEL]), dict(record[ROW]), dict(record[VERSION_OF]))

    def content(self) -> bytes:
        handles = [handle for handle in self.labels if not self.rows[handle]["gone"]]
        handles.sort(key=lambda handle: class_order(self.rows[handle]["id"]))
        entries = [self.labels[handle] for handle in handles]
        rows = [self.rows[handle] for handle in handles]
        table: dict[str, object] = {
            "id": [row["id"] for row in rows],
            "label": [entry["label"] for entry in entries],
            "check": [row["check"] for row in rows],
        }
        corrected = [entry["own"] if entry["own"] != entry["label"] else "" for entry in entries]
        if any(corrected):
            table["given"] = corrected
        if rows:
            for key in rows[0]["key"]:
                table[key] = [row["key"].get(key) for row in rows]
            table |= witness({entry["label"] for entry in entries})
            table[VERSION] = [self.versions[handle] for handle in handles]
        return spreadsheet_csv(pd.DataFrame(table))


def without_cut_line(file: LabelFile, record: Record) -> LabelFile:
    """Drop the last line if a copy of the file was cut short in the middle of it."""
    header, _, body = file.path.read_text("utf-8", "replace").partition("\n")
    last = body.rpartition("\n")[2]
    if not last or not header.endswith(f",{VERSION}") or _WHOLE_VERSION.search(last):
        return file
    cells = next(csv.reader([last]))
    row_id, label, check = [*cells, "", ""][:3]
    # A line that the user typed has no version either, but a whole label and no checksum.
    if label and not check and not _is_half_a_label(row_id, label, record):
        return file
    log.warning(f"Warning: passed over the last line of {file.path}, which is cut short: {last!r}")

    def is_whole(line: Line) -> bool:
        return line.id != row_id or bool(_WHOLE_VERSION.fullmatch(line.version))

    return replace(
        file,
        lines=[line for line in file.lines if is_whole(line)],
        blanks=[line for line in file.blanks if is_whole(line)],
        landmarks=[landmark for landmark in file.landmarks if landmark != (row_id, check)],
    )


def _is_half_a_label(row_id: str, label: str, record: Record) -> bool:
    """Whether it is the beginning of a longer label."""
    labels = set(record[VERSIONS].values())
    if label in labels:  # It is a label too, so only the row's own can be the longer one.
        labels = {
            entry["label"]
            for handle, entry in record[LABEL].items()
            if record[ROW][handle]["id"] == row_id
        }
    return any(each != label and each.startswith(label) for each in labels)
