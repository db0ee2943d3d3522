"""Taking back one change, or one person's work: `ssl-graph revert`, and undo on the page.

Nothing leaves the record. A *reversal* is a further change that puts earlier values back, and so
can be taken back in its turn. It needs the record alone, and no data.
"""

import logging
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ssl_graph.errors import InputError
from ssl_graph.labeling.given_labels import GivenLabelsFile
from ssl_graph.labeling.history import folder_with_rounds
from ssl_graph.labeling.migration import open_record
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
    OPTION,
    PEOPLE,
    QUESTION,
    REVERTED,
    RULE,
    SPLIT,
    STANDING,
    STEP,
    VOTERS,
    Record,
    State,
    folded,
    labels_and_opinions,
    listed_classes,
    trial_change,
)
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.journal import LABEL, Change, Entry
from ssl_graph.tasks.task import task_of

_ANSWERS = (LABEL, OPINION, STANDING)
_OF_A_ROW = (*_ANSWERS, QUESTION, DOUBT)
# What a file said is not among these, or the next round would read its labels again.
_REVERTIBLE = (*_OF_A_ROW, GROUP, CLASSES, DESCRIPTION, ALIAS, SPLIT, BORN, *VOTERS)

log = logging.getLogger(__name__)


class Reversal(NamedTuple):
    entries: list[Entry]
    handles: list[str]  # Of the rows that it concerns.
    kept: int  # How many of those stay as they are, since they have been changed again.

    def has_effect(self, record: Record) -> bool:
        """Whether anything is left to take back."""
        return any(
            record[kind].get(subject) != value
            for kind, subject, value in self.entries
            if kind not in (REVERTED, BORN)
        )


def revert(run: Path, annotator: str | None, change: int | None, is_dry_run: bool) -> None:
    """The command. It takes back the work of `annotator`, or else the change with that number."""
    folder = folder_with_rounds(run)
    with folder.held():
        record = open_record(folder)
        what = f"change {change}" if annotator is None else f"the work of {annotator}"
        reversal = _requested_reversal(record, annotator, change)
        log.info(f"Rows     {what} concerns {len(reversal.handles):,} row(s)")
        if reversal.kept:
            log.info(f"Kept     {reversal.kept:,} of them have been changed since, and stay so")
        if not reversal.has_effect(record):
            raise InputError(f"nothing of {what} is left to take back")
        if is_dry_run:
            return
        unedited = GivenLabelsFile.of(record).content()
        made = record.add("revert", f"reverted {what}", reversal.entries)
        record.save()
        # A file with edits is left for the next round to read. Its old lines then undo nothing.
        if folder.given_labels.exists() and folder.given_labels.read_bytes() == unedited:
            write_atomically(folder.given_labels, GivenLabelsFile.of(record).content())
    again = f"ssl-graph revert {shlex.quote(str(run))} --change {made.number}"
    log.info(f"Reverted as change {made.number}. To bring it back: {again}")
    log.info("Next     Run `ssl-graph label` or `serve` again, to train without it")


def _requested_reversal(record: Record, annotator: str | None, change: int | None) -> Reversal:
    reading = Reading.among(record[OPTION])
    parser = task_of(reading).parser_type.of(reading).knowing(record[BORN])
    if annotator is not None:
        if not annotator.strip():
            raise InputError("--annotator takes a name")
        return reversal_of_person(record, annotator, parser)
    if change is None or not 1 <= change <= len(record.changes):
        raise InputError(f"there is no change {change}. `ssl-graph history` lists them")
    return reversal_of_change(record, record.changes[change - 1], parser)


def _mark(record: Record) -> Entry:
    """The entry that marks the next change as a reversal."""
    return Entry(REVERTED, str(len(record.changes) + 1), True)


# One change


def reversal_of_change(record: Record, change: Change, parser: LabelParser) -> Reversal:
    reversal = _inverse(change, record, record, parser)
    return reversal._replace(entries=[_mark(record), *reversal.entries])


def _inverse(
    change: Change,
    record: Record,
    state: Record | State,
    parser: LabelParser,
    taken_back: Collection[int] = (),
) -> Reversal:
    """The entries that put back what the change has replaced, unless it has been changed again.

    `state` is the present one. It lacks the later changes whose numbers are in `taken_back`.
    """
    entries = [entry for entry in change.entries if entry.kind in _REVERTIBLE]
    answers = [entry for entry in entries if entry.kind in _ANSWERS]
    handles = list(dict.fromkeys(entry.subject for entry in answers))
    before = folded(record.changes[: change.number - 1])
    answered_since = _answered_since(change, record, taken_back)

    def is_current(entry: Entry) -> bool:
        kind, subject, value = entry
        # A row's first label is still the same one after its class has been renamed.
        is_first = kind in _ANSWERS and subject not in before[kind]
        return (is_first and subject not in answered_since) or state[kind].get(subject) == value

    kept = {entry.subject for entry in answers if not is_current(entry)}
    for handle in answered_since.intersection(handles):
        if _differs(handle, change, before, state):
            kept.add(handle)
    inverse = [
        Entry(entry.kind, entry.subject, before[entry.kind].get(entry.subject))
        for entry in entries
        if is_current(entry) and not (entry.kind in _OF_A_ROW and entry.subject in kept)
    ]
    # A class that has gone since, with its last label, returns as old as it was.
    for key, time in before[BORN].items():
        if key not in state[BORN]:
            inverse.append(Entry(BORN, key, time))

    # Where others have only added their opinions since, this change's can still be withdrawn.
    team = Team(state, parser, record.saved + 1)
    opinions_after = {subject: value or {} for kind, subject, value in answers if kind == OPINION}
    for handle in sorted(kept & opinions_after.keys()):
        now = state[OPINION].get(handle, {})
        opinions = _withdrawn(before[OPINION].get(handle, {}), opinions_after[handle], now)
        if opinions != now and not _is_decided(team, handle):
            inverse += team.hearing(handle, opinions, _own_label(state, handle))
            kept.remove(handle)
    return Reversal(inverse, handles, len(kept))


