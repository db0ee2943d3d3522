"""Today's labels of a corpus's rows, as they follow from the data and the record."""

from collections import Counter
from collections.abc import Iterable
from copy import copy
from typing import Self

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.labeling.handles import Handles
from ssl_graph.labeling.opinions import Opinions, Statements, Team
from ssl_graph.labeling.record import (
    ALIAS,
    ASKED_AT,
    BORN,
    CLASSES,
    DESCRIPTION,
    DOUBT,
    GROUP,
    LABELED_AT,
    OPINION,
    OWN_AT,
    QUESTION,
    ROUNDS,
    STANDING,
    VOTED_AT,
    VOTERS,
    Record,
)
from ssl_graph.reading.labels.classes import class_order
from ssl_graph.reading.labels.merging import Meaning
from ssl_graph.reading.naming import SKIP
from ssl_graph.reading.tags.sets import TagNaming, TagSet
from ssl_graph.runs.journal import LABEL


def own_tags(meaning: Meaning, handles: Handles) -> dict[int, str]:
    """The subject of OWN_AT for each row that has tags in the data."""
    rows = [row for row, own in enumerate(meaning.own) if own] if meaning.naming.has_tags else []
    checks = zip(rows, handles.checks(rows) if rows else [], strict=True)
    return {row: f"{check} {meaning.naming.key(meaning.own[row])}" for row, check in checks}


