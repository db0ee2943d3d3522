"""`--votes`: labels that may be wrong, with a column for each voter.

Votes are kept by their rows' content, so they follow a table that is sorted.
"""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.order import row_keys
from ssl_graph.labeling.record import VOTES
from ssl_graph.labeling.voters.voter import FILE_KIND, Said, table_of, title_of
from ssl_graph.reading.labels.classes import label_text, read_minus_one
from ssl_graph.reading.labels.files import labels_in
from ssl_graph.reading.labels.keys import ID_COLUMNS, is_id_name
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.names import find_column, listing
from ssl_graph.runs.journal import Entry
from ssl_graph.runs.log import quietly

log = logging.getLogger(__name__)


def votes_entry(voter: str, kind: str, votes: Mapping[str, str]) -> Entry:
    """`votes` has a class for each row's key."""
    keys = dict[str, list[str]]()
    for key, label in votes.items():
        keys.setdefault(label, []).append(key)
    return Entry(VOTES, f"{kind} {voter}", {"name": voter, "kind": kind, "votes": keys})


def read_votes(given: Any, source: Source, labels: Labels) -> Said:
    table, title = table_of(given, "votes", [*ID_COLUMNS], source.reading), title_of(given, "votes")
    shared, stated = source.cells([]), source.reading.id_column
    keys = [n for n in table if is_id_name(n) or n == stated or find_column(shared, [n])]
    if not (voters := [name for name in table if name not in keys]):
        raise InputError(f"{title} needs a column for each voter, beside {listing(keys)}")
    cells = {name: np.array(label_text(table[name]), object) for name in voters}
    for name, column in cells.items():
        if scores := [
            c for c in set(column) - {*labels.classes} if re.fullmatch(r"\d*[.,]\d*[1-9]\d*", c)
        ]:
            raise InputError(
                f"{title}: each column beside the key is a voter, but {name!r} holds numbers "
                f"such as {min(scores)}. Remove that column, or list these classes with --classes"
            )
    cells = labels.parser.in_votes(cells, title, source.reading)
    typed = {label for column in cells.values() for label in set(column)}
    blank = {t for t in typed if not labels.parser.key(t) or labels.parser.answer(t)}
    known = set(map(spelling_key, labels.classes))
    abstains = {"abstain"} - known
    if "-1" not in known and not read_minus_one(typed, labels.parser, None):
        abstains.add("-1")
    blank |= {label for label in typed if spelling_key(label) in abstains}
    has_vote = ~np.all([pd.Index(column).isin(blank) for column in cells.values()], axis=0)
    if not has_vote.any():
        raise InputError(f"{title} holds no vote")

    # The lines are joined to the rows as those of a label file are.
    with quietly():
        lines = table[keys].assign(label=np.where(has_vote, "a vote", ""))
        file = labels_in(lines, Path(title), source, labels.parser, column="label")
    file.require_rows(source)
    log.info(f"Joined   the votes of {len(voters):,} voter(s) from {title}, {file.how}")
    rows, entries = row_keys(source)[[line.row for line in file.lines]], []
    for name, column in cells.items():
        votes = dict[str, str]()
        for key, line, label in zip(rows, file.lines, column[has_vote], strict=True):
            if label not in blank and votes.setdefault(key, label) != label:
                raise InputError(
                    f"{title}: {name!r} has two votes for {line.id!r}. Give each voter a column"
                )
        entries.append(votes_entry(name, FILE_KIND, votes))
    return Said(sorted(typed - blank), entries, file.how.startswith(("by row", "in the rows")))