def _answered_since(change: Change, record: Record, taken_back: Collection[int]) -> set[str]:
    """The handles whose answers a later change has set. Renaming a class does not count."""
    renamings = {step["change"] for step in record[STEP].values() if step["renamed"]}
    handles: set[str] = set()
    for later in record.changes[change.number :]:
        if later.number not in renamings and later.number not in taken_back:
            handles.update(entry.subject for entry in later.entries if entry.kind in _ANSWERS)
    return handles


def _differs(handle: str, change: Change, before: State, state: Record | State) -> bool:
    """Whether the row's answers differ from those just after the change, set by it or not."""
    after = {kind: before[kind].get(handle) for kind in _ANSWERS}
    for kind, subject, value in change.entries:
        if kind in _ANSWERS and subject == handle:
            after[kind] = value
    return any(state[kind].get(handle) != value for kind, value in after.items())


def _withdrawn(before: dict[str, str], after: dict[str, str], now: dict[str, str]) -> dict:
    """The opinions `now`, without what a change from `before` to `after` did that still holds."""
    people = [who for who in before | after if before.get(who) != after.get(who) == now.get(who)]
    others = {who: label for who, label in now.items() if who not in people}
    return others | {who: before[who] for who in people if who in before}


def _is_decided(team: Team, handle: str) -> bool:
    """Whether a decision has come after all the row's opinions."""
    return handle not in team.state[STANDING] and team.is_settled(handle)


def _own_label(state: Record | State, handle: str) -> str:
    """The data's label of the row, as the record last saw it."""
    entry = state[LABEL].get(handle) or state[STANDING].get(handle) or {}
    return entry.get("own", "")


# One person's work


def reversal_of_person(record: Record, name: str, parser: LabelParser) -> Reversal:
    """Withdraw all the person's opinions, with the labels, disputes and classes they brought."""
    state = folded(record.changes)  # A copy, in which each part is tried before the next is made.
    team = Team(state, parser, record.saved + 1)
    who = team.name_of(name)
    steps = [record.changes[step["change"] - 1] for step in record[STEP].values() if step["person"]]
    steps = [change for change in steps if team.name_of(change.who) == who]
    numbers = {change.number for change in steps}
    decisions = [change for change in steps if _is_decision(change)]
    if who not in state[PEOPLE] and not decisions:
        people = listing(sorted(state[PEOPLE]), 20) or "nobody"
        raise InputError(f"the record has no answers of {name!r}. It has those of {people}")

    entries: list[Entry] = []

    def apply(further: list[Entry]) -> None:
        entries.extend(further)
        folded([trial_change(team.now, [_mark(record), *further])], state)

    for change in reversed(decisions):
        apply(_inverse(change, record, state, parser, taken_back=numbers).entries)
    for handle, opinions in list(state[OPINION].items()):
        if who not in opinions:
            continue
        others = {person: label for person, label in opinions.items() if person != who}
        apply(team.hearing(handle, others, _own_label(state, handle)))
        was_their_question = int(state[ASKED_AT].get(handle, 0)) in numbers
        if was_their_question and not others:
            apply([Entry(QUESTION, handle, None)])
    apply(_without_unused(_classes_made_by(numbers, record), state, parser))

    news = record.news_among(entries)
    handles = dict.fromkeys(entry.subject for entry in news if entry.kind in _ANSWERS)
    return Reversal([_mark(record), *news], list(handles), kept=0)


def _is_decision(step: Change) -> bool:
    """Whether the step set more than opinions: it changed a rule, or its STEP entry says so."""
    return any(
        kind == RULE or (kind == STEP and value.get("is_decision"))
        for kind, _, value in step.entries
    )


def _classes_made_by(numbers: Collection[int], record: Record) -> set[str]:
    made: set[str] = set()
    before: set[str] = set()
    for change in record.changes:
        for kind, _, value in change.entries:
            if kind == CLASSES:
                after = set(value or ())
                if change.number in numbers:
                    made |= after - before
                before = after
    return made


def _without_unused(classes: set[str], state: State, parser: LabelParser) -> list[Entry]:
    """The entry that removes those of these classes that no label, opinion or rule names."""
    labels = labels_and_opinions(state) | {rule["label"] for rule in state[RULE].values()}
    used = {parser.key(name) for label in labels for name in parser.names_in(label)}
    listed = listed_classes(state)
    kept = [name for name in listed if name not in classes or parser.key(name) in used]
    return [Entry(CLASSES, "", kept)] if kept != listed else []
