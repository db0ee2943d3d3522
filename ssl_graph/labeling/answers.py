"""Labels that arrive one at a time. Each change is on the disk before its call returns."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.errors import InputError
from ssl_graph.labeling import reverting
from ssl_graph.labeling.class_names import Unconfirmed, spelled
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.opinions import OWNER_NAME, Team
from ssl_graph.labeling.reasons import REVIEW, Question
from ssl_graph.labeling.record import CLASSES
from ssl_graph.labeling.steps import Author, Step, Steps
from ssl_graph.labeling.store import LabelStore
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.journal import Entry

OWNER = Author()


class Answers:
    """Unless a change `is_confirmed`, one that makes a class raises `Unconfirmed`."""

    def __init__(self, store: LabelStore, is_training: np.ndarray) -> None:
        self.store, self._is_training, self.steps = store, is_training, Steps(store.record)
        self.is_team = False  # Then each answer is kept as its person's opinion.

    @property
    def labels(self) -> Labels:
        return self.store.labels

    def takes_opinion(self, row: int, person: str) -> bool:
        """Whether only others have answered it, so that a further answer overrules nobody."""
        opinions, handle = self.labels.opinions.get(row, {}), self.store.handles.get(row)
        team = self.store.team(self.labels.parser, self.labels.classes)
        is_new = self.is_team and bool(opinions) and team.name_of(person) not in opinions
        return is_new and not team.is_settled(handle)

    def name_of(self, person: str) -> str:
        """As their opinions are signed."""
        return self.store.team(self.labels.parser).name_of(person)

    def give(
        self,
        labels: Mapping[int, str],
        question: Question | None = None,
        suggestions: Mapping[int, str] = {},
        author: Author = OWNER,
        is_confirmed: bool = True,
    ) -> None:
        """Without a question, it is a review. `suggestions` are the model's, for doubted labels."""
        store, now, classes = self.store, self.labels, list(self.labels.classes)
        names = {label: self.name_among(label, classes) for label in dict.fromkeys(labels.values())}
        if not is_confirmed and (new := classes[len(now.classes) :]):
            raise Unconfirmed(f"No class is called “{new[0]}”")
        # A random question that was passed over is answered now, wherever that happens.
        is_new = now.is_unanswered & (True if question else ~now.passed_over & (now.names == ""))
        asked = {row: question or Question(REVIEW) for row in labels if is_new[row]}
        entries = store.handles.name(labels)
        entries += store.asking(asked, {r: suggestions[r] for r in labels if r in suggestions})
        team, given = store.team(now.parser, classes), {r: names[n] for r, n in labels.items()}
        decided = {
            r: n for r, n in given.items() if not self._is_opinion(r, author, question, team)
        }
        for row in (row for row in given if row not in decided):
            entries += self._opinion(row, given[row], team.name_of(author.person), question, team)
        for row, label in self._with_earlier(decided).items():
            entries += self._decision(row, label, team)
        self.require_a_way_on(given, classes)
        rows = (
            store.source.title(next(iter(labels))) if len(labels) == 1 else f"{len(labels):,} rows"
        )
        what = f"{rows} as {listing(dict.fromkeys(names.values()), 3)}"
        self.save(author, "Answer" if question else "Review", what, entries, classes)
        now.follow(map(store.handles.get, labels), classes, store.record, store.handles)

    def undo(self, author: Author = OWNER, step: Step | None = None) -> tuple[list[int], int]:
        """Returns the step's rows, and how many stay since they have been changed again."""
        if not (step := step or self.steps.last(author, is_redo=False)):
            raise InputError("There is nothing to undo")
        handles, kept = self.steps.reverse(author, step, self.labels.parser)
        self.store.relabel()
        rows = self.store.handles.rows
        return [rows[handle] for handle in handles if handle in rows], kept

    def revert(self, name: str, author: Author = OWNER, is_confirmed: bool = True) -> None:
        """Take back all of a person's work."""
        reversal = reverting.of_person(self.store.record, name, self.labels.parser)
        if not reversal.changes(self.store.record):
            raise InputError(f"Nothing of the work of {name} is left to take back")
        if not is_confirmed:
            raise Unconfirmed(
                f"Take back the work of {name} on {len(reversal.rows):,} row(s)? Undo restores it."
            )
        self.steps.save(author, "page: Team", f"taking back the work of {name}", reversal.entries)
        self.store.relabel()

    def _with_earlier(self, labels: dict[int, str]) -> dict[int, str]:
        """A partial answer adds to the row's label. A whole one covers the later classes too."""
        now, found = self.labels, {}
        parser, had_class = now.parser.knowing(now.classes), now.has_class
        questions = list(parser.questions(now.classes).values())
        known = now.has(questions, np.array(list(labels), int))
        for (row, label), answers in zip(labels.items(), known, strict=True):
            if had_class[row]:
                unknown = compress(questions, answers == UNLABELED)
                label = parser.completed(label, now.names[row], unknown)
            found[row] = parser.overlaid(now.names[row], label)
        return found

    def _is_opinion(self, row: int, author: Author, question: Question | None, team: Team) -> bool:
        """All that an annotator does is. The owner decides, but answers as one of the team."""
        if author.person or (self.is_team and question):
            return True
        is_own_row = self.labels.opinions.get(row, {}).keys() <= {OWNER_NAME}
        is_decided = self.labels.from_data.own[row] or team.is_settled(self.store.handles.get(row))
        return self.is_team and is_own_row and not is_decided

    def _opinion(
        self, row: int, label: str, who: str, question: Question | None, team: Team
    ) -> list[Entry]:
        now, opinions = self.labels, self.labels.opinions.get(row, {})
        label = now.parser.knowing(now.classes).overlaid(opinions.get(who, ""), label)
        about = now.from_data.own[row], now.from_data.opinions.get(row, {})
        is_review = question is None and self._has_label(row)
        return team.hearing(
            self.store.handles.get(row), {**opinions, who: label}, *about, is_review
        )

    def _decision(self, row: int, label: str, team: Team) -> list[Entry]:
        """Settling a dispute leaves the opinions, or the agreement would look too good."""
        entry: dict = {"label": label, "own": self.labels.from_data.own[row]}
        if self.labels.is_disputed[row] or self._has_label(row):
            entry["checked"] = True
        return team.deciding(self.store.handles.get(row), entry)

    def _has_label(self, row: int) -> bool:
        name = self.labels.names[row]
        return bool(name) and not self.labels.parser.answer(name)

    def save(
        self,
        author: Author,
        screen: str,
        what: str,
        entries: list[Entry],
        classes: list[str],
        renamed: dict[str, str] | None = None,
    ) -> None:
        if classes != self.labels.classes:
            births = self.store.births(classes, self.labels.parser)
            entries = [*births, *entries, Entry(CLASSES, "", classes)]
        self.steps.save(author, f"page: {screen}", what, entries, renamed)

    def require_a_way_on(self, changed: dict[int, str], classes: list[str]) -> None:
        names = self.labels.names.copy()
        names[list(changed)] = list(changed.values())
        left = names[self._is_training]
        parser = self.labels.parser
        if parser.questions(classes):  # A further one can always be added, and asked about.
            return
        if not (left == "").any() and len({*left} & {*classes}) < parser.least_classes:
            raise InputError("That would leave every row answered, and fewer than two classes")

    def name_among(self, label: str, classes: list[str]) -> str:
        """A new one joins `classes`."""
        parser = self.labels.parser
        for each in parser.names_in(label) if parser.key(label) else [label]:
            name = spelled(each, classes, parser)
            classes += [name] * (name not in classes and not parser.answer(name))
        return parser.among(classes, " ".join(label.split())) or label