class Labels:
    """Each array has a line for each row."""

    def __init__(self, meaning: Meaning, record: Record, handles: Handles) -> None:
        self.meaning, self.naming, self.aliases = meaning, meaning.naming, dict(record[ALIAS])
        self.names = np.array(meaning.own, object)  # A class, SKIP, NO_CLASS or "".
        self.reasons = np.full(len(self.names), "", object)  # "" for a row that nobody asked about.
        self.doubts = self.reasons.copy()  # What the model has suggested in place of the label.
        self.checked = np.zeros(len(self.names), bool)  # Whether a person has looked at it again.
        self.is_recorded = self.checked.copy()  # Or else the data's own, if any.
        self.groups, self.descriptions = self.reasons.copy(), dict(record[DESCRIPTION])
        self.opinions: dict[int, Opinions] = {}  # By row, where annotators are known.
        self.statements: dict[int, Statements] = {}  # What those say, where there are several.
        self.parties: dict[int, Opinions] = {}  # To each dispute.
        self.is_disputed = self.checked.copy()  # Then its class, or a tag, is unknown.
        self._is_open = self.checked.copy()  # Whether its label leaves the other tags unknown.
        team = Team(record, self.naming, record.saved + 1)
        for row, opinions in meaning.opinions.items():
            self._hear(row, "", opinions, team)
        # As the record has them. A weight is that of a random question.
        self.labeled_at, self.asked_at, self.weights = np.zeros((3, len(self.names)))
        self._has_chance = self.checked.copy()  # Earlier releases kept none.
        self._born, self._own_at = dict(record[BORN]), np.zeros(len(self.names))
        for row, subject in own_tags(meaning, handles).items():
            self._own_at[row] = record[OWN_AT].get(subject, 0)
        self._rounds = list(record[ROUNDS].values())
        self.voters = {kind: dict(record[kind]) for kind in VOTERS}
        self._voted_at = list(record[VOTED_AT].values())
        self._read(handles.rows, record, handles, team)
        self.classes = self._classes(record[CLASSES].get("", []))  # Some may have no label yet.
        self._spell(np.flatnonzero(self.names != ""))

    def follow(
        self, changed: Iterable[str], classes: list[str], record: Record, handles: Handles
    ) -> None:
        """Catch up with the entries for these handles, at a cost that no other label adds to."""
        self.classes, self._born = classes, dict(record[BORN])
        team = Team(record, self.naming, record.saved + 1, classes)
        self._spell(self._read(changed, record, handles, team))

    def has(self, classes: list[str], rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(rows, classes): 1, 0 or UNLABELED. A label leaves a tag that came later unknown."""
        found = self.naming.matrix(self.names[rows], classes)
        born = np.array([self._born.get(self.naming.key(name), 0) for name in classes])
        if isinstance(self.naming, TagNaming) and born.any():
            is_late = (np.maximum(self.labeled_at, self._own_at)[rows, None] <= born) & (born > 0)
            is_named = self.naming.matrix(self.names[rows], classes, UNLABELED) != UNLABELED
            found[is_late & ~is_named] = UNLABELED
        return found

    @property
    def is_partial(self) -> np.ndarray:
        """Where a row is answered for some tags only."""
        found = self._is_open.copy()
        if len(rows := np.flatnonzero(found)):
            found[rows] = (self.has(self.classes, rows) == UNLABELED).any(axis=1)
        return found

    def counts(self, rows: np.ndarray | slice = slice(None)) -> Counter[str]:
        """How many of these rows have each class."""
        counts = Counter[str]()
        for label, count in Counter(self.class_names[rows].tolist()).items():
            names = TagSet.of(label).given if self.naming.has_tags else [label]
            counts.update(dict.fromkeys(filter(None, names), count))
        return counts

    def copy(self) -> Self:
        twin = copy(self)
        vars(twin).update(
            {k: v.copy() for k, v in vars(self).items() if isinstance(v, np.ndarray | dict)}
        )
        return twin

    def present(self, name: str) -> str | None:
        """The class that a voter means by a name, which may have been renamed since."""
        now = (self.naming.among(self.classes, each) for each in (name, self._renamed(name)))
        return next((each for each in now if each in self.classes), None)

    def _renamed(self, name: str) -> str:
        return self.aliases.get(self.naming.key(name), name)

    def answered(self, answer: str) -> np.ndarray:
        """Where the label is SKIP or NO_CLASS, and that is not a class's name."""
        return (self.names == answer) & bool(self.naming.answer(answer))

    @property
    def passed_over(self) -> np.ndarray:
        """Random questions that are disputed, or were left blank above one that was answered."""
        rows, found = np.flatnonzero(self.asked_at > 0), np.zeros(len(self.names), bool)
        times, is_blank = self.asked_at[rows], self.names[rows] == ""
        draws = np.unique(times.astype(int), return_inverse=True)[1]
        np.maximum.at(last := np.zeros(len(rows)), draws[~is_blank], times[~is_blank])
        is_left = (times < last[draws]) | self.is_disputed[rows]
        found[rows] = is_blank & self._has_chance[rows] & is_left
        return found

    @property
    def is_unanswered(self) -> np.ndarray:
        """Where a question is still worth asking."""
        return ((self.names == "") | self.is_partial) & ~self.is_disputed

    @property
    def came_blind(self) -> np.ndarray:
        """Where the label was given before any round had predictions to show."""
        names = self.class_names
        starts = sorted(self.labeled_at[names == name].min() for name in set(names) - {""})
        starts = starts[:1] if self.naming.has_tags else starts[1:2]
        starts += self._voted_at
        first = min((at for at in self._rounds for start in starts if at >= start), default=np.inf)
        return self.labeled_at <= first

    @property
    def needs_prediction(self) -> np.ndarray:
        return (self.names == "") | self.answered(SKIP)

    @property
    def has_class(self) -> np.ndarray:
        return self.class_names != ""

    @property
    def class_names(self) -> np.ndarray:
        """Without the answers that name no class."""
        names = self.names.copy()
        for answer in self.naming.answers:
            names[names == answer] = ""
        return names

    def _read(
        self, changed: Iterable[str], record: Record, handles: Handles, team: Team
    ) -> list[int]:
        rows = []
        for handle in changed:
            rows.append(row := handles.rows[handle])
            entry = record[LABEL].get(handle, {})
            entry = entry if entry and self.naming.key(entry["label"]) else {}
            self.names[row] = entry.get("label", self.meaning.own[row])
            self.checked[row], self.is_recorded[row] = entry.get("checked", False), bool(entry)
            question, is_own = record[QUESTION].get(handle, {}), bool(self.meaning.own[row])
            self.reasons[row], self.groups[row] = (
                question.get("reason", ""),
                record[GROUP].get(handle, ""),
            )
            self.weights[row], self._has_chance[row] = (
                question.get("weight", 1),
                question.get("chance"),
            )
            self.labeled_at[row] = (
                0 if is_own and not question else record[LABELED_AT].get(handle, 0)
            )
            self.asked_at[row] = record[ASKED_AT].get(handle, 0)
            self.doubts[row] = record[DOUBT].get(handle, "")
            opinions = {**self.meaning.opinions.get(row, {}), **record[OPINION].get(handle, {})}
            # An annotator may dispute the data's own label too.
            if (
                not entry
                and handle in record[STANDING]
                and team.open_conflicts(handle, opinions, "")
            ):
                self.names[row] = ""
            self._hear(row, handle, opinions, team)
        return rows

    def _hear(self, row: int, handle: str, opinions: Opinions, team: Team) -> None:
        for by_row in (self.opinions, self.statements, self.parties):
            by_row.pop(row, None)
        self.is_disputed[row] = bool(
            opinions and team.open_conflicts(handle, opinions, self.names[row])
        )
        if opinions:
            self.opinions[row] = opinions
        if len(opinions) > 1:
            self.statements[row] = team.statements(handle, opinions)
        if self.is_disputed[row]:
            self.parties[row] = team.parties(handle, opinions)

    def _classes(self, listed: list[str]) -> list[str]:
        """Each is spelled as on the page, or else as in the data, or else as most often typed."""
        counts, names_in = Counter[str](), self.naming.names_in
        for label, count in Counter(self.names.tolist()).items():
            counts.update(dict.fromkeys(names_in(label), count))
        if self.naming.has_tags:  # A tag that is in dispute everywhere exists all the same.
            opinions = {label for each in self.opinions.values() for label in each.values()}
            counts.update({name: 0 for label in sorted(opinions) for name in names_in(label)})
        own = {name for label in set(self.meaning.own) for name in names_in(label)}
        names = [n for n in {*counts, *listed} if self.naming.key(n) and not self.naming.answer(n)]
        first = {name: -i for i, name in enumerate(counts)}
        names.sort(key=lambda n: (n in counts, n in listed, n in own, counts[n], first.get(n, 0)))
        spelled = {self.naming.key(name): name for name in names}
        order = dict.fromkeys([*map(self.naming.key, listed), *sorted(spelled, key=class_order)])
        return [spelled[key] for key in order if key in spelled]

    def _spell(self, rows: np.ndarray | list[int]) -> None:
        spellings = {
            label: self.naming.among(self.classes, label) or "" for label in set(self.names[rows])
        }
        self.names[rows] = [spellings[label] for label in self.names[rows]]
        if self.naming.has_tags:
            self._is_open[rows] = [bool(n) and TagSet.of(n).is_open for n in self.names[rows]]
