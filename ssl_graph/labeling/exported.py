"""given_labels.csv: the record's labels as a table, which a user may edit."""

from typing import NamedTuple

import pandas as pd

from ssl_graph.labeling.record import ROW, VERSION_OF, Record
from ssl_graph.reading.labels.classes import class_order
from ssl_graph.reading.labels.columns import VERSION
from ssl_graph.reading.labels.rewritten import witness
from ssl_graph.reading.tables.safe_csv import spreadsheet_csv
from ssl_graph.runs.journal import LABEL


class Export(NamedTuple):
    """A copy, so that the file can be made while answers go on."""

    labels: dict[str, dict]  # All three by handle.
    described: dict[str, dict]
    versions: dict[str, str]  # By its version, an old copy's line is told from an edit.

    @classmethod
    def of(cls, record: Record) -> "Export":
        return cls(dict(record[LABEL]), dict(record[ROW]), dict(record[VERSION_OF]))

    def content(self) -> bytes:
        handles = [handle for handle in self.labels if not self.described[handle]["gone"]]
        handles.sort(key=lambda handle: class_order(self.described[handle]["id"]))
        labels, rows = ([each[h] for h in handles] for each in (self.labels, self.described))
        table: dict[str, object] = {
            "id": [row["id"] for row in rows],
            "label": [entry["label"] for entry in labels],
            "check": [row["check"] for row in rows],
        }
        if any(corrected := [entry["own"] * (entry["own"] != entry["label"]) for entry in labels]):
            table["given"] = corrected
        if rows:
            table |= {key: [row["key"].get(key) for row in rows] for key in rows[0]["key"]}
            table |= witness({entry["label"] for entry in labels})
            table[VERSION] = [self.versions[handle] for handle in handles]
        return spreadsheet_csv(pd.DataFrame(table))
