"""Finding the groups of a corpus: its copies, and what --group or --group-from states."""

import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ssl_graph.data.groups import Groups
from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.duplicates import duplicate_sets
from ssl_graph.labeling.labels import Labels
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.tables.names import find_column, fold, listing
from ssl_graph.reading.tables.numbers import MISSING

_COPIES = WeakKeyDictionary[Corpus, np.ndarray]()  # Each fit needs them, and they are slow to find.


def groups_of(corpus: Corpus, labels: Labels) -> Groups:
    if corpus not in _COPIES:
        _COPIES[corpus] = duplicate_sets(corpus.x, corpus.encoder.parts, corpus.splits == "train")
    copies, names = _COPIES[corpus], group_names(corpus.source, labels)
    if names is None:
        return Groups(copies, None)
    # Each row is linked to its first copy, and to the first row with its group's name.
    rows, codes = np.arange(len(copies)), pd.factorize(names)[0]
    firsts = np.where(names == "", rows, np.unique(codes, return_index=True)[1][codes])
    links = np.ones(2 * len(rows)), (np.r_[rows, rows], np.r_[copies, firsts])
    graph = sparse.csr_array(links, (len(rows), len(rows)))
    return Groups(copies, connected_components(graph, directed=False)[1])


def group_names(source: Source, labels: Labels) -> np.ndarray | None:
    """Each row's group, or "" if it stands alone. None if nothing names any groups."""
    column, pattern = source.reading.group, source.reading.group_from
    if column and pattern:
        raise InputError("give --group or --group-from, and end the other with the word none")
    if pattern:
        names = _names_in_paths(source.paths, pattern)
    elif column:
        names = _names_in_column(source, labels, column)
    elif not (names := list(source.groups)):
        return None
    folded = {name: "" if fold(name) in MISSING else fold(name) for name in set(names)}
    return np.array([folded[name] for name in names], object)


def _names_in_paths(paths: Sequence[str], pattern: str) -> list[str]:
    """What the pattern matches in each path. If it has brackets, what the first pair matches."""
    with refusing(f"--group-from {pattern} is no regular expression", re.error):
        expression = re.compile(pattern)
    part = 1 if expression.groups else 0
    names = []
    for path in paths:
        match = expression.search(path)
        names.append(match[part] if match and match[part] else "")
    if not any(names):
        problem = f"matches no path, such as {paths[0]!r}" if paths else "is for files"
        raise InputError(f"--group-from {pattern} {problem}. For a table's column, use --group")
    return names


def _names_in_column(source: Source, labels: Labels, column: str) -> list[str]:
    """The data's column of that name, or else the label files'."""
    in_data = find_column(source.cells([]), [column])
    if in_data is not None:
        return label_text(source.cells(range(len(source.ids)))[in_data])
    names = labels.groups.tolist()
    if not any(names):
        raise InputError(
            f"--group {column}: no label file has that column, and {source.path} has "
            f"{listing(source.cells([]), 50) or 'none'}. To end the groups, give --group none"
        )
    return names
