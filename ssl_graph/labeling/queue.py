"""Questions one at a time, for each tab that has the page open."""

import zlib
from collections import Counter

import numpy as np

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.folds import pool_of, seed_of
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.fit import Fit
from ssl_graph.labeling.questions.drawn import drawn_rows
from ssl_graph.labeling.questions.plan import questions_for
from ssl_graph.labeling.reasons import RANDOM, REVIEW, TYPICAL, Question
from ssl_graph.labeling.record import QUESTION
from ssl_graph.labeling.seats import Seats
from ssl_graph.labeling.steps import Author
from ssl_graph.runs.journal import Change

_CANDIDATES, _AHEAD, _LOW = 3000, 30, 12
_BLOCK = 10  # Among so many questions of a person, one has been answered by another.


class Queue:
    def __init__(self, answers: Answers, fit: Fit, seed: int) -> None:
        self._answers, self._store, self._seed, self._fit = answers, answers.store, seed, fit
        self.seats = Seats()
        self.seats.read(self._store.folder.seats, self._store.source)
        training = np.flatnonzero(fit.corpus.splits == "train")
        # First the rows that the blend's graph holds, so that an answer seldom calls for a new one.
        y = np.where(fit.labels.has_class[training], 0, UNLABELED)
        self._pool = training[pool_of(y, seed_of(seed))]
        self._planned, self._credit = dict[int, Question](), Counter[str]()
        self.refill(fit, is_due=True)

    def question(self, author: Author) -> tuple[int, Question] | None:
        """It stays until it is answered, whatever the model learns meanwhile."""
        seat = self.seats.visit(author)
        if seat.asking is None or not self._awaits(seat.asking[0], author.person):
            seat.ask(None)
            held = self.seats.questions(are_abandoned=False)
            seat.ask(self._shared(author.person, held) or self._next(held))
            if seat.asking:
                self.seats.write(self._store.folder.seats, self._store.handles)
        return seat.asking

    def note_answered(self, row: int, author: Author) -> None:
        """A row with a partial label stays open, but is not asked again at once."""
        if self._store.labels.is_unanswered[row]:
            self._planned = {each: why for each, why in self._planned.items() if each != row}
        seat = self.seats.visit(author)
        if seat.asking and seat.asking[0] == row:
            seat.ask(None)

    def ask_again(self, author: Author, row: int, undone: Change) -> None:
        stored = next((e.value for e in undone.entries if e.kind == QUESTION), None)
        stored = stored or self._store.record[QUESTION].get(self._store.handles.get(row))
        question = Question(REVIEW)._replace(
            **{k: v for k, v in (stored or {}).items() if k != "after"}
        )
        self.seats.visit(author).ask((row, question))

    def refill(self, fit: Fit, is_due: bool) -> None:
        """A search for a class learns from each answer, and so is always due."""
        self._fit = fit
        if is_due or fit.sought or len(self._open()) < _LOW:
            rows = np.intersect1d(self._pool, fit.askable)
            seed = self._seed + bool(fit.model) * len(self._store.record.changes)
            rows = fit.askable if fit.sought or not len(rows) else rows
            if fit.model and not fit.sought:
                rows = np.sort(np.random.default_rng(seed).permutation(rows)[:_CANDIDATES])
            planned = questions_for(fit, rows, _AHEAD if fit.model else None, seed)
            self._store.handles.describe(list(planned))
            self._planned = planned

    def _awaits(self, row: int, person: str) -> bool:
        labels = self._store.labels
        return bool(labels.is_unanswered[row]) or self._answers.takes_opinion(row, person)

    def _shared(self, person: str, held: dict[int, Question]) -> tuple[int, Question] | None:
        """Only questions without a suggestion, since the model would repeat the first answer."""
        block, place = divmod(self._answers.steps.count(person), _BLOCK)
        chance = zlib.crc32(f"{person} {block} {self._seed}".encode())
        if not self._answers.is_team or place != chance % _BLOCK:
            return None
        labels, reason = self._store.labels, RANDOM if self._fit.model else TYPICAL
        is_fit = np.isin(labels.reasons, [RANDOM, reason]) & ~labels.needs_prediction
        rows = [r for r, said in labels.opinions.items() if len(said) == 1 and is_fit[r]]
        for row in np.random.default_rng(chance).permutation(rows).tolist():
            if row not in held and self._answers.takes_opinion(row, person):
                return row, Question(reason)
        return None

    def _next(self, held: dict[int, Question]) -> tuple[int, Question] | None:
        """Each kind gets its share of the turns, however often the plan is made anew."""
        is_open = self._store.labels.is_unanswered
        for row, question in self.seats.questions(are_abandoned=True).items():
            if is_open[row] and row not in held:
                return row, question
        if not (waiting := {row: q for row, q in self._open().items() if row not in held}):
            rows = self._fit.askable_among(self._store.labels)  # The answers have outrun the model.
            free = rows[~np.isin(rows, list(held))]
            seed = self._seed + len(self._store.record.changes)
            return next(iter(drawn_rows(None, free if len(free) else rows, 1, seed).items()), None)
        self._credit.update(question.reason for question in self._planned.values())
        row = max(waiting, key=lambda row: self._credit[waiting[row].reason])
        self._credit[waiting[row].reason] -= len(self._planned)
        return row, waiting[row]

    def _open(self) -> dict[int, Question]:
        is_open = self._store.labels.is_unanswered
        return {row: question for row, question in self._planned.items() if is_open[row]}
