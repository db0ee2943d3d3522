"""Labels that are numbers. Each has one spelling, and two that differ a little are averaged."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.estimators.number.magnitudes import spans_magnitudes
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.checked import cells_of
from ssl_graph.reading.labels.columns import VERSION
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import SKIP
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.numbers import spelled_number
from ssl_graph.tasks.number.cells import both_readings, is_belied, number_in, numbers_in
from ssl_graph.tasks.number.scale import steps_of

_LABELS_FOR_STEPS = 5  # Fewer may all be small whole numbers by chance.
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_LITTLE = 0.1  # Of the range of the labels, without its outer twentieths.


@dataclass(frozen=True)
class NumberParser(LabelParser):
    noun, nouns = "number", "numbers"
    other_answers = (SKIP,)

    known: frozenset[str] = frozenset()  # Labels that show how far apart numbers lie.

    # Reading labels

    def take_from_data(
        self, table: pd.DataFrame, target: str | None, path: Path, reading: Reading, is_export: bool
    ) -> tuple[str | None, list[str]]:
        target, cells = super().take_from_data(table, target, path, reading, is_export)
        return target, self._spelled(cells, table, f"the column {target!r} of {path}")

    def in_file(
        self, table: pd.DataFrame, source: Catalog, path: Path, stated: str | None, is_export: bool
    ) -> tuple[list[str], list[str]]:
        (column,), cells = super().in_file(table, source, path, stated, is_export)
        return [column], self._spelled(cells, table, f"the column {column!r} of {path}")

    def in_our_file(
        self, table: pd.DataFrame, source: Catalog, path: Path, is_export: bool
    ) -> list[str]:
        """In given_labels.csv, a comma that someone types must not change how ours are read."""
        cells = super().in_our_file(table, source, path, is_export)
        return self._spelled(cells, table, str(path), is_each_alone=VERSION in table)

    def _spelled(
        self, cells: list[str], table: pd.DataFrame, where: str, is_each_alone: bool = False
    ) -> list[str]:
        """Marks and answers stay as they are. Any other cell must be a number."""
        key = super().key
        typed = [cell for cell in dict.fromkeys(cells) if key(cell) and not self.answer(cell)]
        if is_each_alone or not typed:
            numbers = np.array(list(map(self._typed_alone, typed)), float)
        else:
            numbers = numbers_in(typed, table, where, self._given(self.known))
        if bad := [cell for cell, number in zip(typed, numbers, strict=True) if np.isnan(number)]:
            row = cells.index(bad[0])
            place = f"row {row + 1:,}"
            if name := cells_of(table, "id")[row]:
                place += f" (id {name})"
            others = f", and nor are {len(bad) - 1:,} other label(s)" if bad[1:] else ""
            raise InputError(
                f"{place} of {where}: {_problem_of(bad[0])}{others}. Correct it, empty it, or name "
                "it with --unlabeled"
            )
        spelled = dict(zip(typed, map(spelled_number, numbers), strict=True))
        return [spelled.get(cell, cell) for cell in cells]

    def _typed_alone(self, label: str) -> float | None:
        """None also for a 250.000 among labels of hundreds of thousands."""
        if label not in self.known and _THOUSANDS.fullmatch(label.strip()):
            point, comma = both_readings(label)
            if is_belied(point, comma, self._given(self.known)):
                return None
        return number_in(label)

    def keeps_minus_one(self, labels: Iterable[str], setting: bool | None) -> bool:
        numbers = self.numbers(labels)
        numbers = numbers[~np.isnan(numbers)]
        is_most = np.sum(numbers == -1) > max(10, len(numbers) / 2)
        if setting is None and is_most and np.all((numbers == -1) | (numbers >= 0)):
            raise InputError(
                "most labels are -1, and no other is negative. If it means no label, add "
                "--unlabeled -1. If it is a number, add dataset.minus_one_is_class=true"
            )
        return setting is not False

    def require_labels(self, labels: list[str], numbers_are_classes: bool | None) -> None:
        """Those of tables have passed already, unlike the names of folders."""
        for label in dict.fromkeys(labels):
            if number_in(label) is None:
                raise InputError(
                    f"the label {_problem_of(label)}. If it is the name of a folder, add "
                    "dataset.folders_are_classes=false"
                )

    def require_answer(self, label: str) -> None:
        if not self.answer(label) and self._typed_alone(label) is None:
            raise InputError(_problem_of(label.strip()))
        if not self.key(label):
            raise InputError(f"{label!r} means no label, as --unlabeled says")

    # What a label says

    def key(self, label: str) -> str:
        key = super().key(label)
        number = number_in(label) if key else None
        return key if number is None else spelled_number(number)

    def numbers(self, labels: Iterable[str]) -> np.ndarray:
        """NaN where there is no label, or the row was skipped."""
        labels = list(labels)
        found = {label: number_in(label) if self.key(label) else None for label in set(labels)}
        return np.array([found[label] for label in labels], float)

    @property
    def answers(self) -> list[str]:
        return [SKIP]

    def among(self, classes: list[str], label: str) -> str | None:
        if number_in(label) is None:
            return self.answer(label) or label or None
        return self.key(label) or None

    def names_in(self, label: str) -> list[str]:
        return []

    def values_in(self, label: str) -> list[str]:
        return [] if np.isnan(self.numbers([label])[0]) else [self.key(label)]

    def choices(self, classes: list[str], labels: np.ndarray) -> list[str]:
        numbers = self._given(labels[labels != ""])
        return list(map(str, steps_of(numbers))) if len(numbers) >= _LABELS_FOR_STEPS else []

    def in_summary(self, labels: Sequence[str]) -> str:
        numbers = self._given(labels)
        if not len(numbers):
            return ""
        least, median, most = np.quantile(numbers, [0, 0.5, 1])
        return f"from {least:.10g} to {most:.10g}, with the median {median:.10g}"

    # Combining labels

    def disagreement(self, answers: Counter[Any]) -> float:
        """Krippendorff's measure for intervals, which is the squared difference."""
        numbers = self._given(answers.elements())
        return 2 * len(numbers) ** 2 * float(numbers.var()) if len(numbers) else 0

    def compromise(self, labels: list[str], all_labels: Callable[[], Iterable[str]]) -> str | None:
        """Their mean, if they lie within a step of a scale, or else within a tenth of the range."""
        numbers, known = self._given(labels), self._given({*self.known, *all_labels(), *labels})
        if len(numbers) < len(labels):
            return None
        place = np.log if spans_magnitudes(known) else np.asarray
        little = _LITTLE * np.ptp(np.quantile(place(known), [0.05, 0.95], method="nearest"))
        # Means of earlier rows may outnumber the whole steps among the distinct labels.
        if not (numbers % 1).any() and len(steps_of(known.round())) > 2:
            little = max(little, 1)
        is_little = np.ptp(place(numbers)) <= little * (1 + 1e-9)
        return f"{numbers.mean():.10g}" if is_little else None

    def knowing(self, labels: Iterable[str]) -> Self:
        return replace(self, known=self.known.union(labels))

    def keeping(self, classes: Iterable[str]) -> Self:
        return self

    def _given(self, labels: Iterable[str]) -> np.ndarray:
        numbers = self.numbers(labels)
        return numbers[~np.isnan(numbers)]


def _problem_of(label: str) -> str:
    point, comma = (each[0] for each in both_readings(label))
    if abs(point - comma) > 0:
        return f"{label!r} could be {point:g} or {comma:g}, so write no three digits after a mark"
    return f"{label[:50]!r} is no number"
