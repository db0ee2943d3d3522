"""Which columns of a label file hold its labels, its annotators and its groups."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.labels.keys import is_id_name
from ssl_graph.reading.tables.names import INDEX_NAMES, find_column, fold, listing

VERSION = "record version"  # The last column of given_labels.csv.
LABEL_COLUMNS = ("label", "class")
_PERSON = "annotator|labell?er|rater|coder|worker"
_NAMES_OF_PEOPLE = re.compile(rf"({_PERSON})([_-]?(id|name))?|(annotated|labell?ed)[_-]?by")
_LABELS_OF_ONE_PERSON = re.compile(rf"({_PERSON})[_#.-]?\w+")


def label_column(
    table: pd.DataFrame, source: Catalog, stated: str | None, usual: Iterable[str]
) -> tuple[str | None, list[str]]:
    """Return the column of labels or None, and all columns that are neither a key nor the data's.

    It is the `stated` one, the target, one with a `usual` name, or the one that stands by a key.
    """
    reading, data = source.reading, source.cells([])
    column = find_column(table, filter(None, [stated, reading.target_column, *usual]))
    candidates = [
        name
        for name in table.columns
        if not is_id_name(name) and name != reading.id_column and not find_column(data, [name])
    ]
    named = [name for name in table.columns if name not in INDEX_NAMES]
    is_the_only_choice = len(named) == 2 or (len(named) < 2 and len(candidates) == 1)
    if column is None and candidates and is_the_only_choice:
        column = candidates[-1]
    return column, candidates


def without_labels(table: pd.DataFrame, path: Path) -> InputError:
    """The refusal of a file in which no column of labels was found."""
    return InputError(
        f"{path} needs the columns id (or path) and label, but has {listing(table, 20)}. "
        "Name its column of labels with --target"
    )


def without_annotators(table: pd.DataFrame, source: Catalog) -> tuple[pd.DataFrame, list[str]]:
    """Return the table with a line for each person's label, and each line's person or "".

    One column may hold the names, or each person may have a column of labels, such as coder1.
    """
    target, key = source.reading.target_column, source.reading.id_column
    # A table of questions shows the data's own columns too, and those name no annotator.
    taken = {fold(name or "") for name in (*source.cells([]).columns, target, key)}
    free = [name for name in table.columns if fold(name) not in taken]
    for column in free:
        if _NAMES_OF_PEOPLE.fullmatch(fold(column)):
            names = [" ".join(name.split()) for name in label_text(table[column])]
            return table.drop(columns=column), names

    people = [name for name in free if _LABELS_OF_ONE_PERSON.fullmatch(fold(name))]
    has_labels = find_column(table, filter(None, [target, *LABEL_COLUMNS]))
    if len(people) < 2 or has_labels:
        return table, [""] * len(table)
    others = table.drop(columns=people)
    parts = [others.assign(**{target or "label": table[person]}) for person in people]
    return pd.concat(parts, ignore_index=True), [person for person in people for _ in table.index]


def without_groups(table: pd.DataFrame, source: Catalog) -> tuple[pd.DataFrame, list[str]]:
    """Return the table without the column of `--group`, and each line's group or "".

    If the data has that column too, the groups come from there, and the table keeps its copy.
    """
    stated = source.reading.group
    column = find_column(table, [stated]) if stated else None
    if not column or find_column(source.cells([]), [column]):
        return table, [""] * len(table)
    return table.drop(columns=column), label_text(table[column])
