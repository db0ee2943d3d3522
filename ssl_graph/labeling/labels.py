"""Today's labels of a corpus's rows, as they follow from the data and the record."""

from collections import Counter
from collections.abc import Iterable
from copy import copy
from typing import Self

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.labeling.handles import Handles
from ssl_graph.labeling.opinions import Opinions, Statements, Team
from ssl_graph.labeling.reasons import RANDOM, REVIEW
from ssl_graph.labeling.record import (
    ALIAS,
    ASKED_AT,
    BORN,
    CHANGED_AT,
    CLASSES,
    DESCRIPTION,
    DOUBT,
    GROUP,
    LABELED_AT,
    OPINION,
    OWN_AT,
    QUESTION,
    ROUNDS,
    SPLIT,
    STANDING,
    VOTED_AT,
    VOTERS,
    Record,
)
from ssl_graph.reading.labels.classes import class_order
from ssl_graph.reading.labels.merging import SourceLabels
from ssl_graph.reading.naming import SKIP
from ssl_graph.runs.journal import LABEL

EVERY_ROW = slice(None)
_BULK = 20  # labels


def dated_own_labels(from_data: SourceLabels, handles: Handles) -> dict[int, str]:
    """The subject of OWN_AT for each row whose label in the data can age."""
    parser, own = from_data.parser, from_data.own
    rows = [row for row, label in enumerate(own) if label and parser.can_age(label)]
    checks = zip(rows, handles.checks(rows) if rows else [], strict=True)
    return {row: f"{check} {parser.key(own[row])}" for row, check in checks}


