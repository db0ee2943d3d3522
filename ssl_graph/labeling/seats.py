"""Who has the page open, and which question each tab holds."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from ssl_graph.labeling.handles import Handles
from ssl_graph.labeling.reasons import Question
from ssl_graph.labeling.steps import Author
from ssl_graph.reading.catalog import Catalog

# All in seconds
_SILENCE = 90  # A tab that is silent for so long has gone. A hidden one may ask once a minute.
_RELOAD = 2  # A tab that has left keeps its seat for so long, in case it is only reloaded.
_PATIENCE = 600  # A question that is unanswered for so long may go to somebody else.
_FORGOTTEN = 86_400  # So long after it has expired, a seat is removed.

Asking = tuple[int, Question]  # A row, and why it is asked about.


@dataclass
class Seat:
    asking: Asking | None = None
    asked_at: float = 0
    expires: float = 0  # Unless the tab is heard from again.

    def ask(self, asking: Asking | None) -> None:
        self.asking, self.asked_at = asking, monotonic()

    @property
    def is_abandoned(self) -> bool:
        return monotonic() > min(self.expires, self.asked_at + _PATIENCE)


class Seats:
    """One seat for each tab of each person."""

    def __init__(self) -> None:
        self._seats: dict[tuple[str, str], Seat] = {}  # By person and tab.

    def visit(self, author: Author) -> Seat:
        """Note that the author's tab has been heard from, and return its seat."""
        key, now = (author.person, author.tab), monotonic()
        if key not in self._seats:
            for other, seat in list(self._seats.items()):
                if seat.expires + _FORGOTTEN < now:
                    del self._seats[other]
        seat = self._seats.setdefault(key, Seat())
        seat.expires = now + _SILENCE
        return seat

    def leave(self, author: Author) -> None:
        self.visit(author).expires = monotonic() + _RELOAD

    def open_tabs(self, person: str) -> set[str]:
        """The person's tabs that have not expired. A program that names no tab has none."""
        now = monotonic()
        return {
            tab
            for (who, tab), seat in self._seats.items()
            if who == person and tab and seat.expires > now
        }

    def questions(self, are_abandoned: bool) -> dict[int, Question]:
        """By row, the questions that tabs have abandoned, or else those that they still hold."""
        seats = [seat for seat in self._seats.values() if seat.is_abandoned == are_abandoned]
        return dict(seat.asking for seat in seats if seat.asking)

    def question_about(self, row: int, author: Author) -> Question | None:
        """The question about the row that this tab holds, or else another tab of this person."""
        seats = [self.visit(author)]
        seats += [seat for (who, _), seat in self._seats.items() if who == author.person]
        for seat in seats:
            if seat.asking and seat.asking[0] == row:
                return seat.asking[1]
        return None

    def write(self, path: Path, handles: Handles) -> None:
        """Save the questions, so that an answer after a restart still counts as theirs."""
        lines: list[list] = [
            [*key, *seat.asking] for key, seat in self._seats.items() if seat.asking
        ]
        checks = handles.checks([row for _person, _tab, row, _question in lines])
        for line, check in zip(lines, checks, strict=True):
            line.append(check)
        with suppress(OSError):  # Such an answer then counts as a review.
            path.write_text(json.dumps(lines))

    def read(self, path: Path, source: Catalog) -> None:
        """A question about a row that has moved since is dropped, as the page drops its answer."""
        with suppress(OSError, ValueError, TypeError):
            for person, tab, row, question, check in json.loads(path.read_bytes()):
                if row < len(source.ids) and source.checksums([row]) == [check]:
                    self.visit(Author(person, tab)).ask((row, Question(*question)))
