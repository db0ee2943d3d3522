"""A labeling tool's export as a table, with a row for each example."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ssl_graph.errors import InputError, refusing
from ssl_graph.reading.exports import (
    argilla,
    doccano,
    fasttext,
    label_studio,
    label_studio_table,
    prodigy,
    spacy,
)
from ssl_graph.reading.exports.example import Answer, Example, Record, Tool
from ssl_graph.reading.naming import NO_CLASS
from ssl_graph.reading.options import NO_TARGET, Reading
from ssl_graph.reading.tables.names import find_column, fold, listing
from ssl_graph.reading.tables.nested import JOINER, unpacked
from ssl_graph.reading.tables.typed import tidy
from ssl_graph.reading.tags.cells import united
from ssl_graph.reading.tags.flags import from_flags

_TOOLS: list[Tool] = [label_studio, label_studio_table, prodigy, argilla, doccano, spacy, fasttext]
TASK_ID = "task id"  # The tool's own key, where it must not be taken for the user's.

log = logging.getLogger(__name__)


class Export(NamedTuple):
    key: str | None  # The column of the tool's own key.
    target: str | None  # The column of labels, if only one can be meant.
    questions: list[str]  # All columns that hold answers.
    # Each row's first record as a plain table, for a model or a checksum that was made from that.
    records: pd.DataFrame
    opinions: dict[int, dict[str, str]]  # By row, if several annotators answer a lone question.


def tool_of(table: pd.DataFrame, target: str | None) -> Tool | None:
    """The adapter of the tool that has exported the table, if any."""
    if len(table) == 0:
        return None
    if {"id", "label", "check"} <= set(table.columns):  # Our questions show an export's columns.
        return None
    tool = next((tool for tool in _TOOLS if tool.has_exported(table)), None)
    if tool is prodigy and fold(target or "") == "answer":
        return None  # Whoever names Prodigy's verdicts as the target means them as classes.
    return tool


def export_in(
    table: pd.DataFrame, tool: Tool, reading: Reading, path: Path
) -> tuple[pd.DataFrame, Export]:
    """Return a table with a row for each example, and a column of labels for each question."""
    target = reading.target_column
    firsts, examples = _examples(table, tool, target, path)
    rows = pd.DataFrame([example.content for example in examples], dtype=object)
    key = None
    if all(example.key is not None for example in examples):
        key = "id" if "id" in table and find_column(rows, ["id"]) is None else TASK_ID
        rows.insert(0, key, [str(example.key) for example in examples])
    questions, meant = _questions(examples, rows, table, target, path)
    opinions: list[dict[str, str]] = []
    for question in questions:
        answers = [
            [answer for answer in example.answers if answer.question in (question, "")]
            for example in examples
        ]
        if reading.task_name == "tags":
            opinions = _tag_opinions(answers, path)
        else:
            opinions = [_opinions(own) for own in answers]
        labels = _agreed(opinions, rows[key] if key else range(1, len(rows) + 1), path)
        is_answered = [bool(own) for own in opinions]
        # A task may bring a label of its own, which stands until someone answers.
        brought = rows[question].fillna("") if question in rows else ""
        rows[question] = pd.Series(labels, dtype=object).where(is_answered, brought)
    records = tidy(table.iloc[firsts].reset_index(drop=True))
    named = {}
    annotators = {who for own in opinions for who in own}
    if len(questions) == 1 and len(annotators) > 1:
        named = {row: own for row, own in enumerate(opinions) if own}
    return tidy(rows), Export(key, next(iter(meant), None), questions, records, named)


def _questions(
    examples: list[Example], rows: pd.DataFrame, table: pd.DataFrame, target: str | None, path: Path
) -> tuple[list[str], list[str]]:
    """Return the questions that become columns, and those of them that are meant as the target.

    `rows` has the examples' content, and `table` is the export as it was read.
    """
    asked = (answer.question for example in examples for answer in example.answers)
    questions = [question for question in dict.fromkeys(asked) if question]
    if named := [question for question in questions if fold(question) == fold(target or "")]:
        return named, named
    if target == NO_TARGET or (target is not None and find_column(rows, [target]) is not None):
        return [], []  # The labels are part of the content, and the answers are not wanted.
    if target is not None and not questions:
        raise InputError(
            f"{path} has no answer that gives a whole row a class, as {target!r} would"
        )
    # A lone question is the target, also if the user names the export's own field that holds it.
    if len(questions) == 1 and (target is None or find_column(table, [target])):
        return questions, questions
    return questions, []


def _examples(
    table: pd.DataFrame, tool: Tool, target: str | None, path: Path
) -> tuple[list[int], list[Example]]:
    """Return the number of each example's first record, and the examples with all answers."""
    records: list[Record] = [
        {name: cell if name == "text" and cell else unpacked(cell) for name, cell in row.items()}
        for row in table.astype(object).where(table.notna(), None).to_dict("records")
    ]
    found: dict[Any, tuple[int, Example]] = {}
    problem = f"{path} looks like an export of {tool.NAME}, but a record is not in its format"
    with refusing(problem, KeyError, TypeError, AttributeError):
        for number, example in enumerate(tool.examples(records, target)):
            identity = number if example.key is None else (example.key, str(example.content))
            if identity in found:
                _, first = found[identity]
                first.answers.extend(example.answers)
            else:
                found[identity] = number, example
    if len(found) < len(records):
        log.info(f"{path.name}: its {len(records):,} records are about {len(found):,} rows")
    return [number for number, _ in found.values()], [example for _, example in found.values()]


def _opinions(answers: list[Answer]) -> dict[str, str]:
    """Each annotator's label, from the answers about one row."""
    classes = defaultdict(set)
    for answer in answers:
        if answer.classes:
            classes[answer.annotator or "unnamed"].update(answer.classes)
    return {who: JOINER.join(sorted(each)) for who, each in classes.items()}


def _tag_opinions(by_row: list[list[Answer]], path: Path) -> list[dict[str, str]]:
    """Each annotator's tags for each row. Several answers of one person about a row add up."""
    flagged = [a.verdicts for answers in by_row for a in answers if a.verdicts is not None]
    labels, found = iter(from_flags(flagged, str(path))), []
    for answers in by_row:
        said = defaultdict(list)
        for answer in answers:
            if answer.verdicts is not None:
                label = next(labels)
            elif answer.classes:
                (label,) = from_flags([dict.fromkeys(answer.classes, 1)], str(path))
            else:
                label = NO_CLASS if answer.is_submitted else ""
            if label:
                said[answer.annotator or "unnamed"].append(label)
        found.append({who: united(each) for who, each in said.items()})
    return found


def _agreed(by_person: list[dict[str, str]], keys: Any, path: Path) -> list[str]:
    """Each row's label, or "" where its annotators differ."""
    labels, disputed = [], []
    for key, given in zip(keys, by_person, strict=True):
        opinions = set(given.values())
        labels.append(next(iter(opinions)) if len(opinions) == 1 else "")
        if len(opinions) > 1:
            disputed.append(key)
    if disputed:
        log.warning(
            f"Warning: the annotators of {path.name} disagree on {len(disputed):,} row(s), which "
            f"are read as unlabeled: {listing(disputed, 20)}"
        )
    return labels
