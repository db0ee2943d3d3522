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

_SILENCE = 90  # seconds. A browser lets a hidden tab ask once a minute.
_RELOAD, _PATIENCE, _FORGOTTEN = 2, 600, 86_400


@dataclass
class Seat:
    asking: tuple[int, Question] | None = None
    asked_at: float = 0
    expires: float = 0  # Unless the tab is heard from again.

    def ask(self, asking: tuple[int, Question] | None) -> None:
        self.asking, self.asked_at = asking, monotonic()

    @property
    def is_abandoned(self) -> bool:
        return monotonic() > min(self.expires, self.asked_at + _PATIENCE)


class Seats(dict[tuple[str, str], Seat]):
    def visit(self, author: Author) -> Seat:
        if author[:2] not in self:
            for key in [key for key in self if self[key].expires + _FORGOTTEN < monotonic()]:
                del self[key]
        seat = self.setdefault(author[:2], Seat())
        seat.expires = monotonic() + _SILENCE
        return seat

    def question_about(self, row: int, author: Author) -> Question | None:
        """As this tab was asked it, or else another of this person's."""
        seats = [self.visit(author), *(s for (who, _), s in self.items() if who == author.person)]
        return next(
            (seat.asking[1] for seat in seats if seat.asking and seat.asking[0] == row), None
        )

    def write(self, path: Path, handles: Handles) -> None:
        """So that an answer after a restart is still the answer to its question."""
        held = {key: seat.asking for key, seat in self.items() if seat.asking}
        checks = handles.checks([row for row, _ in held.values()])
        lines = [[*key, *asking, c] for (key, asking), c in zip(held.items(), checks, strict=True)]
        with suppress(OSError):  # Such an answer then counts as a review.
            path.write_text(json.dumps(lines))

    def read(self, path: Path, source: Catalog) -> None:
        """A question about a row that has moved since is dropped, as the page drops its answer."""
        with suppress(OSError, ValueError, TypeError):
            for person, tab, row, question, check in json.loads(path.read_bytes()):
                if row < len(source.ids) and source.checksums([row]) == [check]:
                    self.visit(Author(person, tab)).ask((row, Question(*question)))

    def leave(self, author: Author) -> None:
        self.visit(author).expires = monotonic() + _RELOAD

    def open_tabs(self, person: str) -> set[str]:
        """A program that names no tab has none."""
        now = monotonic()
        return {tab for (who, tab), s in self.items() if who == person and tab and s.expires > now}

    def questions(self, are_abandoned: bool) -> dict[int, Question]:
        return dict(s.asking for s in self.values() if s.asking and s.is_abandoned == are_abandoned)
