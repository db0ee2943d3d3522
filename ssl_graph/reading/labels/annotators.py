"""The columns by which a label file names its annotators."""

import re

import pandas as pd

from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.labels.columns import LABEL_COLUMNS
from ssl_graph.reading.tables.names import find_column, fold

_PERSON = "annotator|labell?er|rater|coder|worker"
_NAMES = re.compile(rf"({_PERSON})([_-]?(id|name))?|(annotated|labell?ed)[_-]?by")
_OF_ONE_PERSON = re.compile(rf"({_PERSON})[_#.-]?\w+")


def without_annotators(table: pd.DataFrame, source: Catalog) -> tuple[pd.DataFrame, list[str]]:
    """The table with a line for each person's label, and each line's person, or "".

    One column may hold the names, or each person may have a column of labels, such as coder1.
    """
    stated = [source.reading.target_column, source.reading.id_column]
    # A table of questions shows the data's own columns too.
    taken = {fold(name or "") for name in (*source.cells([]).columns, *stated)}
    free = [name for name in table.columns if fold(name) not in taken]
    if column := next((name for name in free if _NAMES.fullmatch(fold(name))), None):
        return table.drop(columns=column), [" ".join(n.split()) for n in label_text(table[column])]

    people = [name for name in free if _OF_ONE_PERSON.fullmatch(fold(name))]
    has_labels = find_column(table, filter(None, [stated[0], *LABEL_COLUMNS]))
    if len(people) < 2 or has_labels:
        return table, [""] * len(table)
    others, label = table.drop(columns=people), stated[0] or "label"
    parts = [others.assign(**{label: table[person]}) for person in people]
    return pd.concat(parts, ignore_index=True), [person for person in people for _ in table.index]
