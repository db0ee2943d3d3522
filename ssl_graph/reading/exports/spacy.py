"""spaCy's `cats`: a 0 or a 1 for each class."""

from collections.abc import Iterator

import pandas as pd

from ssl_graph.reading.exports.example import Answer, Example, Record, without
from ssl_graph.reading.tables.nested import classes_in, unpacked

NAME = "spaCy"


def has_exported(table: pd.DataFrame) -> bool:
    if not {"text", "cats"} <= set(table.columns):
        return False
    return any(isinstance(unpacked(cell), dict) for cell in table["cats"].iloc[:1000])


def examples(records: list[Record], target: str | None) -> Iterator[Example]:
    """With one class in all, a 0 is an answer too."""
    names = {name for record in records for name in record["cats"] or ()}
    for record in records:
        classes = classes_in(record["cats"], "the column 'cats'")
        cats = record["cats"] or {}
        if len(names) == 1 and not classes:
            classes = [f"not {name}" for name in cats if cats[name] is not None]
        verdicts = dict.fromkeys(names) | cats  # A class that the record lacks is unknown.
        content = without(record, "cats", "ents", "sents", "tokens", "spans")
        yield Example(None, content, [Answer("cats", classes, verdicts=verdicts)])
