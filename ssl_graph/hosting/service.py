"""The hosted model: from a request's rows to their predictions, with what is counted of them."""

import logging
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.tables.source import TableRows
from ssl_graph.models.drift import Tally, shifts
from ssl_graph.models.pipeline import Pipeline
from ssl_graph.reading.tables.names import fold, listing
from ssl_graph.runs.log import quietly

_WINDOW = 500  # rows
_MOST_KEYS, _MOST_CELLS = 10_000, 1_000_000  # Of a table whose columns the model does not name.

log = logging.getLogger(__name__)


class Service:
    def __init__(self, model: Pipeline) -> None:
        self.model, self.warnings, self._recent = model, dict[str, str](), Tally()
        self._numbers = {fold(name) for name in model.encoder.number_columns}
        self._columns = set(map(fold, model.encoder.column_names))
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        own: dict[str, Any] = {"namespace": "ssl_graph", "registry": self.registry}
        self.requests = Counter("requests", "Requests to predict", ["status"], **own)
        self.seconds = Histogram("request_seconds", "Time to answer one", **own)
        self.waiting = Gauge("waiting_rows", "Rows that have no answer yet", **own)
        self._sizes = Histogram("batch_rows", "Rows in a batch", buckets=[1, 4, 16, 64, 256], **own)
        self._classes = Counter("predictions", "Rows that got each class", ["label"], **own)
        self._shifted = Gauge(
            "shifted", "1 while recent rows differ from training", ["kind"], **own
        )

    def without_unused_keys(self, rows: list[Any]) -> list[Any]:
        """A table would get a column for each, with a cell in every row."""
        if not all(isinstance(row, dict) for row in rows):
            return rows
        keys = {key for row in rows for key in row}
        if used := {key for key in keys if fold(key) in self._columns}:
            rows, keys = [{key: row[key] for key in row if key in used} for row in rows], used
        is_wide = len(keys) > _MOST_KEYS or len(keys) * len(rows) > _MOST_CELLS
        if is_wide and len(keys) > len(self._columns):
            raise InputError(f"the rows have {len(keys):,} keys. Send only the model's columns")
        return rows

    def kind_of(self, rows: list[Any]) -> Hashable:
        """Rows of one kind are read the same together as apart.

        Numbers and dates that come as text are not, since one cell can settle its column's format.
        """
        if len(kinds := set(map(type, rows))) > 1 or not kinds <= {str, dict, list}:
            raise InputError("rows must be all texts, all records or all lists of numbers")
        if kinds == {str} and not self.model.encoder.takes_text:
            names = self.model.encoder.column_names
            wanted = (
                f"records with the columns {', '.join(names)}" if names else "uploads or arrays"
            )
            raise InputError(f"this model takes {wanted}, not texts")
        if kinds == {list}:
            return (array := _as_numbers(rows)).shape[1:], array.dtype
        if kinds != {dict}:
            return kinds.pop()
        cells = {(name, type(cell)) for row in rows for name, cell in row.items()}
        needed = {name for name, _ in cells if fold(name) in self._columns}
        for number, row in enumerate(rows, 1):
            if absent := sorted(needed - row.keys()):
                raise InputError(f"row {number} lacks {listing(absent)}. Send null for a gap")
        if any(kind is str and fold(name) in self._numbers for name, kind in cells):
            return object()
        return frozenset(cells)

    def predict(self, rows: list[Any]) -> list[dict[str, Any]]:
        found, model = [], self.model
        # What the readers say of a cell would put it into the log.
        with quietly(), refusing("the rows cannot be read", ValueError, TypeError, OverflowError):
            chunks = list(model.predicted(_examples(rows), may_open_files=False))
        for _, readable, predictions in chunks:
            table = predictions.table(readable.tolist()).drop(columns=["id", "source"])
            if "familiarity" not in table:
                table["familiarity"] = None
            found += table.to_dict("records")
            self._count(predictions.tally(model.usual))
        self._sizes.observe(len(rows))
        return found

    def _count(self, tally: Tally) -> None:
        for column in tally.counts.nonzero()[0]:
            self._classes.labels(self.model.classes[column]).inc(tally.counts[column])
        self._recent += tally
        if self._recent.rows < _WINDOW:
            return
        before = self.warnings
        self.warnings = shifts(self._recent, self.model.usual, self.model.classes)
        self._recent = Tally()
        for kind in "familiarity", "shares":
            self._shifted.labels(kind).set(kind in self.warnings)
            if kind in self.warnings and kind not in before:
                log.warning(f"Warning: {self.warnings[kind]}")


def _as_numbers(rows: list[Any]) -> np.ndarray:
    with refusing("rows that are lists must hold numbers, and have one shape", ValueError):
        if (array := np.array(rows)).dtype.kind not in "biuf":
            raise ValueError("some cell is no number")
    return array


def _examples(rows: list[Any]) -> Any:
    """A text goes into a table, where it cannot be taken for a file's name."""
    if isinstance(rows[0], str):
        return TableRows.of_texts(rows)
    return pd.DataFrame(rows) if isinstance(rows[0], dict) else rows
