"""Each person's changes on the page, which can be undone and redone, also after a restart.

A *step* is a change of the record that holds a STEP entry. An undo is a further step, which names
the one that it reverses, and a redo is a step that reverses an undo.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import NamedTuple

from ssl_graph.labeling.record import REVERTED, STEP, Record
from ssl_graph.labeling.revert import Reversal, reversal_of_change
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.runs.journal import Change, Entry


class Screen(StrEnum):
    """Where a step was made. The record stores the value as the change's origin."""

    ANSWER = "page: Answer"
    REVIEW = "page: Review"
    CLASSES = "page: Classes"
    VOTERS = "page: Voters"
    TEAM = "page: Team"
    COMMAND = "command"


class Author(NamedTuple):
    person: str = ""  # "" is the owner, who started the server.
    tab: str = ""
    request: str = ""  # The same for each try, so that a change is made once.


class Step(NamedTuple):
    change: Change
    tab: str
    what: str  # For people.
    renamed: dict[str, str]  # The new name of each class that it renamed.

    @property
    def screen(self) -> Screen:
        return Screen(self.change.origin)

    @property
    def is_empty(self) -> bool:
        """Whether it changed nothing, like an undo whose rows had all been changed since."""
        return all(entry.kind in (STEP, REVERTED) for entry in self.change.entries)


class Steps:
    def __init__(self, record: Record) -> None:
        self._record = record
        # By person: what an undo would take back, and the undos that a redo would.
        self._done: dict[str, list[Step]] = defaultdict(list)
        self._undone: dict[str, list[Step]] = defaultdict(list)
        for stored in record[STEP].values():
            self._follow(stored)

    def has_made(self, author: Author) -> bool:
        """Whether this very request has been saved already."""
        return bool(author.request) and f"{author.person} {author.request}" in self._record[STEP]

    @property
    def people(self) -> set[str]:
        return {person for person, steps in self._done.items() if steps}

    def count(self, person: str) -> int:
        return len(self._done[person])

    def last(self, author: Author, is_redo: bool, busy: Collection[str] = ()) -> Step | None:
        """The step that an undo, or a redo, would reverse. It skips other tabs that are `busy`."""
        steps = self._undone[author.person] if is_redo else self._done[author.person]
        for step in reversed(steps):
            if step.tab == author.tab or step.tab not in busy:
                return step
        return None

    def save(
        self,
        author: Author,
        screen: Screen,
        what: str,
        entries: Iterable[Entry],
        renamed: dict[str, str] | None = None,
        reverses: Step | None = None,
    ) -> None:
        number = len(self._record.changes) + 1
        stored = {
            "change": number,
            "person": author.person,
            "tab": author.tab,
            "what": what,
            "renamed": renamed or {},
            "reverses": reverses.change.number if reverses else None,
        }
        if reverses is None:
            action = what
        elif reverses in self._undone[author.person]:
            action = f"redid {what}"
        else:
            action = f"undid {what}"
        step = Entry(STEP, f"{author.person} {author.request or number}", stored)
        self._record.add(screen, action, [*entries, step], author.person)
        self._record.save()
        self._follow(stored)

    def reverse(self, author: Author, step: Step, parser: LabelParser) -> Reversal:
        """Save the step that takes `step` back."""
        reversal = reversal_of_change(self._record, step.change, parser)
        renamed_back = {new: old for old, new in step.renamed.items()}
        self.save(author, step.screen, step.what, reversal.entries, renamed_back, step)
        return reversal

    def _follow(self, stored: dict) -> None:
        """Put the step with this STEP entry into its person's lists."""
        done, undone = self._done[stored["person"]], self._undone[stored["person"]]
        change = self._record.changes[stored["change"] - 1]
        step = Step(change, stored["tab"], stored["what"], stored["renamed"])
        if stored["reverses"] is None:
            done.append(step)
            undone.clear()
        elif _remove(undone, stored["reverses"]):
            done.append(step)
        elif _remove(done, stored["reverses"]):
            undone.append(step)


def _remove(steps: list[Step], number: int) -> bool:
    """Remove the step that is this change. Returns whether there was one."""
    for i in reversed(range(len(steps))):
        if steps[i].change.number == number:
            del steps[i]
            return True
    return False
