"""Labels that arrive one at a time. Each change is on the disk before its call returns."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.errors import InputError
from ssl_graph.labeling.class_names import Unconfirmed, spelled
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.opinions import OWNER_NAME, Team
from ssl_graph.labeling.reasons import REVIEW, Question
from ssl_graph.labeling.record import CLASSES
from ssl_graph.labeling.revert import reversal_of_person
from ssl_graph.labeling.steps import Author, Screen, Step, Steps
from ssl_graph.labeling.store import LabelStore
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.journal import Entry

OWNER = Author()


class Answers:
    """Unless a change `is_confirmed`, one that makes a class raises `Unconfirmed`."""

    def __init__(self, store: LabelStore, is_training: np.ndarray) -> None:
        self.store, self._is_training = store, is_training
        self.steps = Steps(store.record)
        self.is_team = False  # Then each answer is kept as its person's opinion.

    @property
    def labels(self) -> Labels:
        return self.store.labels

    def takes_opinion(self, row: int, person: str) -> bool:
        """Whether only others have answered the row, so that a further answer overrules nobody."""
        opinions = self.labels.opinions.get(row, {})
        team = self.store.team(self.labels.parser, self.labels.classes)
        if not self.is_team or not opinions or team.name_of(person) in opinions:
            return False
        return not team.is_settled(self.store.handles.get(row))

    def name_of(self, person: str) -> str:
        """The name under which the person's opinions stand."""
        return self.store.team(self.labels.parser).name_of(person)

    def give(
        self,
        labels: Mapping[int, str],
        question: Question | None = None,
        suggestions: Mapping[int, str] = {},
        author: Author = OWNER,
        is_confirmed: bool = True,
    ) -> None:
        """Save labels for rows: as the answer to a `question`, or without one as a review.

        `suggestions` are the model's classes for the labels that it doubts.
        """
        store, parser = self.store, self.labels.parser
        classes = list(self.labels.classes)
        names = {typed: self.name_among(typed, classes) for typed in dict.fromkeys(labels.values())}
        new_classes = classes[len(self.labels.classes) :]
        if new_classes and not is_confirmed:
            raise Unconfirmed(f"No {parser.noun} is called “{new_classes[0]}”")
        labels = {row: names[typed] for row, typed in labels.items()}

        entries = store.handles.name(labels)
        doubted = {row: suggestions[row] for row in labels if row in suggestions}
        entries += store.asking(self._newly_asked(list(labels), question), doubted)
        team, decided = store.team(parser, classes), {}
        for row, label in labels.items():
            if self._is_opinion(row, author, question, team):
                entries += self._opinion(row, label, team.name_of(author.person), question, team)
            else:
                decided[row] = label
        for row, label in self._merged_with_earlier(decided, team).items():
            entries += self._decision(row, label, team)
        self.require_a_way_on(labels, classes)

        rows = f"{len(labels):,} rows"
        if len(labels) == 1:
            rows = store.source.title(next(iter(labels)))
        what = f"{rows} as {listing(dict.fromkeys(map(parser.in_words, names.values())), 3)}"
        self.save(author, Screen.ANSWER if question else Screen.REVIEW, what, entries, classes)
        self.labels.follow(map(store.handles.get, labels), classes, store.record, store.handles)

    def undo(self, author: Author = OWNER, step: Step | None = None) -> tuple[list[int], int]:
        """Take back a step, by default the author's last.

        Returns its rows, and how many of those stay since they have been changed again.
        """
        step = step or self.steps.last(author, is_redo=False)
        if step is None:
            raise InputError("There is nothing to undo")
        reversal = self.steps.reverse(author, step, self.labels.parser)
        self.store.relabel()
        rows = self.store.handles.rows
        return [rows[handle] for handle in reversal.handles if handle in rows], reversal.kept

    def revert(self, name: str, author: Author = OWNER, is_confirmed: bool = True) -> None:
        """Take back all of a person's work."""
        reversal = reversal_of_person(self.store.record, name, self.labels.parser)
        if not reversal.has_effect(self.store.record):
            raise InputError(f"Nothing of the work of {name} is left to take back")
        if not is_confirmed:
            count = len(reversal.handles)
            raise Unconfirmed(
                f"Take back the work of {name} on {count:,} row(s)? Undo restores it."
            )
        self.steps.save(author, Screen.TEAM, f"taking back the work of {name}", reversal.entries)
        self.store.relabel()

    def save(
        self,
        author: Author,
        screen: Screen,
        what: str,
        entries: list[Entry],
        classes: list[str],
        renamed: dict[str, str] | None = None,
    ) -> None:
        """Save the entries as one step, after which the classes are `classes`."""
        if classes != self.labels.classes:
            births = self.store.births(classes, self.labels.parser)
            entries = [*births, *entries, Entry(CLASSES, "", classes)]
        self.steps.save(author, screen, what, entries, renamed)

    def require_a_way_on(self, changed: Mapping[int, str], classes: list[str]) -> None:
        """Refuse labels that would leave too few classes for a model, and no row to ask about."""
        parser = self.labels.parser
        if parser.questions(classes):  # A further one can always be added, and asked about.
            return
        names = self.labels.names.copy()
        names[list(changed)] = list(changed.values())
        left = set(names[self._is_training])
        if "" not in left and not parser.can_teach(left.difference(parser.answers)):
            problem = f"every row answered, and fewer than two {parser.nouns}"
            raise InputError(f"That would leave {problem}")

    def name_among(self, label: str, classes: list[str]) -> str:
        """The typed label as `classes` spell it. A class that is new is appended to `classes`."""
        parser = self.labels.parser
        parser.require_answer(label)
        # A text that means no label names no class, and is passed on whole to be refused.
        typed_names = parser.names_in(label) if parser.key(label) else [label]
        for typed in typed_names:
            name = spelled(typed, classes, parser)
            if name not in classes and not (parser.answer(name) or self.labels.split_in(name)):
                classes.append(name)
        return parser.among(classes, " ".join(label.split())) or label

    def _newly_asked(self, rows: list[int], question: Question | None) -> dict[int, Question]:
        """The question to record for each of these rows that gets its first answer now."""
        labels = self.labels
        is_first = labels.is_unanswered
        if question is None:
            # A random question that was passed over stays one, wherever it is answered.
            is_first = is_first & (labels.names == "") & ~labels.passed_over
            question = Question(REVIEW)
        return {row: question for row in rows if is_first[row]}

    def _merged_with_earlier(self, labels: dict[int, str], team: Team) -> dict[int, str]:
        """A partial answer adds to the row's label. A whole one covers the later classes too."""
        now, merged = self.labels, {}
        parser, had_class = now.parser.knowing(now.classes), now.has_class
        questions = list(parser.questions(now.classes).values())
        known = now.has(questions, np.array(list(labels), int))
        for (row, label), answers in zip(labels.items(), known, strict=True):
            earlier = now.unsorted[row] or now.names[row]
            with_half = team.with_half(earlier, label)
            if had_class[row]:
                unknown = compress(questions, answers == UNLABELED)
                label = parser.completed(label, now.names[row], unknown)
            merged[row] = with_half or parser.overlaid(earlier, label)
        return merged

    def _is_opinion(self, row: int, author: Author, question: Question | None, team: Team) -> bool:
        """Whether the label is an opinion, and no decision.

        An annotator only gives opinions. In a team, so does the owner when answering a question,
        or when reviewing a row on which neither the data, a decision nor anybody else has spoken.
        """
        if author.person:
            return True
        if not self.is_team:
            return False
        if question:
            return True
        if self.labels.from_data.own[row] or team.is_settled(self.store.handles.get(row)):
            return False
        return self.labels.opinions.get(row, {}).keys() <= {OWNER_NAME}

    def _opinion(
        self, row: int, label: str, who: str, question: Question | None, team: Team
    ) -> list[Entry]:
        now, opinions = self.labels, self.labels.opinions.get(row, {})
        earlier, parser = opinions.get(who, ""), now.parser.knowing(now.classes)
        label = team.with_half(earlier, label) or parser.overlaid(earlier, label)
        return team.hearing(
            self.store.handles.get(row),
            {**opinions, who: label},
            own=now.from_data.own[row],
            in_data=now.from_data.opinions.get(row, {}),
            is_review=question is None and self._has_label(row),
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
