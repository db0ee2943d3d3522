"""Tags as a column each, with 1 for yes and 0 for no."""

import logging
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.naming import NO_CLASS, NO_LABEL, spelling_key
from ssl_graph.reading.tables.names import find_column, fold, listing
from ssl_graph.reading.tables.nested import JOINER
from ssl_graph.reading.tags.sets import TagSet

# What a cell means, by its spelling key: yes, no, or None for unknown.
_MARKS = (
    dict.fromkeys(["1", "true", "yes", "y", "x"], True)
    | dict.fromkeys(["0", "false", "no", "n"], False)
    | dict.fromkeys(["-1", *NO_LABEL])
)

log = logging.getLogger(__name__)


def named_columns(table: pd.DataFrame, target: str) -> list[str]:
    """The columns of `--target "a,b"` or `--target "tag_*"`.

    The list is empty if the target is one column's own name, or if a part of it fits no column.
    """
    if find_column(table, [target]) is not None:
        return []
    columns = []
    for part in target.split(JOINER if JOINER in target else ","):
        pattern = fold(part)
        found = [
            name for name in table if fold(name) == pattern or fnmatchcase(fold(name), pattern)
        ]
        if not found:
            return []
        columns += found
    return list(dict.fromkeys(columns))


def flag_columns(table: pd.DataFrame) -> list[str]:
    """The columns that hold nothing but flags, and are not empty."""
    keys = {name: set(_keys(table[name]).values()) for name in table}
    return [name for name, own in keys.items() if own <= _MARKS.keys() and own - set(NO_LABEL)]


def labels_of_columns(table: pd.DataFrame, where: str, are_open: bool = False) -> list[str]:
    """Each row's label, from a table that has a column of flags for each tag and nothing else."""
    keys = {name: _keys(table[name]) for name in table}
    for name, own in keys.items():
        if others := [cell for cell, key in own.items() if key not in _MARKS]:
            raise InputError(
                f"{where} has a column for each tag, but {name!r} holds {listing(others)}, "
                "which is neither 1 nor 0 nor empty"
            )
    seen = {key for own in keys.values() for key in own.values()}
    has_no = any(_MARKS[key] is False for key in seen)
    if "-1" in seen and not has_no:
        raise InputError(f"{where} has -1 and no 0. Write 0 for no, and -1 or nothing for unknown")

    flags = {name: [_MARKS[keys[name][cell]] for cell in _cells(table[name])] for name in keys}
    rows = [dict(zip(flags, row, strict=True)) for row in zip(*flags.values(), strict=True)]
    if not has_no:
        rows = [_with_empty_as_no(row) for row in rows]
    labels = from_flags(rows, where, are_open)
    without_tags = sum(not any(row.values()) for row in rows)
    if "" not in labels and without_tags > len(rows) / 2:
        log.warning(
            f"Warning: {without_tags:,} rows of {where} have 0 for every tag, which is read as "
            f"{NO_CLASS!r}. If they are unlabeled, empty their cells"
        )
    return labels


def _with_empty_as_no(row: Mapping[str, Any]) -> dict[str, Any]:
    """For a table that only marks the tags that apply. A row without any mark is unlabeled."""
    if not any(row.values()):
        return {}
    return {name: bool(flag) for name, flag in row.items()}


def from_flags(rows: Sequence[Mapping[str, Any]], where: str, are_open: bool = False) -> list[str]:
    """Each row's label, from its flag for each tag. A flag of None is unknown.

    Labels that `are_open` say nothing of tags beyond those in `rows`.
    """
    names = {name for row in rows for name in row}
    refuse_joiner(sorted(names), where)
    # A tag that no row has is denied by name, or it would be lost.
    unused = names - {name for row in rows for name, flag in row.items() if flag}

    def label(row: Mapping[str, Any]) -> str:
        said = {name: bool(flag) for name, flag in row.items() if flag is not None}
        if are_open or len(said) < len(names) or not said:
            return TagSet(said, is_open=True).label
        return TagSet({name: has for name, has in said.items() if has or name in unused}).label

    return [label(row) for row in rows]


def refuse_joiner(names: Sequence[str], where: str) -> None:
    """Refuse tags whose names hold the character that a label has between its tags."""
    if joined := [name for name in names if JOINER in name]:
        raise InputError(f"{where} has the tag {listing(joined)}, but ; parts tags: rename it")


def _cells(column: pd.Series) -> list[str]:
    return column.astype("string").fillna("").tolist()


def _keys(column: pd.Series) -> dict[str, str]:
    """The spelling key of each distinct cell."""
    return {cell: spelling_key(cell) for cell in dict.fromkeys(_cells(column))}
