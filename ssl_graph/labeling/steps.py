"""Each person's changes on the page, which can be undone and redone, also after a restart."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ssl_graph.labeling import reverting
from ssl_graph.labeling.record import REVERTED, STEP, Record
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.runs.journal import Change, Entry


class Author(NamedTuple):
    person: str = ""  # "" is whoever started the server.
    tab: str = ""
    request: str = ""  # The same for each try, so that a change is made once.


class Step(NamedTuple):
    change: Change
    tab: str
    what: str  # For people.
    renamed: dict[str, str]  # Each old name's new one.

    @property
    def is_empty(self) -> bool:
        """As an undo is that found everything changed since."""
        return all(entry.kind in (STEP, REVERTED) for entry in self.change.entries)


class Steps:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._done, self._undone = (defaultdict[str, list[Step]](list) for _ in range(2))
        for about in record[STEP].values():
            self._follow(about)

    def has_made(self, author: Author) -> bool:
        return bool(author.request) and f"{author.person} {author.request}" in self._record[STEP]

    def count(self, person: str) -> int:
        return len(self._done[person])

    def last(self, author: Author, is_redo: bool, busy: Collection[str] = ()) -> Step | None:
        """What would be taken back. The steps of the person's `busy` tabs are theirs alone."""
        steps = reversed((self._undone if is_redo else self._done)[author.person])
        return next((s for s in steps if s.tab == author.tab or s.tab not in busy), None)

    def save(
        self,
        author: Author,
        origin: str,
        what: str,
        entries: Iterable[Entry],
        renamed: dict[str, str] | None = None,
        reverses: Step | None = None,
    ) -> None:
        number, action = len(self._record.changes) + 1, what
        about = {"change": number, "person": author.person, "tab": author.tab, "what": what}
        about |= {"renamed": renamed or {}, "reverses": reverses and reverses.change.number}
        if reverses:
            action = f"{'redid' if reverses in self._undone[author.person] else 'undid'} {what}"
        step = Entry(STEP, f"{author.person} {author.request or number}", about)
        self._record.add(origin, action, [*entries, step], author.person)
        self._record.save()
        self._follow(about)

    def reverse(self, author: Author, step: Step, parser: LabelParser) -> tuple[list[str], int]:
        """Returns the handles of its rows, and how many stay since they have been changed again."""
        inverse, rows, kept = reverting.of_change(self._record, step.change, parser)
        back = {new: old for old, new in step.renamed.items()}
        self.save(author, step.change.origin, step.what, inverse, back, step)
        return rows, kept

    def _follow(self, about: dict) -> None:
        done, undone = self._done[about["person"]], self._undone[about["person"]]
        change = self._record.changes[about["change"] - 1]
        step = Step(change, about["tab"], about["what"], about["renamed"])
        if about["reverses"] is None:
            done.append(step)
            undone.clear()
            return
        for source, target in ((undone, done), (done, undone)):
            for i in reversed(range(len(source))):
                if source[i].change.number == about["reverses"]:
                    del source[i]
                    target.append(step)
                    return
