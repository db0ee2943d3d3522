"""`--votes`: labels that may be wrong, with a column for each voter.

Votes are kept by their rows' content, so they follow a table that is sorted.
"""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.order import row_keys
from ssl_graph.labeling.voters.voter import VoterFile, VoterKind, table_of, title_of
from ssl_graph.reading.labels.classes import label_text, read_minus_one
from ssl_graph.reading.labels.joining import LabelTable, labels_in
from ssl_graph.reading.labels.keys import ID_COLUMNS, is_id_name
from ssl_graph.reading.labels.lines import LabelFile
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.names import find_column, listing
from ssl_graph.runs.log import quietly

_FRACTION = re.compile(r"\d*[.,]\d*[1-9]\d*")

log = logging.getLogger(__name__)


class ListedVotes(VoterKind):
    name = "file"
    called = "voter-labelled"
    names_rows = True

    def read(self, given: Any, source: Source, labels: Labels) -> VoterFile:
        title = title_of(given, "votes")
        table = table_of(given, "votes", list(ID_COLUMNS), source.reading)
        key_columns = _key_columns(table, source)
        voters = [name for name in table if name not in key_columns]
        if not voters:
            raise InputError(
                f"{title} needs a column for each voter, beside {listing(key_columns)}"
            )
        columns = {name: np.array(label_text(table[name]), object) for name in voters}
        _refuse_scores(columns, labels, title)
        columns = labels.parser.in_votes(columns, title, source.reading)

        typed = {label for column in columns.values() for label in set(column)}
        abstentions = _abstentions(typed, labels)
        abstains = [pd.Index(column).isin(abstentions) for column in columns.values()]
        has_vote = ~np.all(abstains, axis=0)
        if not has_vote.any():
            raise InputError(f"{title} holds no vote")
        file = _joined(table[key_columns], has_vote, title, source, labels)
        log.info(f"Joined   the votes of {len(voters):,} voter(s) from {title}, {file.how}")

        keys = row_keys(source)[[line.row for line in file.lines]]
        entries = []
        for name, column in columns.items():
            votes: dict[str, str] = {}
            for key, line, label in zip(keys, file.lines, column[has_vote], strict=True):
                if label in abstentions:
                    continue
                if votes.get(key, label) != label:
                    raise InputError(
                        f"{title}: {name!r} has two votes for {line.id!r}. Give each voter a column"
                    )
                votes[key] = label
            entries.append(self.votes_entry(name, votes))
        return VoterFile(sorted(typed - abstentions), entries, file.method.is_by_place)


def _key_columns(table: pd.DataFrame, source: Source) -> list[str]:
    """The columns that are no voters: ids, and copies of the data's own columns."""
    data = source.cells([])
    return [
        name
        for name in table
        if is_id_name(name) or name == source.reading.id_column or find_column(data, [name])
    ]


def _refuse_scores(columns: dict[str, np.ndarray], labels: Labels, title: str) -> None:
    """A column of confidences would pass for a voter with a class for each number."""
    for name, column in columns.items():
        unknown = set(column) - set(labels.classes)
        if scores := [cell for cell in unknown if _FRACTION.fullmatch(cell)]:
            raise InputError(
                f"{title}: each column beside the key is a voter, but {name!r} holds numbers "
                f"such as {min(scores)}. Remove that column, or list these classes with --classes"
            )


def _abstentions(typed: set[str], labels: Labels) -> set[str]:
    """The cells that are no vote. "abstain" and −1 are among them, unless they are classes."""
    parser = labels.parser
    classes = {spelling_key(name) for name in labels.classes}
    marks = {"abstain"} - classes
    if "-1" not in classes and not read_minus_one(typed, parser, None):
        marks.add("-1")
    return {
        cell
        for cell in typed
        if not parser.key(cell) or parser.answer(cell) or spelling_key(cell) in marks
    }


def _joined(
    keys: pd.DataFrame, has_vote: np.ndarray, title: str, source: Source, labels: Labels
) -> LabelFile:
    """Find the row of each line that has a vote, as if the lines were those of a label file."""
    cells = keys.assign(label=np.where(has_vote, "a vote", ""))
    with quietly():
        file = labels_in(LabelTable(cells, Path(title), column="label"), source, labels.parser)
    file.require_rows(source)
    return file


KIND = ListedVotes()
