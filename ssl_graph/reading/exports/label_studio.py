"""Label Studio's JSON: a task in each record, with its data and its annotations."""

from collections.abc import Iterator

import pandas as pd

from ssl_graph.reading.exports.example import Answer, Example, Record, name_of

NAME = "Label Studio"


def has_exported(table: pd.DataFrame) -> bool:
    has_answers = not {"annotations", "completions"}.isdisjoint(table.columns)
    return has_answers and "data" in table and isinstance(table["data"].iloc[0], dict)


def examples(records: list[Record], target: str | None) -> Iterator[Example]:
    """Drafts, skipped tasks and a model's predictions are no answers."""
    for task in records:
        annotations = task.get("annotations") or task.get("completions") or []
        submitted = [each for each in annotations if not each.get("was_cancelled")]
        answers, empty_answers = [], []
        for annotation in submitted:
            annotator = name_of(annotation.get("completed_by"))
            results = annotation.get("result") or []
            if not results:
                empty_answers.append(Answer("", [], annotator))
            for result in results:
                classes = classes_of(result.get("value", {})) if "from_name" in result else []
                if classes:
                    answers.append(Answer(result["from_name"], classes, annotator))
        yield Example(task.get("id"), task["data"], answers + empty_answers)


def is_about_a_part(value: Record) -> bool:
    """Whether the result is a span or a region, and so no label of the whole row."""
    return not {"start", "x", "points"}.isdisjoint(value)


def classes_of(value: Record) -> list[str]:
    if is_about_a_part(value):
        return []
    if "rating" in value:
        return [str(value["rating"])]
    paths = value.get("choices") or value.get("taxonomy") or []
    return [" > ".join(path) if isinstance(path, list) else path for path in paths]
