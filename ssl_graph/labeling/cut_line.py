"""A copy of given_labels.csv that was cut short may end in half a line."""

import csv
import logging
import re
from dataclasses import replace

from ssl_graph.labeling.record import ROW, VERSIONS, Record
from ssl_graph.reading.labels.columns import VERSION
from ssl_graph.reading.labels.lines import LabelFile
from ssl_graph.runs.journal import LABEL

_WHOLE_VERSION = re.compile("v[0-9a-f]{8}")

log = logging.getLogger(__name__)


def without_cut_line(file: LabelFile, record: Record) -> LabelFile:
    """A line that was typed has no version either, but it has a whole label and no checksum."""
    header, _, body = file.path.read_text("utf-8", "replace").partition("\n")
    last = body.rpartition("\n")[2]
    if not last or not header.endswith(f",{VERSION}"):
        return file
    name, label, check, *_ = *next(csv.reader([last])), "", ""
    if _WHOLE_VERSION.search(last):
        return file
    if label and not check and not _is_half_a_label(name, label, record):
        return file
    log.warning(f"Warning: passed over the last line of {file.path}, which is cut short: {last!r}")
    lines, blanks = (
        [line for line in each if line.id != name or _WHOLE_VERSION.fullmatch(line.version)]
        for each in (file.lines, file.blanks)
    )
    landmarks = [each for each in file.landmarks if each != (name, check)]
    return replace(file, lines=lines, blanks=blanks, landmarks=landmarks)


def _is_half_a_label(name: str, label: str, record: Record) -> bool:
    labels = set(record[VERSIONS].values())
    if label in labels:  # Then only the row's own label can be the longer one.
        labels = {e["label"] for h, e in record[LABEL].items() if record[ROW][h]["id"] == name}
    return any(each != label and each.startswith(label) for each in labels)
