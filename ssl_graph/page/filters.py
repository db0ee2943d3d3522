"""Review's filters. Each gives its rows in the order of their need for a look."""

import json
import operator
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError, refusing
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.fit import Fit
from ssl_graph.labeling.givers import rows_by_giver
from ssl_graph.labeling.halves import by_half
from ssl_graph.labeling.opinions import conflicts
from ssl_graph.labeling.voters.rules import Rule
from ssl_graph.models.predictions import Predictions
from ssl_graph.page.requests import Only, RowsQuery
from ssl_graph.reading.labels.checked import cells_of
from ssl_graph.reading.naming import NO_CLASS, SKIP
from ssl_graph.reading.tables.names import find_column

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NO_ROWS = np.zeros(0, int)


class Filters:
    """`fit` is the newest, and `full` the last one that was assessed."""

    def __init__(self, answers: Answers, fit: Fit, full: Fit) -> None:
        self._store, self._labels, self._fit, self._full = answers.store, answers.labels, fit, full
        self._is_readable = fit.corpus.is_readable
        # Until the next fit, a label that was taken back would return as the prediction.
        is_outdated = fit.has_learned & self._labels.needs_prediction
        self._is_current = self._is_readable & ~is_outdated & ~self._labels.is_unsorted

    def of_labels(self, asked: RowsQuery) -> np.ndarray:
        """The rows that pass the filters which follow the labels. The last one's order counts."""
        found = np.flatnonzero(self._is_readable)
        if asked.person:
            found = among(found, rows_by_giver(self._store).get(asked.person, _NO_ROWS))
        if asked.only:
            found = among(found, self.only(asked.only))
        if asked.predicted:
            choose = self._taken_for if asked.given else self._predicted_as
            found = among(found, choose(asked.predicted))
        if split := self._labels.split_in(asked.given):
            found = among(found, by_half(split, self._fit.corpus, self._labels))
        elif asked.given:
            found = found[self._has_been_given(asked.given)[found]]
        return found

    def counts(self) -> dict[str, int]:
        """Those that the page shows at all times."""
        kinds: tuple[Only, ...] = "doubtful", "strangers", "disputed"
        found: dict[str, int] = {kind: len(self.only(kind)) for kind in kinds}
        for answer in (SKIP, NO_CLASS):
            found[answer] = int(np.sum(self._is_readable & self._labels.answered(answer)))
        return found

    def predicted(self) -> dict[str, int]:
        """How many rows each class has. A merged class may stand twice among the fit's."""
        found = dict.fromkeys(self._labels.classes, 0)
        if predicted := self._fit.predicted:
            counts = np.bincount(self._suggestions(predicted)[1])
            for name, count in zip(predicted.classes, counts.tolist(), strict=False):
                found[name] = found.get(name, 0) + count
        return found

    def only(self, kind: Only) -> np.ndarray:
        labels, fit = self._labels, self._fit
        kinds: dict[Only, Callable[[], np.ndarray]] = {
            "labeled": lambda: np.flatnonzero(labels.is_taught & ~labels.is_partial),
            "unlabeled": self._unlabeled,
            "safe": self._safe,
            "random": lambda: np.array(self._full.assessment.random_rows, int),
            "doubtful": self._doubtful,
            "strangers": lambda: fit.strangers[labels.is_unanswered[fit.strangers]],
            "disputed": lambda: np.flatnonzero(labels.is_disputed),
            "shared": lambda: self._shared(must_agree=False),
            "agreed": lambda: self._shared(must_agree=True),
        }
        rows = kinds[kind]()
        return rows[self._is_readable[rows]]

    def _has_been_given(self, name: str) -> np.ndarray:
        """`name` is a class, or else a whole label, such as an answer or a number."""
        key, given_in = self._labels.parser.key, self._labels.parser.given_in
        codes, distinct = pd.factorize(self._labels.names)
        has = [key(name) in map(key, [label, *given_in(label)]) for label in distinct]
        return np.array(has, bool)[codes]

    def _unlabeled(self) -> np.ndarray:
        rows = np.flatnonzero(self._labels.needs_prediction & ~self._labels.is_unsorted)
        predicted = self._fit.predicted
        return rows[np.argsort(predicted.margins[rows], kind="stable")] if predicted else rows

    def _safe(self) -> np.ndarray:
        reliable, predicted = self._full.assessment.reliable, self._full.predicted
        if not (reliable and predicted):
            return _NO_ROWS
        rows = self._unlabeled()
        confidence = predicted.decision.columns(predicted.probabilities[rows])["confidence"]
        return rows[confidence >= reliable.confidence]

    def _doubtful(self) -> np.ndarray:
        labels, doubts = self._labels, self._fit.doubts
        rows, given = list(doubts), [doubt.given for doubt in doubts.values()]
        return np.array(rows, int)[(labels.names[rows] == given) & ~labels.checked[rows]]

    def _shared(self, must_agree: bool) -> np.ndarray:
        found = []
        for row, statements in self._labels.statements.items():
            said = {who: each for who, each in statements.items() if each}
            if len(said) > 1 and not (must_agree and conflicts(said)):
                found.append(row)
        return np.array(found, int)

    def _predicted_as(self, name: str) -> np.ndarray:
        """The least sure first."""
        if (predicted := self._fit.predicted) is None:
            return _NO_ROWS
        is_own = np.array(predicted.classes, object) == name
        rows, columns = self._suggestions(predicted)
        found = np.unique(rows[is_own[columns]])
        sure = predicted.probabilities[found][:, is_own].sum(axis=1)
        return found[np.argsort(sure, kind="stable")]

    def _taken_for(self, name: str) -> np.ndarray:
        """The labeled rows that get this class while their own label is hidden."""
        held_out, predicted = self._full.held_out, self._full.predicted
        if held_out is None or predicted is None or name not in predicted.classes:
            return _NO_ROWS
        chosen = predicted.decision.chosen(held_out.probabilities)
        return held_out.rows[chosen[:, predicted.classes.index(name)]]

    def _suggestions(self, predicted: Predictions) -> tuple[np.ndarray, np.ndarray]:
        about = predicted.decision, predicted.probabilities, np.flatnonzero(self._is_current)
        return self._fit.task.suggestions(self._labels, *about)


def among(rows: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Those of the rows that `ordered` has, in its order."""
    return ordered[np.isin(ordered, rows)]


def rule_in(text: str) -> Rule:
    """The page names a rule as the record does, by its fields in JSON."""
    with refusing("That is no rule", ValueError, TypeError):
        return Rule(*map(str, json.loads(text)))


def with_value(column: str, value: str, fit: Fit) -> np.ndarray:
    """The rows in a group of --by, or with this cell, or whose number passes a test like > 5."""
    for groups in fit.breakdowns:
        if groups.by == column and value in groups.names:
            return np.flatnonzero(groups.codes == groups.names.index(value))
    source = fit.corpus.source
    if find_column(source.cells([]), [column]) is None:
        raise InputError(f"There is no column “{column}”")
    cells = pd.Series(cells_of(source.cells(range(len(source.ids))), column))
    is_met = cells.str.casefold() == value.strip().casefold()
    if test := re.fullmatch(r"([<>]=?)\s*(-?\d*\.?\d+)", value.strip()):
        is_met |= _COMPARISONS[test[1]](pd.to_numeric(cells, errors="coerce"), float(test[2]))
    return np.flatnonzero(is_met)
