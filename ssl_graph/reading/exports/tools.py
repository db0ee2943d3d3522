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
from ssl_graph.reading.options import Reading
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
    target: str | None  # The column of labels, if only one can be meant,
    questions: list[str]  # and all that hold answers.
    # Each row's first record as a plain table, which is what earlier releases read.
    records: pd.DataFrame
    opinions: dict[int, dict[str, str]]  # By row, if several annotators answer a lone question.


def tool_of(table: pd.DataFrame, target: str | None) -> Tool | None:
    if {"id", "label", "check"} <= set(table.columns):  # Our questions show an export's columns.
        return None
    tool = next((tool for tool in _TOOLS if len(table) and tool.has_exported(table)), None)
    # Whoever names Prodigy's verdicts as the target means them as classes.
    return None if tool is prodigy and fold(target or "") == "answer" else tool


def export_in(
    table: pd.DataFrame, tool: Tool, reading: Reading, path: Path
) -> tuple[pd.DataFrame, Export]:
    target = reading.target_column
    firsts, examples = _examples(table, tool, target, path)
    rows = pd.DataFrame([example.content for example in examples], dtype=object)
    key = None
    if all(example.key is not None for example in examples):
        key = "id" if "id" in table and find_column(rows, ["id"]) is None else TASK_ID
        rows.insert(0, key, [str(example.key) for example in examples])
    asked = (answer.question for example in examples for answer in example.answers)
    questions = list(dict.fromkeys(filter(None, asked)))
    meant = [question for question in questions if fold(question) == fold(target or "")]
    is_elsewhere = target is not None and find_column(rows, [target]) is not None
    if not meant and not is_elsewhere and len(questions) == 1:
        meant = questions if target is None or find_column(table, [target]) else []
    if not (questions or is_elsewhere) and target is not None:
        raise InputError(
            f"{path} has no answer that gives a whole row a class, as {target!r} would"
        )
    opinions: list[dict[str, str]] = []
    for question in (questions := meant or ([] if is_elsewhere else questions)):
        answers = [[a for a in each.answers if a.question in (question, "")] for each in examples]
        if reading.task_name == "tags":
            opinions = _tag_opinions(answers, path)
        else:
            opinions = list(map(_opinions, answers))
        labels = _agreed(opinions, rows[key] if key else range(1, len(rows) + 1), path)
        own = rows[question].fillna("") if question in rows else ""  # A task may bring a label.
        rows[question] = pd.Series(labels, dtype=object).where([*map(bool, opinions)], own)
    records = tidy(table.iloc[firsts].reset_index(drop=True))
    named = {i: each for i, each in enumerate(opinions) if each and len(questions) == 1}
    named = named if len({who for each in named.values() for who in each}) > 1 else {}
    return tidy(rows), Export(key, next(iter(meant), None), questions, records, named)


def _examples(
    table: pd.DataFrame, tool: Tool, target: str | None, path: Path
) -> tuple[list[int], list[Example]]:
    """Each key once, with the number of its first record."""
    records: list[Record] = [
        {name: cell if name == "text" and cell else unpacked(cell) for name, cell in row.items()}
        for row in table.astype(object).where(table.notna(), None).to_dict("records")
    ]
    found: dict[Any, tuple[int, Example]] = {}
    problem = f"{path} looks like an export of {tool.NAME}, but a record is not in its format"
    with refusing(problem, KeyError, TypeError, AttributeError):
        for number, example in enumerate(tool.examples(records, target)):
            identity = number if example.key is None else (example.key, str(example.content))
            if found.setdefault(identity, (number, example))[0] != number:
                found[identity][1].answers.extend(example.answers)
    if len(found) < len(records):
        log.info(f"{path.name}: its {len(records):,} records are about {len(found):,} rows")
    return [number for number, _ in found.values()], [example for _, example in found.values()]


def _opinions(answers: list[Answer]) -> dict[str, str]:
    classes = defaultdict(set)
    for answer in (answer for answer in answers if answer.classes):
        classes[answer.annotator or "unnamed"].update(answer.classes)
    return {who: JOINER.join(sorted(each)) for who, each in classes.items()}


def _tag_opinions(by_row: list[list[Answer]], path: Path) -> list[dict[str, str]]:
    """Several answers of one person about a row add up."""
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
        labels.append(opinions.pop() if len(opinions) == 1 else "")
        disputed += [key] * (len(opinions) > 1)
    if disputed:
        log.warning(
            f"Warning: the annotators of {path.name} disagree on {len(disputed):,} row(s), which "
            f"are read as unlabeled: {listing(disputed, 20)}"
        )
    return labels
