"""Who has given each row its label: a person, a label file, or the data itself."""

from collections import defaultdict
from pathlib import PurePath

import numpy as np

from ssl_graph.labeling.opinions import OWNER_NAME
from ssl_graph.labeling.record import GIVEN_IN, STEP
from ssl_graph.labeling.store import LabelStore
from ssl_graph.runs.journal import LABEL

DATA = "(the data)"


def givers_of(row: int, store: LabelStore) -> list[str]:
    """All who have an opinion, unless the label was decided without them."""
    labels, record, handle = store.labels, store.record, store.handles.get(row)
    people, entry = list(labels.opinions.get(row, ())), record[LABEL].get(handle)
    if people and not (entry and entry.get("decided")):
        return people
    number = entry and record[GIVEN_IN].get(f"{handle} {entry['label']}")
    if not number:
        return [DATA] if labels.names[row] or labels.unsorted[row] else []
    change = record.changes[number - 1]
    if change.entries[-1].kind == STEP:
        return [change.entries[-1].value["person"] or OWNER_NAME]
    return [PurePath(change.origin).name]


def rows_by_giver(store: LabelStore) -> dict[str, np.ndarray]:
    """The rows that each has answered, the latest first. An opinion counts even if overruled."""
    labels, handles = store.labels, store.handles
    recorded = (handles.rows.get(handle) for handle in reversed(store.record[LABEL]))
    rows = dict.fromkeys([*(row for row in recorded if row is not None), *labels.opinions])
    found = defaultdict[str, list[int]](list)
    for row in rows:
        for who in {*givers_of(row, store), *labels.opinions.get(row, ())}:
            found[who].append(row)
    found[DATA] += [row for row in np.flatnonzero(labels.names != "").tolist() if row not in rows]
    return {who: np.array(found[who]) for who in sorted(found) if found[who]}
