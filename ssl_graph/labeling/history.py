"""`ssl-graph history`: every change of a label, as a table."""

from pathlib import Path

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.labeling.migration import open_record
from ssl_graph.labeling.opinions import OWNER_NAME, person_called
from ssl_graph.labeling.record import (
    CLASSES,
    DESCRIPTION,
    OPINION,
    PEOPLE,
    QUESTION,
    ROW,
    STEP,
    State,
    folded,
)
from ssl_graph.runs.journal import LABEL, Change
from ssl_graph.runs.rounds import LabelFolder

_OF_A_CHANGE = ("change", "time", "who", "origin", "action")
COLUMNS = (*_OF_A_CHANGE, "id", "key", "label", "before", "answer", "question", "chance", "check")


def folder_with_rounds(run: Path) -> LabelFolder:
    folder = LabelFolder(run)
    if not folder.has_rounds:
        raise InputError(f"{folder.path} is no folder of `ssl-graph label` or `serve`")
    return folder


def history(run: Path) -> pd.DataFrame:
    """The oldest change comes first. This only reads, so it works beside a running page."""
    state, lines = State(dict), []
    for change in open_record(folder_with_rounds(run)).changes:
        lines += _fold_into_lines(change, state)
    return pd.DataFrame(lines, columns=COLUMNS, dtype=object).fillna("")


def _fold_into_lines(change: Change, state: State) -> list[dict]:
    """Apply the change to `state`, and return a line for each row whose answers it has changed.

    A row's `id` is the one that it had then. A change of the classes alone gets one line.
    """
    handles = [entry.subject for entry in change.entries if entry.kind in (LABEL, OPINION)]
    before = {handle: state[LABEL].get(handle) for handle in handles}
    folded([change], state)
    head = dict(zip(_OF_A_CHANGE, change.head, strict=True))
    if not handles:
        is_about_classes = any(entry.kind in (CLASSES, DESCRIPTION) for entry in change.entries)
        return [head] if is_about_classes else []

    is_owners = any(kind == STEP and not value["person"] for kind, _, value in change.entries)
    who = OWNER_NAME if is_owners else person_called(change.who, state[PEOPLE])
    lines = []
    for handle, old in before.items():
        row, new = state[ROW][handle], state[LABEL].get(handle, {})
        question = state[QUESTION].get(handle, {}) if new else {}
        line = {
            "id": row["id"],
            "key": next(iter(row["key"].values()), ""),
            "label": new.get("label"),
            "before": old["label"] if old else new.get("own"),
            "answer": state[OPINION].get(handle, {}).get(who),
            "question": question.get("reason"),
            "chance": question.get("chance"),
            "check": row["check"],
        }
        lines.append(head | line)
    return lines
