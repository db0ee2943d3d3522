"""Columns that a model must not lean on: those that the user names, and those made by labeling."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.naming import KEEP
from ssl_graph.reading.tables.names import fold, listing
from ssl_graph.reading.tables.numbers import MISSING, Readings

_LEAST_LABELS = 12  # With fewer, a column may give them all by chance.
_SAMPLE_ROWS = 2000

log = logging.getLogger(__name__)


class Ignoring(NamedTuple):
    """The columns that `--ignore` names."""

    left_out: set[str]
    kept: set[str]  # Those after "not:", which no rule of ours leaves out either.


def ignoring(patterns: Iterable[str], columns: Collection[str]) -> Ignoring:
    """Find the columns that the patterns name. In a pattern, * stands for any text."""
    left_out, kept = set[str](), set[str]()
    for stated in patterns:
        pattern = re.escape(fold(stated.removeprefix(KEEP))).replace(r"\*", ".*")
        found = {name for name in columns if re.fullmatch(pattern, fold(name))}
        if not found and pattern != "none":
            raise InputError(
                f"--ignore {stated}: there is only {listing(columns, 50)}. If an earlier round "
                "named it, give --ignore anew, or --ignore none"
            )
        if stated.startswith(KEEP):
            kept |= found
        else:
            left_out |= found
    return Ignoring(left_out - kept, kept)


def only_where_labeled(readings: Readings, has_label: np.ndarray) -> list[str]:
    """Return the columns that only labeled rows fill, such as who labeled a row and when."""
    if has_label.all() or not has_label.any():
        return []
    found, unlabeled_rows = [], (~has_label).sum()
    for name, values in readings.numbers.items():
        if 50 * (~np.isnan(values[~has_label])).mean() > 1:  # Its numbers alone rule it out.
            continue
        is_filled = _is_filled(readings.table[name])
        among_labeled, among_others = is_filled[has_label].mean(), is_filled[~has_label].mean()
        is_no_chance = among_labeled * unlabeled_rows >= 5  # Chance would have filled so many.
        if among_others <= among_labeled / 50 and is_no_chance:
            found.append(name)
    return found


def mostly_empty(readings: Readings) -> list[str]:
    with_gaps = (name for name, values in readings.numbers.items() if np.isnan(values).mean() > 0.5)
    return [name for name in with_gaps if _is_filled(readings.table[name]).mean() < 0.5]


def _is_filled(cells: pd.Series) -> np.ndarray:
    return ~cells.astype("string").fillna("").str.lower().isin(MISSING).to_numpy(bool)


def warn_of_giveaways(readings: Readings, names: Iterable[str], labels: Sequence[str]) -> None:
    """Warn of each column that alone tells nearly every row's label, in every class."""
    rows = np.flatnonzero(np.array(labels, object) != "")
    rows = rows[:: 1 + len(rows) // _SAMPLE_ROWS]
    y, classes = pd.factorize(pd.Series([fold(labels[row]) for row in rows.tolist()]))
    if len(rows) < _LEAST_LABELS or len(classes) < 2:
        return
    for name in names:
        values = readings.numbers[name][rows]
        if np.isnan(values).all():
            values = readings.table[name].iloc[rows].astype("string").to_numpy(object, na_value="")
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        if 3 * len(distinct) > len(rows):
            continue
        # Each row is predicted by the commonest label of the other rows that have its value.
        counts = np.zeros((len(distinct), len(classes)))
        np.add.at(counts, (codes, y), 1)
        others = counts[codes] - np.eye(len(classes))[y]
        is_right = (others.argmax(axis=1) == y) & others.any(axis=1)
        recalls = np.bincount(y, is_right) / np.bincount(y)
        if recalls.mean() >= 0.95:
            log.warning(
                f"Warning: the column {name!r} alone gives the label of {is_right.mean():.0%} of "
                f"the labeled rows. If it is not known before the label is, add --ignore {name!r}"
            )
