"""What a kind of voter offers, and the helpers that the kinds share."""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.record import VOTES
from ssl_graph.labeling.voters import FLAGS, Flag
from ssl_graph.reading.options import Reading
from ssl_graph.reading.table_files import read_table
from ssl_graph.reading.tables.typed import tidy
from ssl_graph.runs.journal import Entry
from ssl_graph.tasks.task import NameVectors, Task


class Voter(NamedTuple):
    """One voter, such as a single rule, with its votes."""

    name: str
    kind: "VoterKind"
    rows: np.ndarray  # The rows that it votes on.
    labels: np.ndarray  # Its class for each of them. "" is no vote.


class VoterFile(NamedTuple):
    """What a file of classes, rules or votes adds to the record."""

    classes: list[str]  # Every class that it names, as typed.
    entries: list[Entry]
    is_by_place: bool = False  # Whether it names rows by their place, which sorting changes.


class Ballot(NamedTuple):
    """What the voters of one kind say about a corpus."""

    voters: Sequence[Voter] = ()
    warnings: Sequence[str] = ()
    names: NameVectors | None = None  # A vector for each class, which teaches as votes do.


class VoterKind:
    """A kind of voter. It reads its file into the record once, and votes in every fit.

    If `read` knows the votes already, it stores them with `votes_entry`, and the kind needs no
    `vote`. Otherwise it stores what it needs in entries of the kind `record.VOTER_DATA`, which
    `vote` finds again in `labels.voters`.
    """

    name: ClassVar[str]  # The record and assessment.json store it.
    called: ClassVar[str]  # What its rows are called, so that nobody takes them for a person's.
    # Whether its file lists all classes. No other file may then add one.
    declares_classes: ClassVar[bool] = False
    # Whether its file names rows of the data, and so may mean other rows once the data changes.
    names_rows: ClassVar[bool] = False
    # False if it teaches through `Ballot.names`. Its votes then serve to measure and to question.
    teaches_by_votes: ClassVar[bool] = True

    def read(self, given: Any, source: Source, labels: Labels) -> VoterFile:
        """Read the flag's file. `given` is its path, or what a program passed in its place."""
        raise NotImplementedError

    def vote(self, corpus: Corpus, labels: Labels, task: Task) -> Ballot:
        """Work out the votes on the corpus, from what `read` has put into the record."""
        return Ballot()

    def votes_entry(self, voter: str, class_by_key: Mapping[str, str]) -> Entry:
        """Store one voter's votes. The keys are those of `row_keys`, which outlast sorting."""
        keys_by_class: dict[str, list[str]] = {}
        for key, label in class_by_key.items():
            keys_by_class.setdefault(label, []).append(key)
        stored = {"name": voter, "kind": self.name, "votes": keys_by_class}
        return Entry(VOTES, f"{self.name} {voter}", stored)


def kinds_by_name() -> dict[str, VoterKind]:
    return {kind.name: kind for kind in map(_kind_of, FLAGS)}


def kinds_with_files() -> dict[str, VoterKind]:
    """The kinds that read a file, by their flags."""
    return {flag.key: _kind_of(flag) for flag in FLAGS if flag.takes_file}


def _kind_of(flag: Flag) -> VoterKind:
    return import_module(flag.module, __package__).KIND


def table_of(
    given: Any, flag: str, expected: list[str], reading: Reading, **stated: str
) -> pd.DataFrame:
    """Read a path or a DataFrame. The `expected` columns help to find a file's header."""
    if isinstance(given, pd.DataFrame):
        return tidy(given.reset_index(drop=True).rename(columns=str))
    if not isinstance(given, os.PathLike):
        raise InputError(f"{flag} takes a path or a DataFrame, not {type(given).__name__}")
    return read_table(Path(given), expected, reading.for_another_file.but(**stated)).cells


def title_of(given: Any, flag: str) -> str:
    """What messages call the input: its path, or else its keyword."""
    return str(given) if isinstance(given, os.PathLike) else flag