class Labels:
    """A view of the record, by row number. It offers a task all that `GivenLabels` describes.

    Each array has a value for each row. Times count the record's changes.
    """

    def __init__(self, from_data: SourceLabels, record: Record, handles: Handles) -> None:
        self.from_data, self.parser = from_data, from_data.parser
        count = len(from_data.own)

        # The labels
        self.names = np.array(from_data.own, object)  # A label, SKIP, NO_CLASS or "".
        self.unsorted = np.full(count, "", object)  # Labels that name a split class, in full.
        self.labeled_at, self.changed_at = np.zeros(count), np.zeros(count)
        self.added_at = np.array(handles.order.added_at)
        self.is_recorded = np.zeros(count, bool)  # Otherwise any label is the data's own.
        self.checked = np.zeros(count, bool)
        self.groups = np.full(count, "", object)  # As label files have stated them.
        self._may_be_partial = np.zeros(count, bool)
        self._own_at = np.zeros(count)
        for row, subject in dated_own_labels(from_data, handles).items():
            self._own_at[row] = record[OWN_AT].get(subject, 0)

        # The questions
        self.reasons = np.full(count, "", object)  # "" for a row that nobody asked about.
        self.doubts = np.full(count, "", object)
        self.asked_at, self.weights = np.zeros(count), np.zeros(count)
        self._has_chance = np.zeros(count, bool)  # Whether the record has its chance in a draw.

        # The annotators, on the rows where any are known
        self.opinions: dict[int, Opinions] = {}
        self.statements: dict[int, Statements] = {}  # Only where there are several opinions.
        self.parties: dict[int, Opinions] = {}  # Only where they are in dispute.
        self.is_disputed = np.zeros(count, bool)

        # What is not about single rows
        self.aliases, self.descriptions = dict(record[ALIAS]), dict(record[DESCRIPTION])
        self.halves: dict[str, list[str]] = dict(record[SPLIT])
        self._splits = {self.parser.key(name): name for name in self.halves}
        self.voters = {kind: dict(record[kind]) for kind in VOTERS}
        self._born = dict(record[BORN])
        self._rounds_at, self._voted_at = [*record[ROUNDS].values()], [*record[VOTED_AT].values()]

        team = Team(record, self.parser, record.saved + 1)
        for row, opinions in from_data.opinions.items():
            self._hear(row, "", opinions, team)
        for handle, row in handles.rows.items():
            self._read(row, handle, record, team)
        self.classes = self._classes(record[CLASSES].get("", []))  # Some may have no label yet.
        self._spell(np.flatnonzero(self.names != ""))
        self._forget_questions_in_bulk()

    def follow(
        self, changed: Iterable[str], classes: list[str], record: Record, handles: Handles
    ) -> None:
        """Catch up with the entries for these handles, at a cost that no other label adds to."""
        self.classes, self._born = classes, dict(record[BORN])
        team = Team(record, self.parser, record.saved + 1, classes)
        rows = {handle: handles.rows[handle] for handle in changed}
        for handle, row in rows.items():
            self._read(row, handle, record, team)
        self._spell(list(rows.values()))

    def copy(self) -> Self:
        """A fit works on one, while answers go on changing these."""
        twin = copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray | dict):
                setattr(twin, name, value.copy())
        return twin

    # The classes

    def has(self, classes: list[str], rows: np.ndarray | slice = EVERY_ROW) -> np.ndarray:
        found = self.parser.matrix(self.names[rows], classes)
        self.forget_later_classes(found, classes, rows)
        return found

    def forget_later_classes(
        self, matrix: np.ndarray, classes: list[str], rows: np.ndarray | slice
    ) -> None:
        """Set the cells to UNLABELED where a class was made after a label that does not name it.

        That holds for the halves of an unsorted label too.
        """
        questions = self.parser.questions(classes)
        if questions:
            self._forget_halves(matrix, classes, self.unsorted[rows])
        if not any(self._born.get(key) for key in questions):
            return
        born = np.array([self._born.get(self.parser.key(name), 0) for name in classes])
        given_at = np.maximum(self.labeled_at, self._own_at)[rows, None]
        is_named = self.parser.matrix(self.names[rows], classes, unnamed=UNLABELED) != UNLABELED
        matrix[(born > 0) & (given_at <= born) & ~is_named] = UNLABELED

    def _forget_halves(self, matrix: np.ndarray, classes: list[str], unsorted: np.ndarray) -> None:
        for place in np.flatnonzero(unsorted != "") if self._splits else ():
            is_half = np.isin(classes, self.halves[str(self.split_in(unsorted[place]))])
            matrix[place, is_half & (matrix[place] == 0)] = UNLABELED

    def counts(self, rows: np.ndarray | slice = EVERY_ROW) -> Counter[str]:
        """How many of these rows have each class."""
        counts = Counter[str]()
        for label, count in Counter(self.class_names[rows].tolist()).items():
            counts.update(dict.fromkeys(self.parser.given_in(label), count))
        return counts

    @property
    def choices(self) -> list[str]:
        """What a person is offered as a label."""
        return self.parser.choices(self.classes, self.names)

    def present(self, name: str) -> str | None:
        """The class that a voter means by a name, which may have been renamed since."""
        for each in (name, self.aliases.get(self.parser.key(name), name)):
            spelled = self.parser.among(self.classes, each)
            if spelled in self.classes:
                return spelled
        return None

    def split_in(self, label: str) -> str | None:
        """The split class that the label gives, as `halves` names it."""
        keys = map(self.parser.key, self.parser.given_in(label)) if self._splits else ()
        return next(filter(None, map(self._splits.get, keys)), None)

    def waiting(self) -> Counter[str]:
        """How many rows of each split class are in neither half yet."""
        labels = self.unsorted[self.is_unsorted] if self._splits else ()
        return Counter(filter(None, map(self.split_in, labels)))

    # The state of each row

    @property
    def is_unsorted(self) -> np.ndarray:
        return self.unsorted != "" if self._splits else np.zeros(len(self.names), bool)

    @property
    def stated(self) -> np.ndarray:
        """`names`, with the unsorted labels."""
        return np.where(self.is_unsorted, self.unsorted, self.names)

    @property
    def class_names(self) -> np.ndarray:
        names = self.names.copy()
        for answer in self.parser.answers:
            names[names == answer] = ""
        return names

    @property
    def has_class(self) -> np.ndarray:
        return self.class_names != ""

    @property
    def taught(self) -> np.ndarray:
        """What a model learns: `class_names`, and NO_CLASS as if it were one more class."""
        return np.where(self.answered(SKIP), "", self.names)

    @property
    def is_taught(self) -> np.ndarray:
        return ~self.needs_prediction

    def answered(self, answer: str) -> np.ndarray:
        return (self.names == answer) & bool(self.parser.answer(answer))

    @property
    def needs_prediction(self) -> np.ndarray:
        return (self.names == "") | self.answered(SKIP)

    @property
    def is_partial(self) -> np.ndarray:
        found = self._may_be_partial.copy()
        if found.any():
            rows = np.flatnonzero(found)
            found[rows] = (self.has(self.classes, rows) == UNLABELED).any(axis=1)
        return found

    @property
    def is_unanswered(self) -> np.ndarray:
        """Where a question is still worth asking."""
        return ((self.names == "") | self.is_partial) & ~self.is_disputed & ~self.is_unsorted

    # How each row came by its label

    @property
    def is_drawn(self) -> np.ndarray:
        return self.reasons == RANDOM

    @property
    def is_unasked(self) -> np.ndarray:
        return self.reasons == ""

    @property
    def is_reviewed(self) -> np.ndarray:
        return self.reasons == REVIEW

    @property
    def passed_over(self) -> np.ndarray:
        rows, found = np.flatnonzero(self.asked_at > 0), np.zeros(len(self.names), bool)
        # A time's whole part tells the draw, and its fraction the place within that.
        times, is_blank = self.asked_at[rows], self.stated[rows] == ""
        draws = np.unique(times.astype(int), return_inverse=True)[1]
        last_answered = np.zeros(len(rows))
        np.maximum.at(last_answered, draws[~is_blank], times[~is_blank])
        is_left = (times < last_answered[draws]) | self.is_disputed[rows]
        found[rows] = is_blank & self._has_chance[rows] & is_left
        return found

    @property
    def came_blind(self) -> np.ndarray:
        possible_from = self._model_possible_from()
        first_model = min((at for at in self._rounds_at if at >= possible_from), default=np.inf)
        return self.labeled_at <= first_model

    @property
    def may_be_confirmed(self) -> np.ndarray:
        # The page shows predictions without waiting for a round.
        in_review = self.is_reviewed & (self.labeled_at > self._model_possible_from())
        return self.is_taught & (in_review | (self.is_unasked & ~self.came_blind))

    def _model_possible_from(self) -> float:
        """The time of the last class that a model needs, or of the first voter."""
        names, needed = self.taught, self.parser.least_classes
        first_uses = sorted(self.labeled_at[names == name].min() for name in set(names) - {""})
        return min([*first_uses[needed - 1 : needed], *self._voted_at], default=np.inf)

    # Reading the record

    def _read(self, row: int, handle: str, record: Record, team: Team) -> None:
        own, entry = self.from_data.own[row], record[LABEL].get(handle, {})
        if entry and not self.parser.key(entry["label"]):  # --unlabeled has named it since.
            entry = {}
        self.names[row], self.is_recorded[row] = entry.get("label", own), bool(entry)
        self.checked[row] = entry.get("checked", False)
        self.groups[row] = record[GROUP].get(handle, "")

        question = record[QUESTION].get(handle, {})
        self.reasons[row] = question.get("reason", "")
        self.weights[row] = question.get("weight", 1)
        self._has_chance[row] = question.get("chance")
        self.asked_at[row] = record[ASKED_AT].get(handle, 0)
        self.doubts[row] = record[DOUBT].get(handle, "")
        self.labeled_at[row] = 0 if own and not question else record[LABELED_AT].get(handle, 0)
        self.changed_at[row] = record[CHANGED_AT].get(handle, 0) if entry else 0

        opinions = {**self.from_data.opinions.get(row, {}), **record[OPINION].get(handle, {})}
        is_own_challenged = not entry and handle in record[STANDING]
        if is_own_challenged and team.open_conflicts(handle, opinions, ""):
            self.names[row] = ""
        self._hear(row, handle, opinions, team)

    def _forget_questions_in_bulk(self) -> None:
        """A file of confirmed predictions may cover open questions too, and answers none."""
        times, counts = np.unique(self.labeled_at[self.may_be_confirmed], return_counts=True)
        for time, count in zip(times[counts > _BULK], counts[counts > _BULK], strict=True):
            is_asked = (self.labeled_at == time) & ~self.is_unasked & ~self.is_reviewed
            if count > is_asked.sum():
                self.reasons[is_asked], self.asked_at[is_asked] = "", 0

    def _hear(self, row: int, handle: str, opinions: Opinions, team: Team) -> None:
        for by_row in (self.opinions, self.statements, self.parties):
            by_row.pop(row, None)
        self.is_disputed[row] = False
        if not opinions:
            return
        self.opinions[row] = opinions
        if len(opinions) > 1:
            self.statements[row] = team.statements(handle, opinions)
        if team.open_conflicts(handle, opinions, self.names[row]):
            self.is_disputed[row], self.parties[row] = True, team.parties(handle, opinions)

    def _classes(self, listed: list[str]) -> list[str]:
        """Each is spelled as on the page, or else as in the data, or else as most often typed."""
        parser, counts = self.parser, Counter[str]()
        for label, count in Counter(self.names.tolist()).items():
            counts.update(dict.fromkeys(parser.names_in(label), count))
        # A question of its own exists even if every answer to it is in dispute.
        for label in sorted({label for each in self.opinions.values() for label in each.values()}):
            counts.update(dict.fromkeys(parser.questions(parser.names_in(label)).values(), 0))
        own = {name for label in set(self.from_data.own) for name in parser.names_in(label)}
        places = {name: place for place, name in enumerate(counts)}

        def claim(name: str) -> tuple:
            return name in counts, name in listed, name in own, counts[name], -places.get(name, 0)

        names = [name for name in listed if parser.names_in(name)]  # Another task may have listed.
        names = [name for name in {*counts, *names} if parser.key(name) and not parser.answer(name)]
        names = [name for name in names if not self.split_in(name)]
        spelled = {parser.key(name): name for name in sorted(names, key=claim)}  # The last wins.
        order = dict.fromkeys([*map(parser.key, listed), *sorted(spelled, key=class_order)])
        return [spelled[key] for key in order if key in spelled]

    def _spell(self, rows: np.ndarray | list[int]) -> None:
        labels = self.names[rows]
        unsorted = {label: label for label in set(labels) if self.split_in(label)}
        spelled = {
            label: self.parser.among(self.classes, self._without_splits(label)) or ""
            for label in set(labels)
        }
        is_partial = {
            label: bool(name and label in unsorted) or self.parser.is_partial(name)
            for label, name in spelled.items()
        }
        self.names[rows] = [spelled[label] for label in labels]
        self.unsorted[rows] = [unsorted.get(label, "") for label in labels]
        self._may_be_partial[rows] = [is_partial[label] for label in labels]

    def _without_splits(self, label: str) -> str:
        while split := self.split_in(label):
            label = self.parser.sorted_into(label, split, "")
        return label
