"""Label Studio's CSV, TSV and JSON-MIN: an annotation in each record, beside its task's data."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ssl_graph.reading.exports.example import Answer, Example, Record, name_of, without
from ssl_graph.reading.exports.label_studio import classes_of, is_about_a_part
from ssl_graph.reading.tables.names import fold
from ssl_graph.reading.tables.nested import classes_in

NAME = "Label Studio"
_ALWAYS = ["id", "annotator", "annotation_id", "lead_time"]
_OWN = [*_ALWAYS, "created_at", "updated_at", "agreement", "history"]


def has_exported(table: pd.DataFrame) -> bool:
    return set(_ALWAYS) <= set(table.columns)


def examples(records: list[Record], target: str | None) -> Iterator[Example]:
    answered = _questions(records, target)
    about_parts = [name for name in records[0] if any(_is_about_parts(r[name]) for r in records)]
    questions = [name for name in answered if name not in about_parts]
    for record in records:
        annotator = name_of(record["annotator"])
        is_submitted = record["annotation_id"] is not None
        answers = []
        for question in questions:
            classes = _classes(record[question], question)
            answers.append(Answer(question, classes, annotator, is_submitted=is_submitted))
        content = without(record, *_OWN, *answered, *about_parts)
        yield Example(record["id"] if questions else None, content, answers)


def _results(cell: Any) -> list[Record]:
    """Any answer but a plain choice is a list of results, as in the full JSON."""
    is_such = isinstance(cell, list) and all(isinstance(each, dict) for each in cell)
    return cell if is_such else []


def _classes(cell: Any, question: str) -> list[str]:
    if results := _results(cell):
        return [name for result in results for name in classes_of(result)]
    return classes_in(cell, f"column {question!r}")


def _is_about_parts(cell: Any) -> bool:
    return any(map(is_about_a_part, _results(cell)))


def _questions(records: list[Record], target: str | None) -> list[str]:
    """The columns that hold answers. The format does not tell them from the task's data."""
    names = list(without(records[0], *_OWN))
    if stated := [name for name in names if fold(name) == fold(target or "")]:
        return stated
    # A task without an annotation has no answer.
    waiting = [record for record in records if record["annotation_id"] is None]
    empty = [name for name in names if all(record[name] is None for record in waiting)]
    if waiting and empty:
        return empty
    # Only answers differ between the annotations of one task.
    first = {record["id"]: record for record in reversed(records)}
    return [
        name
        for name in names
        if any(record[name] != first[record["id"]][name] for record in records)
    ]
