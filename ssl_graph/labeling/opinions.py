"""Several people's answers about one row, and the label that follows from them.

A row has a label while all agree. Where they differ, the task's parser says what still counts. A
label that was there before, from the data or from the owner, is a party too, and returns when the
opinions that challenged it are taken back.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ssl_graph.labeling.record import (
    BORN,
    CLASSES,
    LABELED_AT,
    OPINION,
    OPINION_AT,
    PEOPLE,
    STANDING,
    Record,
    State,
)
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import spelling_key
from ssl_graph.runs.journal import LABEL, Entry

OWNER_NAME = "(owner)"  # Whoever started the server. No annotator can have this name.
EARLIER = "(earlier label)"
Opinions = Mapping[str, str]  # Each person's label, by name.
Statements = Mapping[str, Mapping[str, Any]]  # By person, as `LabelParser.statements` has them.


def person_called(name: str, known: Collection[str]) -> str:
    """Ann and ann are one person, who keeps the spelling that came first."""
    if name in known:
        return name
    return next((each for each in known if spelling_key(each) == spelling_key(name)), name)


def conflicts(statements: Statements) -> set[str]:
    """The questions that these people answer differently."""
    return {question for question, each in _by_question(statements).items() if len(each) > 1}


def _by_question(statements: Statements) -> dict[str, set[Any]]:
    answers = defaultdict(set)
    for said in statements.values():
        for question, answer in said.items():
            answers[question].add(answer)
    return answers


@dataclass
class Team:
    """Reads the record's opinions, and makes the entries that change them."""

    state: Record | State
    parser: LabelParser
    now: int  # The number of the next change that will be saved.
    classes: Collection[str] | None = None  # Those that exist. By default, the record's.

    def name_of(self, person: str) -> str:
        return person_called(person, self.state[PEOPLE]) if person else OWNER_NAME

    def parties(self, handle: str, opinions: Opinions) -> dict[str, str]:
        """Those whose labels decide the row's."""
        return _parties(opinions, self.state[STANDING].get(handle))

    def statements(self, handle: str, parties: Opinions, standing: Any = None) -> Statements:
        """What each says. A label says nothing of a question that was made after it."""
        standing = standing or self.state[STANDING].get(handle)
        found, known = {}, self._questions | self._questions_in(parties.values())
        for who, label in parties.items():
            at = standing["at"] if who == EARLIER else self.state[OPINION_AT].get(f"{handle} {who}")
            questions = [key for key in known if not self._is_later(key, at or self.now)]
            found[who] = self.parser.statements(label, questions)
        return found

    def open_conflicts(self, handle: str, opinions: Opinions, label: str) -> set[str]:
        """Those that the row's `label` leaves undecided. Any makes the row disputed."""
        parties = self.parties(handle, opinions)
        if len(parties) < 2 or self.parser.answer(label):
            return set()
        found = conflicts(self.statements(handle, parties))
        return found.difference(self.parser.statements(label, found))

    def is_disputed(self, handle: str) -> bool:
        """By the record alone, so also for a row that has gone."""
        label = self.state[LABEL].get(handle, {}).get("label", "")
        return bool(self.open_conflicts(handle, self.state[OPINION].get(handle, {}), label))

    def is_settled(self, handle: str) -> bool:
        """Whether the row's label was decided, and does not just follow from the opinions."""
        entry, opinions = self.state[LABEL].get(handle), self.state[OPINION].get(handle, {})
        if handle in self.state[STANDING]:
            return True
        if entry and "decided" in entry:
            return entry["decided"]
        follows = self.agreed(handle, opinions) or ""
        if entry is None:  # Then a label that they agree on has been removed.
            return bool(follows) and not conflicts(self.statements(handle, opinions))
        return entry.get("checked", False) or self.parser.key(entry["label"]) != self.parser.key(
            follows
        )

    def hearing(
        self,
        handle: str,
        opinions: Opinions,
        own: str,
        of_data: Opinions | None = None,
        is_review: bool = False,
    ) -> list[Entry]:
        """The entries that give the row these opinions. `own` and `of_data` are the data's."""
        standing = self.state[STANDING].get(handle) or self._standing(handle, own, of_data or {})
        if standing:  # Whoever has withdrawn is heard anew.
            overruled = {
                who: each for who, each in standing["overruled"].items() if who in opinions
            }
            standing = standing | {"overruled": overruled}
        parties = _parties(opinions, standing)
        if standing and parties.keys() <= {EARLIER}:
            entry, standing = standing["entry"], None
        elif not (label := self.agreed(handle, parties, standing)):
            entry = None
        elif is_review and not conflicts(self.statements(handle, parties, standing)):
            entry = {"label": label, "own": own, "decided": False, "checked": True}
        elif standing and self.parser.key(label) == self.parser.key(standing["label"]):
            entry = standing["entry"]
        else:
            entry = {"label": label, "own": own, "decided": False}
        return [
            Entry(OPINION, handle, dict(opinions) or None),
            Entry(STANDING, handle, standing),
            Entry(LABEL, handle, entry),
        ]

    def deciding(self, handle: str, entry: dict | None) -> list[Entry]:
        """The entries that give the row a label, or none, whatever the opinions say."""
        if entry and handle in self.state[OPINION]:
            entry = entry | {"decided": True}
        return [Entry(STANDING, handle, None), Entry(LABEL, handle, entry)]

    def _standing(self, handle: str, own: str, of_data: Opinions) -> dict | None:
        """The row's present label, unless opinions made it, with the opinions that it overrules."""
        entry = self.state[LABEL].get(handle)
        if not (self.is_settled(handle) or (own and entry is None)):
            return None
        return {
            "label": entry["label"] if entry else own,
            "entry": entry,
            "own": own,
            "at": self.state[LABELED_AT].get(handle, 1) if entry else 1,
            "overruled": {**of_data, **self.state[OPINION].get(handle, {})},
        }

    def agreed(self, handle: str, parties: Opinions, standing: dict | None = None) -> str | None:
        """The label that follows from these, if any does."""
        statements = self.statements(handle, parties, standing)
        labels = [parties[who] for who, said in statements.items() if said] or [*parties.values()]
        if len(set(map(self.parser.key, labels))) <= 1:
            return next(iter(labels), None)
        questions, answers = self._questions | self._questions_in(labels), _by_question(statements)
        agreed = {key: min(each) for key, each in answers.items() if len(each) == 1}
        late = [key for key in questions if self._is_later(key, 1)]
        return self.parser.consensus(agreed, questions, late)

    def _is_later(self, question: str, at: float) -> bool:
        """Whether it came after a label of that time. One that is not recorded yet comes now."""
        born = self.state[BORN]
        return bool(born) and at <= born.get(question, self.now - 1)

    @cached_property
    def _questions(self) -> dict[str, str]:
        """The classes that are a question of their own, by their keys."""
        if self.classes is not None:
            return self._questions_in(self.classes)
        keys = self.parser.questions(self.state[BORN]).values()
        if not keys:
            return {}
        labels = {entry["label"] for entry in self.state[LABEL].values()}
        labels |= {label for each in self.state[OPINION].values() for label in each.values()}
        names = self._questions_in([*sorted(labels), *self.state[CLASSES].get("", [])])
        return {key: names.get(key, key) for key in keys}

    def _questions_in(self, labels: Iterable[str]) -> dict[str, str]:
        return self.parser.questions(n for label in labels for n in self.parser.names_in(label))


def _parties(opinions: Opinions, standing: dict | None) -> dict[str, str]:
    if standing is None:
        return dict(opinions)
    heard = {who: each for who, each in opinions.items() if standing["overruled"].get(who) != each}
    return ({EARLIER: standing["label"]} if standing["label"] else {}) | heard
