"""Several people's answers about one row, and the label that follows from them.

An *opinion* is one person's label for a row. The row has that label while all agree. Where they
differ, the row is *disputed*, and the task's parser says what still counts.

A *decision* sets the label outright, whatever the opinions say. If opinions come after a decision,
or after the data's own label, that label is set aside as the row's *standing* label. It counts as
one more party to any dispute, and returns when the opinions that challenged it are taken back. The
record holds it in a STANDING entry:

- `label`, and `at`: the change that gave it.
- `entry`: the LABEL entry to put back, which is None for the data's own label.
- `own`: the data's own label at that time.
- `overruled`: the opinions from before it, which do not count unless their person changes them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ssl_graph.labeling.record import (
    BORN,
    LABELED_AT,
    OPINION,
    OPINION_AT,
    PEOPLE,
    SPLIT,
    STANDING,
    Record,
    State,
    labels_and_opinions,
    listed_classes,
)
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import spelling_key
from ssl_graph.runs.journal import LABEL, Entry

OWNER_NAME = "(owner)"  # Whoever started the server. No annotator can have this name.
EARLIER = "(earlier label)"  # The standing label's name as a party.
Opinions = Mapping[str, str]  # Each person's label, by name.
Statements = Mapping[str, Mapping[str, Any]]  # By person: their answer to each question.


def person_called(name: str, known: Collection[str]) -> str:
    """Ann and ann are one person, who keeps the spelling that came first."""
    if name in known:
        return name
    return next((each for each in known if spelling_key(each) == spelling_key(name)), name)


def conflicts(statements: Statements) -> set[str]:
    """The questions that these people answer differently."""
    return {question for question, answers in _by_question(statements).items() if len(answers) > 1}


def _by_question(statements: Statements) -> dict[str, set[Any]]:
    answers = defaultdict(set)
    for said in statements.values():
        for question, answer in said.items():
            answers[question].add(answer)
    return answers


@dataclass
class Team:
    """Reads the record's opinions, and makes the entries that change them. It adds none itself."""

    state: Record | State
    parser: LabelParser
    now: int  # The number of the next change that will be saved.
    classes: Collection[str] | None = None  # Those that exist. By default, the record's.

    def name_of(self, person: str) -> str:
        """The name under which a person's opinions stand. The person "" is the owner."""
        return person_called(person, self.state[PEOPLE]) if person else OWNER_NAME

    def parties(self, handle: str, opinions: Opinions) -> dict[str, str]:
        """The labels that count for the row: any standing one, and the opinions not overruled."""
        return _parties(opinions, self.state[STANDING].get(handle))

    def statements(self, handle: str, parties: Opinions, standing: Any = None) -> Statements:
        """Each party's answers. A label says nothing of a question that was made after it."""
        standing = standing or self.state[STANDING].get(handle)
        questions = self._questions | self._questions_in(parties.values())
        found = {}
        for who, label in parties.items():
            if who == EARLIER:
                time = standing["at"]
            else:
                time = self.state[OPINION_AT].get(f"{handle} {who}")
            open_then = [key for key in questions if not self._came_after(key, time or self.now)]
            found[who] = self.parser.statements(label, open_then)
        return found

    def agreed(self, handle: str, parties: Opinions, standing: dict | None = None) -> str | None:
        """The label that follows from these parties' labels, if any does."""
        statements = self.statements(handle, parties, standing)
        labels = [parties[who] for who, said in statements.items() if said]
        if not labels:  # All have skipped the row.
            labels = list(parties.values())
        if len({self.parser.key(label) for label in labels}) <= 1:
            return labels[0] if labels else None
        if compromise := self.parser.compromise(labels, lambda: self._all_labels):
            return compromise
        questions = self._questions | self._questions_in(labels)
        answers = _by_question(statements)
        unanimous = {key: min(each) for key, each in answers.items() if len(each) == 1}
        late = [key for key in questions if self._came_after(key, 1)]
        return self.parser.consensus(unanimous, questions, late)

    def open_conflicts(self, handle: str, opinions: Opinions, label: str) -> set[str]:
        """The conflicts that the row's `label` leaves undecided. Any makes the row disputed."""
        parties = self.parties(handle, opinions)
        if len(parties) < 2 or self.parser.answer(label):
            return set()
        found = conflicts(self.statements(handle, parties))
        return found.difference(self.parser.statements(label, found))

    def is_disputed(self, handle: str) -> bool:
        """This goes by the record alone, and so serves a row that has left the data too."""
        label = self.state[LABEL].get(handle, {}).get("label", "")
        return bool(self.open_conflicts(handle, self.state[OPINION].get(handle, {}), label))

    def is_settled(self, handle: str) -> bool:
        """Whether the row's label was decided, and does not just follow from the opinions."""
        entry, opinions = self.state[LABEL].get(handle), self.state[OPINION].get(handle, {})
        if handle in self.state[STANDING]:
            return True
        if entry and "decided" in entry:
            return entry["decided"]
        agreed = self.agreed(handle, opinions) or ""
        if entry is None:  # If they agree on a label, a decision has removed it.
            return bool(agreed) and not conflicts(self.statements(handle, opinions))
        if entry.get("checked"):
            return True
        return self.parser.key(entry["label"]) != self.parser.key(agreed)

    def with_half(self, earlier: str, label: str) -> str:
        """The row's label, if `label` only says which half its split class is. Otherwise ""."""
        parser, key = self.parser, self.parser.key
        for split, halves in self.state[SPLIT].items():
            named, both = set(map(key, parser.names_in(label))), set(map(key, halves))
            is_sorting = named == both or (named < both and parser.given_in(label))
            if is_sorting and key(split) in map(key, parser.given_in(earlier)):
                return parser.sorted_into(earlier, split, label)
        return ""

    def hearing(
        self,
        handle: str,
        opinions: Opinions,
        own: str,
        in_data: Opinions | None = None,
        is_review: bool = False,
    ) -> list[Entry]:
        """The entries that give the row exactly these opinions, and the label that follows.

        `own` is the data's label of the row, and `in_data` the opinions that the data has on it.
        """
        standing = self.state[STANDING].get(handle)
        if not standing:
            standing = self._new_standing(handle, own, in_data or {})
        if standing:  # Whoever has withdrawn their opinion is no longer overruled.
            overruled = standing["overruled"].items()
            remaining = {who: label for who, label in overruled if who in opinions}
            standing = standing | {"overruled": remaining}

        parties = _parties(opinions, standing)
        if standing and parties.keys() <= {EARLIER}:  # Nobody challenges it, so it returns.
            entry, standing = standing["entry"], None
        else:
            entry = self._label_entry(handle, parties, standing, own, is_review)
        return [
            Entry(OPINION, handle, dict(opinions) or None),
            Entry(STANDING, handle, standing),
            Entry(LABEL, handle, entry),
        ]

    def deciding(self, handle: str, entry: dict | None) -> list[Entry]:
        """The entries that give the row this LABEL entry, or none, whatever the opinions say."""
        if entry and handle in self.state[OPINION]:
            entry = entry | {"decided": True}
        return [Entry(STANDING, handle, None), Entry(LABEL, handle, entry)]

    def _label_entry(
        self, handle: str, parties: Opinions, standing: dict | None, own: str, is_review: bool
    ) -> dict | None:
        label = self.agreed(handle, parties, standing)
        if not label:
            return None
        entry = {"label": label, "own": own, "decided": False}
        if is_review and not conflicts(self.statements(handle, parties, standing)):
            return entry | {"checked": True}
        if standing and self.parser.key(label) == self.parser.key(standing["label"]):
            return standing["entry"]
        return entry

    def _new_standing(self, handle: str, own: str, in_data: Opinions) -> dict | None:
        """The row's present label as a standing one. None if it only follows from opinions."""
        entry = self.state[LABEL].get(handle)
        has_own_label = bool(own) and entry is None
        if not has_own_label and not self.is_settled(handle):
            return None
        return {
            "label": entry["label"] if entry else own,
            "entry": entry,
            "own": own,
            "at": self.state[LABELED_AT].get(handle, 1) if entry else 1,
            "overruled": {**in_data, **self.state[OPINION].get(handle, {})},
        }

    def _came_after(self, question: str, time: float) -> bool:
        """Whether the question was made after a label of that time. An unrecorded one is new."""
        born = self.state[BORN]
        return bool(born) and time <= born.get(question, self.now - 1)

    @cached_property
    def _all_labels(self) -> set[str]:
        return labels_and_opinions(self.state)

    @cached_property
    def _questions(self) -> dict[str, str]:
        """The classes that are a question of their own, by their keys."""
        if self.classes is not None:
            return self._questions_in(self.classes)
        keys = self.parser.questions(self.state[BORN]).values()
        if not keys:
            return {}
        labels = [*sorted(labels_and_opinions(self.state)), *listed_classes(self.state)]
        names = self._questions_in(labels)
        return {key: names.get(key, key) for key in keys}

    def _questions_in(self, labels: Iterable[str]) -> dict[str, str]:
        names = (name for label in labels for name in self.parser.names_in(label))
        return self.parser.questions(names)


def _parties(opinions: Opinions, standing: dict | None) -> dict[str, str]:
    if standing is None:
        return dict(opinions)
    parties = {EARLIER: standing["label"]} if standing["label"] else {}
    for who, label in opinions.items():
        if standing["overruled"].get(who) != label:
            parties[who] = label
    return parties
