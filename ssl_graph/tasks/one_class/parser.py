"""Labels that each name one class, and the checks that they are meant so."""

import logging
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import wrapped_minus_one
from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.labels.columns import label_column
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.names import listing
from ssl_graph.reading.tags.combinations import tags_warning

_FLAGS = {"0", "1", "0.0", "1.0", "True", "False"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClassParser(LabelParser):
    for_several_labels = ", or add --tags to learn them all"

    def in_file(
        self, table: pd.DataFrame, source: Catalog, path: Path, stated: str | None, is_export: bool
    ) -> tuple[list[str], list[str]]:
        """A file may also have a column for each class, with a 1 in one of them."""
        column, others = label_column(table, source, stated, self.column_names)
        cells = {name: label_text(table[name]) for name in others if column is None}
        flags = [name for name in cells if set(cells[name]) <= _FLAGS]
        if len(flags) < max(2, len(others) - 1):
            return super().in_file(table, source, path, stated, is_export)
        rows = [[name for name in flags if cells[name][i][0] in "1T"] for i in range(len(table))]
        for row in rows:
            if len(row) > 1:
                raise InputError(
                    f"{path} is multi-label: a row has {listing(row)}. Add --tags to learn them "
                    "all, or name one of these columns with --target"
                )
        return flags, ["".join(row) for row in rows]

    def require_labels(self, labels: list[str], numbers_are_classes: bool | None) -> None:
        if warning := tags_warning(list(dict.fromkeys(labels))):
            log.warning(f"Warning: {warning}")
        if not numbers_are_classes:
            _refuse_measurements(Counter(map(cache(spelling_key), labels)))


def _refuse_measurements(counts: Counter[str]) -> None:
    numbers = [key for key in counts if re.fullmatch(r"-?\d*[.,]?\d+", key)]
    if len(numbers) < max(2, 0.9 * len(counts)):
        return
    anyway = "If they are classes, add dataset.numbers_are_classes=true"
    wrapped = wrapped_minus_one([*map(int, counts)]) if all(map(str.isdigit, counts)) else None
    if wrapped:
        raise InputError(
            f"the label {wrapped} looks like a -1 that has wrapped around in an unsigned type. "
            f"If it means no label, add --unlabeled {wrapped}. {anyway}"
        )
    values = np.array([float(key.replace(",", ".")) for key in numbers])
    mostly_differ = 2 * len(values) > counts.total()
    if (values % 1).any():
        are_measured = len(values) > 20 or (mostly_differ and len(values) > 5)
    else:
        are_measured = mostly_differ and len(values) >= 10 and np.ptp(values) > 3 * len(values)
    problem = f"the labels look like measurements, not classes: {listing(numbers)}"
    if are_measured:
        raise InputError(f"{problem}. Add --number to predict them. {anyway}")
    if len(values) > 20 and 0.2 < np.mean([count == 1 for count in counts.values()]) < 1:
        log.warning(f"Warning: {problem}. --number would predict them")
