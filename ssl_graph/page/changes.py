"""What the page does. A change is made once, and only to rows that are as the person saw them."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ssl_graph.errors import InputError
from ssl_graph.labeling.class_edits import ClassEdits
from ssl_graph.labeling.reasons import REVIEW, Question
from ssl_graph.labeling.rule_edits import add_rule, remove_rule
from ssl_graph.labeling.steps import Author, Screen
from ssl_graph.labeling.voters.rules import Rule
from ssl_graph.page.api import Api
from ssl_graph.page.requests import (
    Answer,
    Change,
    ClassEdit,
    ClassSplit,
    QuestionEdit,
    Revert,
    Review,
    RuleEdit,
    Undo,
)

C = TypeVar("C", bound=Change)
_RESTARTED = "The server has restarted, and the rows may have moved. Please look again"


class Stale(InputError):
    """The page has missed a change."""


def made(action: Callable[[Api, C, Author], dict | None], api: Api, asked: C, person: str) -> Any:
    """Run the action, unless the request is a retry of one that was saved.

    Returns the page's new state, with whatever the action adds to it.
    """
    author, added = Author(person, asked.tab, asked.request), None
    with api.live.changed:
        if not api.answers.steps.has_made(author):
            if asked.instance != api.instance and not asked.request:
                raise Stale(_RESTARTED)
            added = action(api, asked, author)
        return api.state(author) | (added or {})


def answer(api: Api, asked: Answer, author: Author) -> None:
    (row,) = _rows(api, asked, [asked.id])
    labels = api.answers.labels
    if not (labels.is_unanswered[row] or api.answers.takes_opinion(row, author.person)):
        given = f" with “{labels.parser.in_words(labels.names[row])}”" if labels.names[row] else ""
        raise Stale(f"{api.source.title(row)} has been answered{given} elsewhere")
    question = api.live.queue.seats.question_about(row, author) or Question(REVIEW)
    api.answers.give({row: asked.label}, question, {}, author, asked.confirmed)
    api.live.queue.note_answered(row, author)
    api.live.note_change()


def review(api: Api, asked: Review, author: Author) -> dict:
    rows, now = _rows(api, asked, asked.labels), api.answers.labels
    for name, row in zip(asked.labels, rows, strict=True):
        shown = asked.shown.get(name) or ""
        is_as_shown = now.parser.key(now.unsorted[row] or now.names[row]) == now.parser.key(shown)
        if asked.disputes is not None and now.is_disputed[row] != (name in asked.disputes):
            is_as_shown = False
        if not is_as_shown:
            raise Stale(f"{api.source.title(row)} has been changed elsewhere. Please look again")
    suggestions = {row: doubt.suggestion for row, doubt in api.live.fit.doubts.items()}
    labels = dict(zip(rows, asked.labels.values(), strict=True))
    api.answers.give(labels, None, suggestions, author, asked.confirmed)
    api.live.note_change()
    disputed = int(api.answers.labels.is_disputed[rows].sum())
    note = None
    if author.person and disputed:
        note = f"Your opinion is saved. {disputed:,} row(s) are disputed, for the owner to settle."
    return _labels_of(api, rows) | {"note": note}


def edit_class(api: Api, asked: ClassEdit, author: Author) -> None:
    require_owner(author, "edit the classes")
    edits, renamed = ClassEdits(api.answers), None
    if asked.remove:
        edits.remove(asked.name, author)
    elif asked.description is not None:
        edits.describe(asked.name, asked.description, author)
    elif asked.old is None:
        edits.add(asked.name, author, asked.confirmed)
    else:
        renamed = {asked.old: edits.move(asked.old, asked.name, author, asked.confirmed)}
    api.live.note_change(renamed)


def split_class(api: Api, asked: ClassSplit, author: Author) -> None:
    require_owner(author, "edit the classes")
    unsorted = ClassEdits(api.answers).split(asked.name, *asked.halves, author)
    api.live.note_change({asked.name: unsorted})


def edit_question(api: Api, asked: QuestionEdit, author: Author) -> None:
    require_owner(author, "set the question")
    api.live.set_question(" ".join(asked.question.split()))


def edit_rule(api: Api, asked: RuleEdit, author: Author) -> None:
    require_owner(author, "edit the rules")
    if asked.remove is not None:
        remove_rule(api.answers, asked.remove, author)
    else:
        rule = Rule(asked.label, asked.contains.strip(), asked.regex, asked.column)
        rule.rows(api.corpus)  # One that is not valid, or is too slow, is refused.
        add_rule(api.answers, rule, author)
    api.live.note_change()


def revert(api: Api, asked: Revert, author: Author) -> None:
    require_owner(author, "take back a person's work")
    api.answers.revert(asked.name, author, asked.confirmed)
    api.live.note_change()


def undo(api: Api, asked: Undo, author: Author, is_redo: bool = False) -> dict:
    step = api.last_step(author, is_redo)
    if step is None:
        raise InputError(f"There is nothing to {'redo' if is_redo else 'undo'}")
    if asked.change not in (None, step.change.number):
        raise Stale(f"Your last change is another one by now: {step.what}")
    rows, kept = api.answers.undo(author, step)
    if len(rows) > kept and not is_redo and step.screen is Screen.ANSWER:
        api.live.queue.ask_again(author, rows[0], step.change)
    classes = api.answers.labels.classes  # After a merge, the other class is still there.
    api.live.note_change({new: old for old, new in step.renamed.items() if new not in classes})
    note = f"{kept:,} row(s) have been changed since, and stay as they are." if kept else None
    touched = [] if step.renamed else rows
    changed_nothing = 0 < len(rows) == kept or (is_redo and step.is_empty)
    return _labels_of(api, touched) | {"note": note, "changed_nothing": changed_nothing}


def redo(api: Api, asked: Undo, author: Author) -> dict:
    return undo(api, asked, author, is_redo=True)


def require_owner(author: Author, what: str) -> None:
    if author.person:
        raise InputError(f"Only whoever started the server can {what}")


def _rows(api: Api, asked: Change, names: Iterable[str]) -> list[int]:
    """The rows with these ids. After a restart, each must still have the checksum shown."""
    names = list(names)
    rows = [api.row(name) for name in names]
    checks = [asked.checks.get(name) for name in names]
    if asked.instance != api.instance and checks != api.answers.store.handles.checks(rows):
        raise Stale(_RESTARTED)
    return rows


def _labels_of(api: Api, rows: list[int]) -> dict:
    ids, now = api.source.ids, api.answers.labels
    return {
        "labels": {ids[row]: now.unsorted[row] or now.names[row] for row in rows},
        "split_of": {
            ids[row]: now.split_in(now.unsorted[row]) for row in rows if now.unsorted[row]
        },
        "disputes": {ids[row]: now.parties[row] for row in rows if now.is_disputed[row]},
    }
