"""`ssl-graph history`: every change of a label, as a table."""

from collections.abc import Iterator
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


def history(run: Path) -> pd.DataFrame:
    """The oldest first. It only reads, so it works beside a running page."""
    if not (folder := LabelFolder(run)).has_rounds:
        raise InputError(f"{folder.path} is no folder of `ssl-graph label` or `serve`")
    state = State(dict)
    lines = [line for change in open_record(folder).changes for line in _lines(change, state)]
    return pd.DataFrame(lines, columns=COLUMNS, dtype=object).fillna("")


def _lines(change: Change, state: State) -> Iterator[dict]:
    """`state` is brought up to date. A row's `id` is the one that it had then."""
    head = dict(zip(_OF_A_CHANGE, change, strict=False))
    handles = (entry.subject for entry in change.entries if entry.kind in (LABEL, OPINION))
    before = {handle: state[LABEL].get(handle) for handle in handles}
    folded([change], state)
    is_owners = any(kind == STEP and not value["person"] for kind, _, value in change.entries)
    who = OWNER_NAME if is_owners else person_called(change.who, state[PEOPLE])
    for handle, old in before.items():
        row, new = state[ROW][handle], state[LABEL].get(handle)
        question = state[QUESTION].get(handle, {}) if new else {}
        yield head | {
            "id": row["id"],
            "key": next(iter(row["key"].values()), ""),
            "label": new and new["label"],
            "before": old["label"] if old else new and new["own"],
            "answer": state[OPINION].get(handle, {}).get(who),
            "question": question.get("reason"),
            "chance": question.get("chance"),
            "check": row["check"],
        }
    if not before and any(entry.kind in (CLASSES, DESCRIPTION) for entry in change.entries):
        yield head
