"""The record of a `label` folder: every change that was ever made, and the state that follows.

A change is a list of entries. An entry `(kind, subject, value)` says "this subject now has this
value", and the value None removes the subject. Applying all changes in order, so that the later
one wins, is called *folding*. It gives the state, which is read as `record[kind][subject]`.

A time in the record is the number of a change. A *handle* is the record's lasting name for a row
of the data, which the row keeps when the table is sorted or edited (see `handles.py`).
"""

import getpass
import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from ssl_graph.runs.journal import LABEL, ROUND, Change, Entry, read_changes, write_changes

# The kinds of entry whose subject is a row's handle. LABEL is one too. Its value holds the
# `label`, the data's `own` label at that time, whether a person has `checked` it, and whether it
# was `decided` and so does not follow from the opinions.
ROW = "row"  # The row's id, checksum and key when it was last seen, and whether it has gone.
QUESTION = "question"  # Why it was last asked about, and its chance if it was drawn at random.
DOUBT = "doubt"  # The class that the model first suggested in place of its label.
GROUP = "group"  # Its group, as a label file has stated it.
OPINION = "opinion"  # Each annotator's label for it, by name.
STANDING = "standing"  # The label that it had before opinions challenged it.

# The kinds of entry about classes
CLASSES = "classes"  # Under the subject "": their order and spelling on the page.
DESCRIPTION = "description"  # By a class's name: its description.
ALIAS = "alias"  # By the key of a class's former name, which a test set may use: its present name.
SPLIT = "split"  # By the name that a split class's labels have until they are sorted: its halves.
BORN = "born"  # By the key of a class that is a question of its own: the last change before it.
OWN_AT = "own at"  # By a row's checksum and its label in the data: when that label came.

# The kinds of entry about voters
NAMED = "named"  # Whether the classes' names vote.
RULE, VOTES = "rule", "votes"  # Each subject is one voter.
VOTER_DATA = "voter data"  # What any further kind of voter keeps, under subjects of its own.
VOTERS = (NAMED, RULE, VOTES, VOTER_DATA)
VOTER_OPTION = "voter option"  # By flag: its file, and what that said when it was last read.

# The other kinds of entry
OPTION = "option"  # The data's path, and each key of `Reading`.
FILE = "file"  # By a label file's path: what it said when it was last read.
ANNOTATOR_FILE = "annotator file"  # By a file's path: the person whose labels it holds.
COLUMNS = "columns"  # By the name that a ROW has for them: the columns of a table.
HINT = "hint"  # By its text: that the user has been given it.
STEP = "step"  # Whose request on the page made this change, and which change it reverses.
REVERTED = "reverted"  # It marks a change that takes something back.

# These are never stored. Folding works them out, and they are read like the other kinds.
LABELED_AT = "labeled at"  # By handle: the change that gave the row its first label.
CHANGED_AT = "changed at"  # By handle: the change that gave it its present label.
GIVEN_IN = "given in"  # By a handle and a label: the change that last gave that, under any name.
ASKED_AT = "asked at"  # By handle: the change that asked, plus the question's place as a fraction.
OPINION_AT = "opinion at"  # By a handle and a name: the change that gave that opinion.
ROUNDS = "rounds"  # The change with which each round began.
VOTED_AT = "voted at"  # The change that brought the first voter.
PEOPLE = "people"  # All who have had an opinion.
WRITTEN_AS = "written as"  # By each id and checksum that a row has had: its handle.
VERSION_OF = "version of"  # By handle: the version of the row's label in given_labels.csv.
VERSIONS = "versions"  # By a handle and any version that its label has had: that label.

log = logging.getLogger(__name__)

State = defaultdict[str, dict[str, Any]]  # By kind, then by subject, the latest last.


def folded(changes: Iterable[Change], state: State | None = None) -> State:
    """Apply the changes to `state` in place, or to an empty state, and return it."""
    if state is None:
        state = State(dict)
    for change in changes:
        # What is only brought back, or renamed, is as old as it was.
        kinds = {entry.kind for entry in change.entries}
        is_restored, is_renamed = REVERTED in kinds, ALIAS in kinds or SPLIT in kinds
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
                earlier = state[LABEL].get(subject, {}).get("label")
                if value["label"] != earlier and not is_restored:
                    _note_change(state, subject, earlier, value["label"], change, is_renamed)
                _note_label(state, subject, value["label"], change, keeps_age=is_restored)
            elif kind == OPINION and value:
                _note_opinions(state, subject, value, change, keeps_age=is_restored or is_renamed)
            state[kind].pop(subject, None)  # So that the subject moves to the end.
            if value is not None:
                state[kind][subject] = value
    return state


