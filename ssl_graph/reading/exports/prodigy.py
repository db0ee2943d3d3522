"""Prodigy's JSONL: a suggested label or a list of choices, with the annotator's verdict."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ssl_graph.reading.exports.example import Answer, Example, Record, name_of, without
from ssl_graph.reading.tables.names import IDENTIFIER
from ssl_graph.reading.tables.nested import classes_in

NAME = "Prodigy"
_VERDICTS = {"accept", "reject", "ignore"}
_OWN = {"label", "accept", "answer", "options", "config", "meta", "spans", "tokens", "score"}
_OWN |= {"priority", "flagged", "versions", "sessions", "view_id"}


def has_exported(table: pd.DataFrame) -> bool:
    if {"label", "accept"}.isdisjoint(table.columns):
        return False
    if "_task_hash" in table:
        return True
    if "text" not in table or "answer" not in table or table["answer"].dtype != object:
        return False
    verdicts = set(table["answer"].dropna().astype(str))
    return "accept" in verdicts and verdicts <= _VERDICTS


def examples(records: list[Record], target: str | None) -> Iterator[Example]:
    """A rejection counts if only one class was asked about, or if it disputes an acceptance."""
    suggested = {str(record["label"]) for record in records if record.get("label") is not None}
    accepted = {_question(record) for record in records if record.get("answer") == "accept"}
    for record in records:
        rejection_counts = len(suggested) == 1 or _question(record) in accepted
        answer = _answer(record, rejection_counts)
        yield Example(record.get("_input_hash"), _content(record), [answer])


def _answer(record: Record, rejection_counts: bool) -> Answer:
    verdict = {"accept": True, "reject": False}.get(record.get("answer") or "")  # None if ignored.
    is_choice = record.get("accept") is not None  # Otherwise one class was suggested.
    named = classes_in(record.get("accept" if is_choice else "label"), "a label")
    if verdict is True:
        classes = named
    elif verdict is False and rejection_counts and not is_choice:
        classes = [f"not {name}" for name in named]
    else:
        classes = []
    verdicts = None if is_choice else dict.fromkeys(named, verdict)
    annotator = name_of(record.get("_annotator_id"))
    return Answer("label", classes, annotator, verdicts, is_submitted=verdict is True)


def _content(record: Record) -> dict[str, Any]:
    """The user's own fields, and any id among the metadata."""
    own = [name for name in record if name in _OWN or name.startswith("_")]
    meta = record.get("meta") or {}
    ids = {name: meta[name] for name in meta if name and IDENTIFIER.search(name)}
    return without(record, *own) | ids


def _question(record: Record) -> tuple[str, str]:
    """What the annotator was shown: an example, and the class that was suggested for it."""
    return str(record.get("_input_hash", id(record))), str(record.get("label"))
