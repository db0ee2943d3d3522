"""doccano's JSONL, JSON and CSV: a list of labels, which the CSV file joins with #."""

from collections.abc import Iterator

import pandas as pd

from ssl_graph.reading.exports.example import Answer, Example, Record, without
from ssl_graph.reading.tables.nested import classes_in

NAME = "doccano"


def has_exported(table: pd.DataFrame) -> bool:
    names = set(table.columns)
    has_data = not {"text", "filename", "data"}.isdisjoint(names)
    return has_data and {"id", "label", "Comments"} <= names


def examples(records: list[Record], target: str | None) -> Iterator[Example]:
    for record in records:
        label = record["label"]
        classes = classes_in(label, "the column 'label'")
        if isinstance(label, str) and all(label.split("#")):  # A closing # is a name's, as in C#.
            classes = label.split("#")
        content = without(record, "id", "label", "Comments")
        yield Example(record["id"], content, [Answer("label", classes, is_submitted=False)])
