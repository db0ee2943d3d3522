"""The record of a folder: every change, and the state that follows. The later change wins."""

import getpass
import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from ssl_graph.runs.journal import LABEL, ROUND, Change, Entry, read_changes, write_changes

# The kinds of entry. The subject of these seven is a row's handle, which it keeps when it moves.
ROW = "row"  # Its id, checksum and key when it was last seen, and whether it has gone.
QUESTION = "question"  # Why it was last asked about, and its chance if it was drawn at random.
DOUBT = "doubt"  # The class that the model first suggested in place of its label.
REPLACED = "replaced"  # A label that release 0f14b6f took from a file, and its page changed.
GROUP = "group"  # As a label file has stated it.
OPINION = "opinion"  # Each annotator's own label for it, by name.
STANDING = "standing"  # The label that it had before opinions challenged it.
# Beside these, LABEL holds the label, the data's `own` at the time, and whether it was `checked`.
CLASSES = "classes"  # Their order and spelling on the page.
DESCRIPTION = "description"  # Of a class, by its name.
STEP = "step"  # Whose request on the page made this change, and which change it reverses.
ALIAS = "alias"  # The present name of a class that a test set still calls by this key.
BORN = "born"  # By the key of a class that is a question of its own, the last change before it.
OWN_AT = "own at"  # By a row's checksum and its label in the data, when that came, if it can age.
OPTION = "option"  # The data's path, and each key of `Reading`.
NAMED = "named"  # Whether the classes' names vote.
RULE, VOTES = "rule", "votes"  # Each subject is one voter.
VOTER_DATA = "voter data"  # What any further kind of voter keeps, under subjects of its own.
VOTERS = (NAMED, RULE, VOTES, VOTER_DATA)
VOTER_OPTION = "voter option"  # By flag: its file, and what that said when it was last read.
FILE = "file"  # What a label file said when it was last read.
ANNOTATOR_FILE = "annotator file"  # By its path, the person whose labels it holds.
COLUMNS = "columns"  # The columns of a table, by the name that a ROW has for them.
REVERTED = "reverted"  # It leads a change that takes something back.
# No entries, but what the fold notes: the change in which a row got its first label, and that in
# which it was asked about, with its place among that change's questions as a fraction.
LABELED_AT, ASKED_AT = "labeled at", "asked at"
ROUNDS = "rounds"  # Likewise, the change with which each round began,
VOTED_AT = "voted at"  # and that which brought the first voter.
OPINION_AT = "opinion at"  # By a handle and a name, the change that gave that opinion.
PEOPLE = "people"  # All who have had an opinion.
WRITTEN_AS = "written as"  # By each id and checksum that a row has had, its handle.
VERSION_OF = "version of"  # By a handle, the version of its label in given_labels.csv.
VERSIONS = "versions"  # By a handle and such a version, the label.

log = logging.getLogger(__name__)

State = defaultdict[str, dict[str, Any]]  # By kind, then by subject, the latest last.


def folded(changes: Iterable[Change], state: State | None = None) -> State:
    state = State(dict) if state is None else state
    for change in changes:
        # What is only brought back, or renamed, is as old as it was.
        kinds = {entry.kind for entry in change.entries}
        is_restored, is_renamed = REVERTED in kinds, ALIAS in kinds
        for place, (kind, subject, value) in enumerate(change.entries):
            if kind == QUESTION and not (is_restored and subject in state[ASKED_AT]):
                state[ASKED_AT][subject] = change.number + place / len(change.entries)
            elif kind == ROUND:
                state[ROUNDS][str(change.number)] = change.number
            elif kind in VOTERS:
                state[VOTED_AT].setdefault("", change.number)
            elif kind == ROW:
                state[WRITTEN_AS][line_name(value["id"], value["check"])] = subject
            elif kind == LABEL and value:
                _note_label(state, subject, value["label"], change, is_restored)
            elif kind == OPINION and value:
                _note_opinions(state, subject, value, change, is_restored or is_renamed)
            state[kind].pop(subject, None)
            if value is not None:
                state[kind][subject] = value
    return state


def _note_label(state: State, handle: str, label: str, change: Change, is_old: bool) -> None:
    if handle not in state[LABEL] and not (is_old and handle in state[LABELED_AT]):
        state[LABELED_AT][handle] = change.number
    # With the time, so that a copy of the folder that has gone its own way has other versions.
    version = f"v{zlib.crc32(ascii([change.number, change.time, label]).encode()):08x}"
    state[VERSION_OF][handle], state[VERSIONS][f"{handle} {version}"] = version, label


def _note_opinions(state: State, handle: str, now: dict, change: Change, is_old: bool) -> None:
    before = state[OPINION].get(handle, {})
    for who, label in now.items():
        state[PEOPLE][who], key = True, f"{handle} {who}"
        if key not in state[OPINION_AT] or (before.get(who) != label and not is_old):
            state[OPINION_AT][key] = change.number


def line_name(name: str, check: str) -> str:
    return f"{name} {check}".strip()


class Record:
    """Changes count at once, and last from `save` on."""

    def __init__(self, path: Path, upgraded: Callable[[list[Change]], list[Change]] = list) -> None:
        self.path, self.changes = path, upgraded(read_changes(path))
        self._state, self._saved = folded(self.changes), len(self.changes)

    @property
    def saved(self) -> int:
        """The number of the last change that is on the disk."""
        return self._saved

    def __getitem__(self, kind: str) -> dict[str, Any]:
        return self._state[kind]

    def add(self, origin: str, action: str, entries: Iterable[Entry], who: str = "") -> Change:
        """What is so already is left out. A change with nothing else is not kept."""
        last = {entry[:2]: entry for entry in entries}.values()
        news = [entry for entry in last if self[entry.kind].get(entry.subject) != entry.value]
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        origin, action = (text.encode(errors="replace").decode() for text in (origin, action))
        change = Change(len(self.changes) + 1, now, who or account(), origin, action, news)
        if news:
            self.changes.append(change)
            folded([change], self._state)
        return change

    def save(self) -> None:
        """What cannot be saved is discarded. What the file has lost meanwhile is written again."""
        try:
            if self.changes and write_changes(self.path, self.changes) < self._saved:
                log.warning(
                    f"Warning: {self.path} was deleted or replaced by an older copy. It has been "
                    "written again, with every change"
                )
        except BaseException:
            self.discard()
            raise
        self._saved = len(self.changes)

    def discard(self) -> None:
        del self.changes[self._saved :]
        self._state = folded(self.changes)

    def last(self, is_wanted: Callable[[Entry], bool]) -> int:
        """The number of the last change with such an entry, or 0."""
        return next((c.number for c in reversed(self.changes) if any(map(is_wanted, c.entries))), 0)

    @property
    def labels_are_newer(self) -> bool:
        return self.last(lambda e: e.kind == LABEL) > self.last(lambda e: e.kind == ROUND)


def account() -> str:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return getpass.getuser()
    return ""
