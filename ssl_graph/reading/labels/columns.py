"""Which column of a label file holds the labels."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.keys import is_id_name
from ssl_graph.reading.tables.names import INDEX_NAMES, find_column, listing

VERSION = "record version"  # The last column of given_labels.csv.
LABEL_COLUMNS = ("label", "class")


def label_column(
    table: pd.DataFrame, source: Catalog, stated: str | None, usual: Iterable[str]
) -> tuple[str | None, list[str]]:
    """The column of labels if there is one, and all that are neither a key nor the data's.

    It is the `stated` one, the target, one with a `usual` name, or the one that stands by a key.
    """
    reading, shared = source.reading, source.cells([])
    column = find_column(table, filter(None, [stated, reading.target_column, *usual]))
    others = [
        name
        for name in table.columns
        if not is_id_name(name) and name != reading.id_column and not find_column(shared, [name])
    ]
    named = [name for name in table.columns if name not in INDEX_NAMES]
    is_the_only_choice = len(named) == 2 or (len(named) < 2 and len(others) == 1)
    if column is None and others and is_the_only_choice:
        column = others[-1]
    return column, others


def without_labels(table: pd.DataFrame, path: Path) -> InputError:
    return InputError(
        f"{path} needs the columns id (or path) and label, but has {listing(table, 20)}. "
        "Name its column of labels with --target"
    )
