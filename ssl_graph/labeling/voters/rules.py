"""`--rules`: a rule votes for its class wherever it finds its words or its pattern."""

import json
import logging
import time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex
from regex import Pattern

from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.source import Source
from ssl_graph.inputs.text.encoder import tidy_text
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.record import RULE
from ssl_graph.labeling.voters.voter import Ballot, Voter, VoterFile, VoterKind, table_of, title_of
from ssl_graph.reading.labels.checked import cells_of
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.tables.names import find_column, listing
from ssl_graph.runs.journal import Entry
from ssl_graph.tasks.task import Task

# A rule is stopped after so many seconds, and gets more time for each letter that it searches.
SECONDS = 3.0
_SECONDS_A_LETTER = 2e-6
# Scripts without spaces are left out, since a word can start at any of their letters.
_LETTER = r"[[\p{L}\p{M}]--[\p{Han}\p{scx=Hira}\p{scx=Kana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_NOT_WITHIN_A_WORD = rf"(?!(?<={_LETTER}){_LETTER}|(?<=\d)\d)"
_COLUMNS = ["label", "contains", "regex", "column"]

# Each row's index among a column's distinct texts, and those texts. Each is searched only once.
_Factorized = tuple[np.ndarray, Any]

log = logging.getLogger(__name__)


class TooSlow(InputError):
    """A rule has used up its time."""


class Rule(NamedTuple):
    label: str
    contains: str = ""  # Words to find at a word's start, in upper or lower case.
    regex: str = ""
    column: str = ""  # Where to look. By default the text, or else any column, or else the path.

    @property
    def name(self) -> str:
        test = f"matches {self.regex}" if self.regex else f"contains “{self.contains}”"
        return f"{self.label} if {self.column or 'it'} {test}"

    @property
    def entry(self) -> Entry:
        return Entry(RULE, json.dumps(self), self._asdict())

    def pattern(self, source: Source) -> Pattern:
        """Compile the rule, or refuse one that cannot be applied to this data."""
        if bool(self.contains) == bool(self.regex):
            raise InputError("a rule needs either words that a row contains, or a regex")
        if self.column:
            _require_column(self.column, source)
        if self.contains:
            words = regex.escape(tidy_text(self.contains))
            return regex.compile(_NOT_WITHIN_A_WORD + words, regex.IGNORECASE | regex.V1)
        with refusing(f"the regex {self.regex} is not valid", regex.error, RecursionError):
            return regex.compile(self.regex)

    def rows(self, corpus: Corpus) -> np.ndarray:
        """The rows that it matches. The corpus remembers them, and also a rule that is too slow."""
        key = self._replace(label="")
        if key not in corpus.notes:
            corpus.notes[key] = _matches(self.pattern(corpus.source), _texts(corpus, self.column))
        if corpus.notes[key] is None:
            raise TooSlow(f"the rule “{self.name.strip()}” takes too long, and was stopped")
        return corpus.notes[key]


class Rules(VoterKind):
    name = "rule"
    called = "rule-labelled"

    def read(self, given: Any, source: Source, labels: Labels) -> VoterFile:
        title = title_of(given, "rules")
        rules = _rules_in(table_of(given, "rules", _COLUMNS, source.reading), source, title)
        for number, rule in enumerate(rules, 1):
            if not rule.label:
                raise InputError(f"{title}, rule {number}: it has no label")
            try:
                rule.pattern(source)
            except InputError as error:
                raise InputError(f"{title}, rule {number}: {error}") from None
        return VoterFile([rule.label for rule in rules], [rule.entry for rule in rules])

    def vote(self, corpus: Corpus, labels: Labels, task: Task) -> Ballot:
        voters, warnings = [], []
        for rule in rules_of(labels).values():
            try:
                rows = rule.rows(corpus)
            except TooSlow as error:
                warnings.append(f"{error}, so it does not vote")
                rows = np.zeros(0, int)
            voters.append(Voter(rule.name, self, rows, np.full(len(rows), rule.label, object)))
        return Ballot(voters, warnings)


def rules_of(labels: Labels) -> dict[str, Rule]:
    """The rules by their subjects in the record, each with its class's present name."""
    rules = {}
    for subject, stored in labels.voters[RULE].items():
        rules[subject] = Rule(**stored)._replace(label=labels.present(stored["label"]) or "")
    return rules


def _rules_in(table: pd.DataFrame, source: Source, title: str) -> list[Rule]:
    label_names = ["label", "class"]
    if source.target:
        label_names.append(source.target)
    label = find_column(table, label_names)
    if label is None or not find_column(table, ["contains", "regex"]):
        raise InputError(
            f"{title} needs the columns label, and contains or regex, but has {listing(table, 20)}"
        )
    used = {label, *(find_column(table, [name]) for name in _COLUMNS)}
    if unused := [name for name in table if name not in used]:
        log.warning(
            f"Warning: the column(s) {listing(unused)} of {title} have no effect. A rule has only "
            "label, contains, regex and column"
        )
    columns = [cells_of(table, name) for name in (label, "contains", "regex", "column")]
    return [Rule(*cells) for cells in zip(*columns, strict=True)]


def _require_column(name: str, source: Source) -> None:
    cells = source.cells([])
    if find_column(cells, [name]):
        return
    problem = f"{source.path} has no column {name!r}"
    if len(cells.columns):
        problem += f", only {listing(cells, 20)}"
    raise InputError(problem)


def _matches(pattern: Pattern, columns: list[_Factorized]) -> np.ndarray | None:
    """The rows in which any column matches, or None if the search takes too long."""
    letters = sum(len(text) for _, texts in columns for text in texts)
    deadline = time.process_time() + SECONDS + _SECONDS_A_LETTER * letters

    def is_match(text: str) -> bool:
        seconds_left = max(0, deadline - time.process_time())
        return pattern.search(text, timeout=seconds_left) is not None

    try:
        by_column = [np.array(list(map(is_match, texts)), bool)[codes] for codes, texts in columns]
    except TimeoutError:
        return None
    return np.flatnonzero(np.any(by_column, axis=0))


def _texts(corpus: Corpus, column: str) -> list[_Factorized]:
    """The columns that a rule searches, which the corpus remembers."""
    key = f"texts in {column}"
    if key not in corpus.notes:
        columns = _searched_columns(corpus, column)
        if not columns:
            path = corpus.source.path
            raise InputError(f"rules need text, columns or file names, and {path} has none")
        corpus.notes[key] = [pd.factorize(np.array(texts, object)) for texts in columns]
    return corpus.notes[key]


def _searched_columns(corpus: Corpus, column: str) -> list[Any]:
    source, encoder = corpus.source, corpus.encoder
    every_row = range(len(source.ids))
    if column:
        return [cells_of(source.cells(every_row), column)]
    if encoder.takes_text or encoder.text_columns:
        return [source.as_texts(encoder.text_columns)[0]]
    if source.paths:
        # A class's folder is the answer itself, so it is cut out of the path.
        pairs = zip(source.paths, source.labels, strict=True)
        return [[f"/{path}".replace(f"/{label}/", "/", 1)[1:] for path, label in pairs]]
    cells = source.cells(every_row if source.has_columns else [])
    return [label_text(cells[name]) for name in encoder.column_names if name in cells]


KIND = Rules()
