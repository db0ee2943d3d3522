"""From labels as people type them to classes."""

import logging
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.errors import InputError
from ssl_graph.inputs.tabular.files import fold, listing
from ssl_graph.inputs.tabular.numbers import MISSING
from ssl_graph.inputs.tabular.safe_csv import unescape

MAX_CLASSES = 1000

log = logging.getLogger(__name__)


def label_text(column: pd.Series) -> list[str]:
    """Cells as typed. Stored numbers lose the ".0" that a missing value forces on a column."""
    text = column.astype("string").fillna("")
    if column.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    return [unescape(cell.strip()) for cell in text]


def label_key(label: str) -> str:
    """What the spellings of one class share, or "" for no label."""
    key = fold(label).replace("−", "-")
    if key in MISSING:
        return ""
    whole_number = re.fullmatch(r"\+?(-?\d+)(?:[.,]00?)?", key)
    return whole_number[1] if whole_number else key


def read_minus_one(labels: Iterable[str], setting: bool | None) -> bool:
    """Whether −1 names a class. It usually marks an unlabeled row, as in scikit-learn."""
    keys = set(map(label_key, set(labels)))
    others = keys - {"", "-1"}
    if setting is None:
        setting = (
            others == {"1"}
            or any(re.match(r"-\d", key) for key in others)
            or (others == {"0", "1"} and "" in keys)  # Empty cells mark the unlabeled rows.
        )
    if "-1" in keys:
        log.info(
            "Read -1 as %s. For the other reading, add dataset.minus_one_is_class=%s",
            "a class" if setting else "unlabeled",
            str(not setting).lower(),
        )
    return setting


def find_classes(labels: list[str]) -> list[str]:
    """The classes among `labels`, each in its commonest spelling."""
    spellings: dict[str, list[str]] = {}
    for label, _ in Counter(labels).most_common():
        spellings.setdefault(label_key(label), []).append(label)
    for name, *others in spellings.values():
        if others:
            log.info("Merged %s into the class %r", listing(others), name)
    return [spellings[key][0] for key in sorted(spellings, key=lambda k: (len(k) * k.isdigit(), k))]


def indices_by_name(labels: list[str], classes: list[str]) -> np.ndarray:
    index = {label_key(name): i for i, name in enumerate(classes)} | {"": UNLABELED}
    found = {label: index.get(label_key(label)) for label in dict.fromkeys(labels)}
    if unknown := [label for label, i in found.items() if i is None]:
        raise InputError(
            f"these validation or test classes have no training label: {listing(unknown)}"
        )
    return np.array([found[label] for label in labels], dtype=np.int64)
