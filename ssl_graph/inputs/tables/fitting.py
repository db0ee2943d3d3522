"""A table's encoder, with a plain description of the file and of each column."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ssl_graph.embedding.choice import Pretrained
from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Tabular
from ssl_graph.inputs.tables.encoder import Columns
from ssl_graph.inputs.tables.leaks import named_by, only_where_labeled, warn_of_giveaways
from ssl_graph.inputs.tables.uses import Role, describe_columns, tell_roles
from ssl_graph.inputs.text.encoder import Text
from ssl_graph.reading.tables.dialect import Dialect
from ssl_graph.reading.tables.names import find_column

_LABELING = "left out as only labeled rows have them (--ignore not:COLUMN keeps one)"

log = logging.getLogger(__name__)


def ignored(rows: Tabular) -> set[str]:
    return _named(rows)[0]


def fit_table(
    rows: Tabular,
    dialect: Dialect,
    settled: dict[str, str],
    pretrained: Pretrained | None,
    fit_files: Callable[[bool], Any] | None,
) -> Any:
    """`settled` has the roles of the columns of text and of paths.

    `fit_files` gives the encoder of the latter, and is told whether nothing else is there.
    """
    reading, (out, kept) = rows.reading, _named(rows)
    roles = dict.fromkeys(out, "left out by --ignore") | settled
    if (key := find_column(rows.table, filter(None, [reading.id_column]))) is not None:
        roles.setdefault(key, "left out as the key")
    if (group := find_column(rows.table, filter(None, [reading.group]))) not in {None, *kept}:
        roles[str(group)] = "left out as the group"
    if reading.does("leaks") and len(rows.given):
        leaks = only_where_labeled(rows.readings, np.array(rows.given, object) != "")
        roles |= {name: _LABELING for name in leaks if name not in {*kept, *out}}
    columns, described = describe_columns(rows.readings, reading, roles)
    described += [Role(rows.target, "labels")] if rows.target else []
    log.info(f"File     The table was read as {dialect}")
    tell_roles(described)
    used = dict.fromkeys(column.name for column in columns if column.name not in kept)
    warn_of_giveaways(rows.readings, used, rows.given)

    texts = [name for name, role in roles.items() if role == "text"]
    if not (columns or texts or fit_files):
        raise InputError("the table has no column of numbers, categories or text to learn from")
    files = fit_files(not (columns or texts)) if fit_files else None
    if not (columns or texts):
        return files
    description = {"dialect": asdict(dialect), "columns": [each._asdict() for each in described]}
    unnamed = list(rows.table.columns) if reading.header == "none" else []
    # A run has one pretrained model, so beside files a text counts by its wording alone.
    text = Text.fit(rows, texts, None if files else pretrained) if texts else None
    if text and not (columns or unnamed or files):
        return replace(text, description=description)
    # A text's vector has about length 1. Scaled so, it varies as much as all the columns do.
    spread = sum(1 if not column.categories else 0.6 for column in columns) ** 0.5
    return Columns(columns, unnamed, text, spread or 1.0, files, description, reading.anonymize)


def _named(rows: Tabular) -> tuple[set[str], set[str]]:
    return named_by(np.ravel(rows.reading.ignore).tolist(), rows.table.columns)
