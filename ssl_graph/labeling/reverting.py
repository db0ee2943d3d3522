"""Taking back one change, or one person's work, as a further change. It needs no data."""

from collections.abc import Callable
from typing import NamedTuple

from ssl_graph.errors import InputError
from ssl_graph.labeling.opinions import Team
from ssl_graph.labeling.record import (
    ALIAS,
    ASKED_AT,
    BORN,
    CLASSES,
    DESCRIPTION,
    DOUBT,
    GROUP,
    OPINION,
    PEOPLE,
    QUESTION,
    REVERTED,
    RULE,
    STANDING,
    STEP,
    VOTERS,
    Record,
    State,
    folded,
)
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.journal import LABEL, Change, Entry

_ANSWERS = (LABEL, OPINION, STANDING)
_OF_A_ROW = (*_ANSWERS, QUESTION, DOUBT)
# Not what a file said, or the next round would read its labels again.
_REVERTIBLE = (*_OF_A_ROW, GROUP, CLASSES, DESCRIPTION, ALIAS, BORN, *VOTERS)


class Reversal(NamedTuple):
    entries: list[Entry]
    rows: list[str]  # The handles of the rows that it concerns,
    kept: int  # and how many of those stay, since they have been changed again.

    def changes(self, record: Record) -> bool:
        """Whether anything is left to take back."""
        entries = (entry for entry in self.entries if entry.kind not in (REVERTED, BORN))
        return any(record[kind].get(subject) != value for kind, subject, value in entries)


def of_change(record: Record, change: Change, parser: LabelParser) -> Reversal:
    reversal = _reversed(change, record, record, parser, is_spared=lambda _: False)
    return reversal._replace(entries=[_mark(record), *reversal.entries])


def of_person(record: Record, name: str, parser: LabelParser) -> Reversal:
    """All their opinions, with the labels and disputes that came of them."""
    state = folded(record.changes)
    team = Team(state, parser, record.saved + 1)
    who = team.name_of(name)
    steps = [each["change"] for each in record[STEP].values() if each["person"]]
    own = [record.changes[n - 1] for n in steps if team.name_of(record.changes[n - 1].who) == who]
    numbers = {change.number for change in own}
    if who not in state[PEOPLE] and not any(_is_decision(change) for change in own):
        people = listing(sorted(state[PEOPLE]), 20) or "nobody"
        raise InputError(f"the record has no answers of {name!r}. It has those of {people}")

    entries: list[Entry] = []

    def apply(further: list[Entry]) -> None:
        entries.extend(further)
        folded([Change(team.now, "", "", "", "", [_mark(record), *further])], state)

    for change in reversed(own):
        if _is_decision(change):
            apply(_reversed(change, record, state, parser, lambda c: c.number in numbers).entries)
    for handle, opinions in list(state[OPINION].items()):
        if who in opinions:
            others = {each: label for each, label in opinions.items() if each != who}
            apply(team.hearing(handle, others, _own_label(state, handle)))
            if not others and int(state[ASKED_AT].get(handle, 0)) in numbers:
                apply([Entry(QUESTION, handle, None)])
    apply(_without_their_classes(own, record, state, parser))

    last = {entry[:2]: entry for entry in entries}.values()
    news = [entry for entry in last if record[entry.kind].get(entry.subject) != entry.value]
    rows = dict.fromkeys(entry.subject for entry in news if entry.kind in _ANSWERS)
    return Reversal([_mark(record), *news], list(rows), 0)


def _mark(record: Record) -> Entry:
    return Entry(REVERTED, str(len(record.changes) + 1), True)


def _is_decision(change: Change) -> bool:
    """Whether it set more than opinions: a rule, or what an annotator could once decide."""
    kinds = {entry.kind for entry in change.entries}
    heard = {entry.subject for entry in change.entries if entry.kind == OPINION}
    decided = {entry.subject for entry in change.entries if entry.kind == LABEL} - heard
    return RULE in kinds or (change.is_old and bool(decided or kinds & {ALIAS, DESCRIPTION}))


