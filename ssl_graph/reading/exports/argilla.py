"""Argilla's records: nested as `to_json` writes them, flat as `to_datasets` does, or of 1.x."""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from ssl_graph.reading.exports.example import Answer, Example, Record, name_of, without
from ssl_graph.reading.tables.nested import classes_in

NAME = "Argilla"
_FLAT = ".responses"
_OWN = ("id", "status", "_server_id", "inserted_at", "updated_at")
_UNKNOWN = "unknown"  # As a status.

log = logging.getLogger(__name__)


class _Response(NamedTuple):
    question: str
    value: Any
    user: Any
    status: str | None


def has_exported(table: pd.DataFrame) -> bool:
    names = set(table.columns)
    is_flat = any(f"{name}.users" in names for name in names if name.endswith(_FLAT))
    return is_flat or {"fields", "responses"} <= names or {"inputs", "annotation_agent"} <= names


def examples(records: list[Record], target: str | None) -> Iterator[Example]:
    """Suggestions are a model's, and drafts and discarded responses are no answers."""
    unsure = 0
    for record in records:
        if "responses" in record:
            content, responses = _read_nested(record)
        elif "annotation_agent" in record:
            content, responses = _read_version_one(record)
        else:
            content, responses = _read_flat(record)
        answers = []
        for question, value, user, status in responses:
            if status in ("submitted", None) and not _is_about_spans(value):
                classes = classes_in(value, f"the question {question!r}")
                has_value = value is not None
                answers.append(Answer(question, classes, name_of(user), is_submitted=has_value))
        unsure += any(response.status == _UNKNOWN for response in responses)
        yield Example(record.get("id"), content, answers)
    if unsure:
        log.warning(
            f"Warning: {unsure:,} record(s) have responses that may be drafts, since Argilla's "
            "to_json omits their status, and are read as unlabeled. To have them, export "
            'dataset.records.to_datasets().to_json("FILE.jsonl")'
        )


def _read_nested(record: Record) -> tuple[dict[str, Any], list[_Response]]:
    """A record is completed by a submitted response. Among several, any other may be a draft."""
    content = {**record["fields"], **(record.get("metadata") or {})}
    responses = [
        _Response(question, each["value"], each.get("user_id"), each.get("status"))
        for question, given in (record["responses"] or {}).items()
        if given is not None
        for each in given
    ]
    is_sure = record.get("status") == "completed" and len({each.user for each in responses}) == 1
    implied = "submitted" if is_sure else _UNKNOWN
    return content, [each._replace(status=each.status or implied) for each in responses]


def _read_version_one(record: Record) -> tuple[dict[str, Any], list[_Response]]:
    content = {name: value for name, value in record["inputs"].items() if value is not None}
    status = "submitted" if record.get("status") in ("Validated", None) else "draft"
    response = _Response("annotation", record["annotation"], record["annotation_agent"], status)
    return content, [response]


def _read_flat(record: Record) -> tuple[dict[str, Any], list[_Response]]:
    """A question has three columns of lists, which hold its values, users and statuses."""
    responses = []
    for name, values in record.items():
        if not name.endswith(_FLAT) or not values:
            continue
        unknown = [None] * len(values)
        users = record.get(f"{name}.users") or unknown
        statuses = record.get(f"{name}.status") or unknown
        for i, value in enumerate(values):
            responses.append(_Response(name.removesuffix(_FLAT), value, users[i], statuses[i]))
    about_answers = [name for name in record if _FLAT in name or ".suggestion" in name]
    return without(record, *_OWN, *about_answers), responses


def _is_about_spans(value: Any) -> bool:
    """A question about spans is answered with a dictionary for each."""
    return pd.api.types.is_list_like(value) and any(isinstance(each, dict) for each in value)
