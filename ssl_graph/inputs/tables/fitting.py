"""Fitting a table's encoder, with a plain description of the file and of each column."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ssl_graph.embedding.choice import Pretrained
from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Tabular
from ssl_graph.inputs.tables.columns import Column
from ssl_graph.inputs.tables.encoder import Columns
from ssl_graph.inputs.tables.leaks import (
    Ignoring,
    ignoring,
    mostly_empty,
    only_where_labeled,
    warn_of_giveaways,
)
from ssl_graph.inputs.tables.roles import LeftOut, Role, tell_roles
from ssl_graph.inputs.tables.uses import describe_columns
from ssl_graph.inputs.text.encoder import Text
from ssl_graph.reading.tables.dialect import Dialect
from ssl_graph.reading.tables.names import find_column

NOTHING_TO_LEARN_FROM = "the table has no column of numbers, categories or text to learn from"
_CATEGORY_VARIANCE = 0.6  # About that of a column's one-hot features together. A number's is 1.
_CHOICE_VARIANCE = 0.2

log = logging.getLogger(__name__)


def ignored(rows: Tabular) -> set[str]:
    """Return the columns that `--ignore` leaves out."""
    return _ignoring(rows).left_out


def fit_table(
    rows: Tabular,
    dialect: Dialect,
    text_columns: Sequence[str],
    file_columns: Mapping[str, str],
    pretrained: Pretrained | None,
    fit_files: Callable[[bool], Any] | None,
) -> Any:
    """Fit the encoder of a table's columns, text and files, and tell the user each column's role.

    `file_columns` maps a column that names files to the word for those, such as "images".
    `fit_files` fits their encoder, and is told whether they are all there is to learn from.
    A table of only text, or of only files, gets just the encoder of those.
    """
    reading, kept = rows.reading, _ignoring(rows).kept
    read_as = dict.fromkeys(text_columns, "text") | dict(file_columns)
    left_out = _left_out(rows, read_as)
    texts = [name for name in text_columns if name not in left_out and name not in file_columns]
    settled = {name: Role(name, words) for name, words in read_as.items()}
    settled |= {name: Role.left_out(name, reason) for name, reason in left_out.items()}
    columns, roles = describe_columns(rows.readings, reading, settled)
    if rows.target:
        roles.append(Role(rows.target, "labels"))
    log.info(f"File     The table was read as {dialect}")
    tell_roles(roles)
    used = dict.fromkeys(column.name for column in columns if column.name not in kept)
    warn_of_giveaways(rows.readings, used, rows.given)

    if not (columns or texts):
        if fit_files is None:
            raise InputError(NOTHING_TO_LEARN_FROM)
        return fit_files(True)
    files = fit_files(False) if fit_files else None
    # A run has one pretrained model, so beside files a text counts by its wording alone.
    text = Text.fit(rows, texts, None if files else pretrained) if texts else None
    unnamed = list(rows.table.columns) if reading.header == "none" else []
    description = {"dialect": asdict(dialect), "columns": [role.stored() for role in roles]}
    if text and not (columns or unnamed or files):
        return replace(text, description=description)
    # A text's vector has about length 1. Scaled so, it varies as much as all the columns do.
    variance = sum(map(_usual_variance, columns))
    text_weight = variance**0.5 if columns else 1.0
    return Columns(columns, unnamed, text, text_weight, files, description, reading.anonymize)


def _usual_variance(column: Column) -> float:
    if column.choice:
        return _CHOICE_VARIANCE
    return _CATEGORY_VARIANCE if column.categories else 1


def _left_out(rows: Tabular, read_as: Mapping[str, str]) -> dict[str, LeftOut]:
    """Return the columns that must give no features, whatever they hold.

    The columns in `read_as`, of text and files, are left out only as the group or as a leak.
    """
    reading, stated = rows.reading, _ignoring(rows)
    left_out = {name: LeftOut.IGNORED for name in stated.left_out if name not in read_as}
    key = find_column(rows.table, [reading.id_column]) if reading.id_column else None
    if key is not None and key not in read_as:
        left_out.setdefault(key, LeftOut.KEY)
    group = find_column(rows.table, [reading.group]) if reading.group else None
    if group is not None and group not in stated.kept:
        left_out[group] = LeftOut.GROUP
    if reading.does("leaks") and len(rows.given):
        for name in only_where_labeled(rows.readings, np.array(rows.given, object) != ""):
            if name not in stated.kept and name not in stated.left_out:
                left_out[name] = LeftOut.LEAK
    if rows.target is None and reading.does("sparse_columns"):  # One of them may hold labels.
        for name in mostly_empty(rows.readings):
            if name not in stated.kept and name not in read_as:
                left_out.setdefault(name, LeftOut.SPARSE)
    return left_out


def _ignoring(rows: Tabular) -> Ignoring:
    return ignoring(np.ravel(rows.reading.ignore).tolist(), rows.table.columns)
