"""From labels as people type them to classes."""

import logging
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ssl_graph.reading.naming import Naming
from ssl_graph.reading.tables.names import listing
from ssl_graph.reading.tables.safe_csv import unescape

MAX_CLASSES = 1000

log = logging.getLogger(__name__)


def label_text(column: pd.Series) -> list[str]:
    """Cells as typed. Stored numbers lose the ".0" that a missing value forces on a column."""
    text = column.astype("string").fillna("")
    if column.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    codes, distinct = pd.factorize(text)
    return np.array([unescape(cell.strip()) for cell in distinct.tolist()], object)[codes].tolist()


def read_minus_one(labels: Iterable[str], naming: Naming, setting: bool | None) -> bool:
    """Whether −1 names a class. It usually marks an unlabeled row, as in scikit-learn.

    Without the user's `setting`, the other labels decide.
    """
    keys = {naming.key(label) for label in set(labels)}
    if setting is None:
        others = keys - {"", "-1"}
        are_signs = others == {"1"}
        has_other_negatives = any(re.match(r"-\d", key) for key in others)
        # With −1, 0 and 1, empty cells show that the unlabeled rows have another mark.
        are_three_signs = others == {"0", "1"} and "" in keys
        setting = are_signs or has_other_negatives or are_three_signs
    if "-1" in keys:
        log.info(
            "Read -1 as %s. For the other reading, add dataset.minus_one_is_class=%s",
            "a class" if setting else "unlabeled",
            str(not setting).lower(),
        )
    return setting


def find_classes(labels: list[str], naming: Naming) -> list[str]:
    """The classes among `labels`, each in its commonest spelling."""
    spellings: dict[str, list[str]] = {}
    for label, _ in Counter(labels).most_common():
        spellings.setdefault(naming.key(label), []).append(label)
    for name, *others in spellings.values():
        if others:
            log.info(f"Merged {listing(others)} into the class {name!r}. See dataset.match_case")
    return [spellings[key][0] for key in sorted(spellings, key=class_order)]


def class_order(key: str) -> tuple[int, str]:
    """A sort key that puts names first, by the alphabet, and then whole numbers, by size."""
    digits = len(key) if key.isdigit() else 0
    return digits, key