def _without_their_classes(
    own: list[Change], record: Record, state: State, parser: LabelParser
) -> list[Entry]:
    """A class that their answers made goes with them, unless it is still in use."""
    made, classes, numbers = set[str](), list[str](), {change.number for change in own}
    for change in record.changes:
        for entry in (entry for entry in change.entries if entry.kind == CLASSES):
            now = entry.value or []
            if change.number in numbers:
                made |= set(now) - set(classes)
            classes = now
    labels = {entry["label"] for entry in state[LABEL].values()}
    labels |= {label for each in state[OPINION].values() for label in each.values()}
    labels |= {rule["label"] for rule in state[RULE].values()}
    used = {parser.key(name) for label in labels for name in parser.names_in(label)}
    listed = state[CLASSES].get("", [])
    kept = [name for name in listed if name not in made or parser.key(name) in used]
    return [Entry(CLASSES, "", kept)] if kept != listed else []


def _reversed(
    change: Change,
    record: Record,
    state: Record | State,
    parser: LabelParser,
    is_spared: Callable[[Change], bool],
) -> Reversal:
    """Later changes keep what they have set, unless they are `is_spared`: taken back already."""
    entries = [entry for entry in change.entries if entry.kind in _REVERTIBLE]
    before = folded(record.changes[: change.number - 1])
    renames = {about["change"] for about in record[STEP].values() if about["renamed"]}
    later = [c for c in record.changes[change.number :] if c.number not in renames]
    touched = {
        e.subject for c in later if not is_spared(c) for e in c.entries if e.kind in _ANSWERS
    }

    def is_current(entry: Entry) -> bool:
        kind, subject, value = entry
        # A first label is still the same one under a new name.
        is_first = kind in _ANSWERS and subject not in touched and subject not in before[kind]
        return is_first or state[kind].get(subject) == value

    rows = list(dict.fromkeys(entry.subject for entry in entries if entry.kind in _ANSWERS))
    moved = {e.subject for e in entries if e.kind in _ANSWERS and not is_current(e)}
    heard = {entry.subject: entry.value or {} for entry in entries if entry.kind == OPINION}
    # A row that was decided since keeps that label, though the opinion goes.
    moved |= {h for h in touched.intersection(rows) if _differs(h, change, before, state)}
    inverse = [
        Entry(entry.kind, entry.subject, before[entry.kind].get(entry.subject))
        for entry in entries
        if is_current(entry) and not (entry.kind in _OF_A_ROW and entry.subject in moved)
    ]
    # A class that has gone since, with its last label, returns as old as it was.
    inverse += [Entry(BORN, key, at) for key, at in before[BORN].items() if key not in state[BORN]]
    team = Team(state, parser, record.saved + 1)
    for handle in sorted(moved & heard.keys()):
        then, left, now = (
            before[OPINION].get(handle, {}),
            heard[handle],
            state[OPINION].get(handle, {}),
        )
        mine = [who for who in then | left if then.get(who) != left.get(who) == now.get(who)]
        if mine and not _is_decided(team, handle):
            opinions = {who: label for who, label in now.items() if who not in mine}
            opinions |= {who: then[who] for who in mine if who in then}
            inverse += team.hearing(handle, opinions, _own_label(state, handle))
            moved.remove(handle)
    return Reversal(inverse, rows, len(moved))


def _differs(handle: str, change: Change, before: State, state: Record | State) -> bool:
    """Whether the row is no longer as the change left it, in what the change did not set too."""
    after = {kind: before[kind].get(handle) for kind in _ANSWERS}
    after |= {e.kind: e.value for e in change.entries if e.kind in after and e.subject == handle}
    return any(state[kind].get(handle) != value for kind, value in after.items())


def _is_decided(team: Team, handle: str) -> bool:
    return handle not in team.state[STANDING] and team.is_settled(handle)


def _own_label(state: Record | State, handle: str) -> str:
    """The data's label of the row, as the record last saw it."""
    return (state[LABEL].get(handle) or state[STANDING].get(handle) or {}).get("own", "")
