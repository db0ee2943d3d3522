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

_WINDOW = 500  # So many rows at a time are compared with the training rows.
# These bound a table whose columns the model does not name.
_MAX_KEYS = 10_000
_MAX_CELLS = 1_000_000

log = logging.getLogger(__name__)


class Metrics:
    """What /metrics shows."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        ours: dict[str, Any] = {"namespace": "ssl_graph", "registry": self.registry}
        self.requests = Counter("requests", "Requests to predict", ["status"], **ours)
        self.seconds = Histogram("request_seconds", "Time to answer one", **ours)
        self.waiting = Gauge("waiting_rows", "Rows that have no answer yet", **ours)
        self.sizes = Histogram("batch_rows", "Rows in a batch", buckets=[1, 4, 16, 64, 256], **ours)
        self.classes = Counter("predictions", "Rows that got each class", ["label"], **ours)
        self.shifts = Gauge("shifted", "1 while recent rows differ from training", ["kind"], **ours)


class Service:
    def __init__(self, model: Pipeline) -> None:
        self.model = model
        self.metrics = Metrics()
        self.warnings: dict[str, str] = {}  # By the kind of shift.
        self._recent = Tally()
        self._columns = {fold(name) for name in model.encoder.column_names}
        self._number_columns = {fold(name) for name in model.encoder.number_columns}

    def without_unused_keys(self, rows: list[Any]) -> list[Any]:
        """Drop the records' keys that the model ignores, each of which would become a column."""
        if not all(isinstance(row, dict) for row in rows):
            return rows
        keys = {key for row in rows for key in row}
        used = {key for key in keys if fold(key) in self._columns}
        if used:
            rows = [{key: row[key] for key in row if key in used} for row in rows]
            keys = used
        is_wide = len(keys) > _MAX_KEYS or len(keys) * len(rows) > _MAX_CELLS
        if is_wide and len(keys) > len(self._columns):
            raise InputError(f"the rows have {len(keys):,} keys. Send only the model's columns")
        return rows

    def kind_of(self, rows: list[Any]) -> Hashable:
        """Check the rows, and return a value that is equal for requests that may share a batch."""
        types = {type(row) for row in rows}
        if types == {dict}:
            return self._kind_of_records(rows)
        if types == {list}:
            array = _as_numbers(rows)
            return array.shape[1:], array.dtype
        if types != {str}:
            raise InputError("rows must be all texts, all records or all lists of numbers")
        if self.model.encoder.takes_text:
            return str
        columns = ", ".join(self.model.encoder.column_names)
        wanted = f"records with the columns {columns}" if columns else "uploads or arrays"
        raise InputError(f"this model takes {wanted}, not texts")

    def _kind_of_records(self, rows: list[dict[str, Any]]) -> Hashable:
        cell_types = {(name, type(cell)) for row in rows for name, cell in row.items()}
        needed = {name for name, _ in cell_types if fold(name) in self._columns}
        for number, row in enumerate(rows, 1):
            absent = sorted(needed - row.keys())
            if absent:
                raise InputError(f"row {number} lacks {listing(absent)}. Send null for a gap")
        # Where numbers or dates come as text, one cell can settle its column's format. Another
        # request's cells must not do that, so these rows get a kind that equals no other.
        if any(kind is str and fold(name) in self._number_columns for name, kind in cell_types):
            return object()
        return frozenset(cell_types)

    def predict(self, rows: list[Any]) -> list[dict[str, Any]]:
        # What the readers say of a cell would put it into the log.
        with quietly(), refusing("the rows cannot be read", ValueError, TypeError, OverflowError):
            chunks = list(self.model.predicted(_examples(rows), may_open_files=False))
        records = []
        for _, readable, predictions in chunks:
            table = predictions.table(readable.tolist()).drop(columns=["id", "source"])
            if "familiarity" not in table:
                table["familiarity"] = None
            records += table.to_dict("records")
            self._count(predictions.tally(self.model.usual))
        self.metrics.sizes.observe(len(rows))
        return records

    def _count(self, tally: Tally) -> None:
        """Count the predictions, and renew the warnings whenever a window of rows is full."""
        for column in tally.counts.nonzero()[0]:
            self.metrics.classes.labels(self.model.classes[column]).inc(tally.counts[column])
        self._recent += tally
        if self._recent.rows < _WINDOW:
            return
        before = self.warnings
        self.warnings = shifts(self._recent, self.model.usual, self.model.classes)
        self._recent = Tally()
        for kind in "familiarity", "shares":
            self.metrics.shifts.labels(kind).set(kind in self.warnings)
            if kind in self.warnings and kind not in before:
                log.warning(f"Warning: {self.warnings[kind]}")


def _as_numbers(rows: list[Any]) -> np.ndarray:
    with refusing("rows that are lists must hold numbers, and have one shape", ValueError):
        array = np.array(rows)
        if array.dtype.kind not in "biuf":
            raise ValueError("some cell is no number")
    return array


def _examples(rows: list[Any]) -> Any:
    """Return the rows in a form that `Pipeline.predicted` takes."""
    if isinstance(rows[0], str):  # In a table, a text cannot be taken for a file's name.
        return TableRows.of_texts(rows)
    return pd.DataFrame(rows) if isinstance(rows[0], dict) else rows