def _note_change(
    state: State, handle: str, earlier: str | None, label: str, change: Change, is_renamed: bool
) -> None:
    if is_renamed:  # The data's own label was given in no change.
        state[GIVEN_IN][f"{handle} {label}"] = state[GIVEN_IN].get(f"{handle} {earlier}")
        return
    state[GIVEN_IN][f"{handle} {label}"] = change.number
    # A half is as old as the label that it has been sorted from.
    if not any(unsorted in (earlier or "") for unsorted in state[SPLIT]):
        state[CHANGED_AT][handle] = change.number


def _note_label(state: State, handle: str, label: str, change: Change, keeps_age: bool) -> None:
    if handle not in state[LABEL] and not (keeps_age and handle in state[LABELED_AT]):
        state[LABELED_AT][handle] = change.number
    # With the time, so that a copy of the folder that has gone its own way has other versions.
    version = f"v{zlib.crc32(ascii([change.number, change.time, label]).encode()):08x}"
    state[VERSION_OF][handle] = version
    state[VERSIONS][f"{handle} {version}"] = label


def _note_opinions(
    state: State, handle: str, opinions: dict[str, str], change: Change, keeps_age: bool
) -> None:
    before = state[OPINION].get(handle, {})
    for who, label in opinions.items():
        state[PEOPLE][who] = True
        subject = f"{handle} {who}"
        if subject not in state[OPINION_AT] or (before.get(who) != label and not keeps_age):
            state[OPINION_AT][subject] = change.number


def trial_change(number: int, entries: list[Entry]) -> Change:
    """A change that is only folded, to see what would follow from these entries."""
    return Change(number, time="", who="", origin="", action="", entries=entries)


def line_name(row_id: str, check: str) -> str:
    """The record's name for a line of a label file: its id, and its checksum if it has one."""
    return f"{row_id} {check}".strip()


class Record:
    """An added change counts at once, but is on the disk only after `save`."""

    def __init__(self, path: Path, upgraded: Callable[[list[Change]], list[Change]] = list) -> None:
        """Open a folder's record with `migration.open_record`, which passes `upgraded`."""
        self.path, self.changes = path, upgraded(read_changes(path))
        self.saved = len(self.changes)  # The number of the last change that is on the disk.
        self._state = folded(self.changes)

    def __getitem__(self, kind: str) -> dict[str, Any]:
        return self._state[kind]

    def news_among(self, entries: Iterable[Entry]) -> list[Entry]:
        """The last entry about each subject, unless it says what is so already."""
        last = {(entry.kind, entry.subject): entry for entry in entries}.values()
        return [entry for entry in last if self[entry.kind].get(entry.subject) != entry.value]

    def add(self, origin: str, action: str, entries: Iterable[Entry], who: str = "") -> Change:
        """Add one change with the news among the entries. A change without news is not kept."""
        news = self.news_among(entries)
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        number = len(self.changes) + 1
        change = Change(number, now, who or _account(), _storable(origin), _storable(action), news)
        if news:
            self.changes.append(change)
            folded([change], self._state)
        return change

    def save(self) -> None:
        """What cannot be saved is discarded. What the file has lost meanwhile is written again."""
        if not self.changes:
            return
        try:
            found = write_changes(self.path, self.changes)
        except BaseException:
            self.discard()
            raise
        if found < self.saved:
            log.warning(
                f"Warning: {self.path} was deleted or replaced by an older copy. It has been "
                "written again, with every change"
            )
        self.saved = len(self.changes)

    def discard(self) -> None:
        """Forget the changes that have not been saved."""
        del self.changes[self.saved :]
        self._state = folded(self.changes)

    @property
    def labels_are_newer(self) -> bool:
        """Whether a label has changed since the last round began."""
        return self._last_change_of(LABEL) > self._last_change_of(ROUND)

    def _last_change_of(self, kind: str) -> int:
        for change in reversed(self.changes):
            if any(entry.kind == kind for entry in change.entries):
                return change.number
        return 0


def listed_classes(state: Record | State) -> list[str]:
    """The classes in the order and spelling of the page. Labels may name further ones."""
    return state[CLASSES].get("", [])


def labels_and_opinions(state: Record | State) -> set[str]:
    """Every label that a row has, or that an annotator gives one."""
    labels = {entry["label"] for entry in state[LABEL].values()}
    for opinions in state[OPINION].values():
        labels.update(opinions.values())
    return labels


def _storable(text: str) -> str:
    """A file's name may hold bytes that are no UTF-8, which SQLite refuses."""
    return text.encode(errors="replace").decode()


def _account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return ""
