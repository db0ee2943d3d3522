"""Prodigy's JSONL: a suggested label or a list of choices, with the annotator's verdict."""

from collections.abc import Iterator

import pandas as pd

from ssl_graph.reading.exports.example import Answer, Example, Record, name_of
from ssl_graph.reading.tables.names import IDENTIFIER
from ssl_graph.reading.tables.nested import classes_in

NAME = "Prodigy"
_VERDICTS = {"accept", "reject", "ignore"}
_OWN = {"label", "accept", "answer", "options", "config", "meta", "spans", "tokens", "score"}
_OWN |= {"priority", "flagged", "versions", "sessions", "view_id"}


def has_exported(table: pd.DataFrame) -> bool:
    if {"label", "accept"}.isdisjoint(table.columns):
        return False
    is_json = "answer" in table and table["answer"].dtype == object and "text" in table
    verdicts = set(table["answer"].dropna().astype(str)) if is_json else set()
    return "_task_hash" in table or ("accept" in verdicts and verdicts <= _VERDICTS)


def examples(records: list[Record], target: str | None) -> Iterator[Example]:
    """A rejection counts if only one class was asked about, or if it disputes an acceptance."""
    suggested = {str(record["label"]) for record in records if record.get("label") is not None}
    accepted = {_question(record) for record in records if record.get("answer") == "accept"}
    for record in records:
        is_telling = len(suggested) == 1 or _question(record) in accepted
        is_choice = record.get("accept") is not None
        classes = classes_in(record.get("accept" if is_choice else "label"), "a label")
        verdict = {"accept": True, "reject": False}.get(record.get("answer") or "")
        on_each = None if is_choice else dict.fromkeys(classes, verdict)
        if record.get("answer") == "reject" and is_telling and not is_choice:
            classes = [f"not {name}" for name in classes]
        elif record.get("answer") != "accept":
            classes = []
        content = {k: v for k, v in record.items() if k not in _OWN and not k.startswith("_")}
        meta = record.get("meta") or {}
        content |= {key: meta[key] for key in meta if IDENTIFIER.search(key) and key}
        annotator = name_of(record.get("_annotator_id"))
        answer = Answer("label", classes, annotator, on_each, is_submitted=bool(verdict))
        yield Example(record.get("_input_hash"), content, [answer])


def _question(record: Record) -> tuple[str, str]:
    return str(record.get("_input_hash", id(record))), str(record.get("label"))
